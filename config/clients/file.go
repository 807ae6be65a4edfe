package clients

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2/unstable"

	"aura/config/jsonc"
	"aura/config/textfile"
)

// file is a client's config being edited, in either syntax. It keeps what undoes each step.
type file struct {
	path string
	data []byte
	undo []textfile.Patch // the last step first
}

func (f *file) step(data []byte) {
	if !bytes.Equal(f.data, data) {
		f.undo, f.data = slices.Insert(f.undo, 0, textfile.Difference(data, f.data)), data
	}
}

func (f *file) toml() bool {
	text, _ := textfile.Decode(f.data)
	return isTOML(f.path, text)
}

func (f *file) tree() (*jsonc.Node, error) { return parseTree(f.path, f.data) }

func (f *file) edit(change func(*jsonc.Editor) error) error {
	if _, err := f.tree(); err != nil {
		return err // with no source quoted, as the editor's own error would have
	}
	editor, err := jsonc.NewEditor(f.path, f.data)
	if err != nil {
		return err
	}
	if err := change(editor); err != nil {
		return err
	}
	f.step(editor.Bytes())
	return nil
}

// put sets the entry at path, a key and a name.
func (f *file) put(path []string, entry any) error {
	if !f.toml() {
		return f.edit(func(e *jsonc.Editor) error { return e.Set(path, entry) })
	}
	data, err := json.Marshal(entry, json.Deterministic(true))
	if err != nil {
		return err
	}
	if _, err := f.cut(path); err != nil {
		return err
	}
	doc, _ := jsonc.Parse(f.path, data)
	return f.paste(path, tomlTable(path[0]+"."+path[1], doc.Root))
}

// tomlTable writes an object as a table. JSON's strings, numbers and lists of them are TOML's too.
func tomlTable(name string, object *jsonc.Node) string {
	table, below := "["+name+"]\n", ""
	for _, member := range object.Members() {
		if member.Is(jsonc.Object) {
			below += "\n" + tomlTable(name+"."+tomlKey(member), member)
		} else {
			table += tomlKey(member) + " = " + tomlValue(member) + "\n"
		}
	}
	return table + below
}

func tomlKey(member *jsonc.Node) string {
	if name := member.Name(); name != "" && name == leadingName(name) {
		return name
	}
	return string(member.Key.JSON())
}

func tomlValue(n *jsonc.Node) string {
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		if parts[i] = tomlValue(child); child.Key != nil {
			parts[i] = tomlKey(child) + " = " + parts[i]
		}
	}
	switch n.Kind {
	case jsonc.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	case jsonc.Object:
		return "{ " + strings.Join(parts, ", ") + " }"
	default:
		return string(n.JSON())
	}
}

// paste adds an entry in the form that cut returns.
func (f *file) paste(path []string, entry string) error {
	if !f.toml() {
		return f.put(path, jsontext.Value(entry))
	}
	text, encoding := textfile.Decode(f.data)
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		entry = "\n\n" + entry
	} else if len(text) > 0 && !bytes.HasSuffix(bytes.ReplaceAll(text, []byte("\r"), nil), []byte("\n\n")) {
		entry = "\n" + entry
	}
	added := bytes.ReplaceAll([]byte(entry), []byte("\r\n"), []byte("\n"))
	if bytes.Contains(text, []byte("\r\n")) {
		added = bytes.ReplaceAll(added, []byte("\n"), []byte("\r\n"))
	}
	return f.tomlStep(encoding.Encode(slices.Concat(text, added)), path, true)
}

// cut removes the entry at path, and returns it.
func (f *file) cut(path []string) (string, error) {
	tree, err := f.tree()
	if err != nil || tree.Get(path...) == nil {
		return "", err
	}
	if !f.toml() {
		return string(tree.Get(path...).JSON()), f.edit(func(e *jsonc.Editor) error { return e.Remove(e.Root().Get(path...)) })
	}
	text, encoding := textfile.Decode(f.data)
	kept, removed := splitTables(text, path)
	return string(removed), f.tomlStep(encoding.Encode(kept), path, false)
}

// tomlStep takes a step only if the result parses, with the entry there or gone as it should be.
func (f *file) tomlStep(data []byte, path []string, present bool) error {
	if tree, err := parseTree(f.path, data); err != nil || tree.Get(path...).Set() != present {
		return fmt.Errorf("cannot edit %s, which writes %s as an inline table; give each server a [%s.NAME] table of its own", f.path, path[0], path[0])
	}
	f.step(data)
	return nil
}

// splitTables parts a valid TOML text into the tables at or below path, each from its header to its last value, and the rest.
func splitTables(text []byte, path []string) (kept, removed []byte) {
	var parser unstable.Parser
	parser.Reset(text)
	done, inside := 0, false
	for parser.NextExpression() {
		expression := parser.Expression()
		end := int(expression.Raw.Offset + expression.Raw.Length)
		if expression.Kind != unstable.KeyValue {
			var names []string
			for key := expression.Key(); key.Next(); {
				names, end = append(names, string(key.Node().Data)), int(key.Node().Raw.Offset)
			}
			if inside = len(names) >= len(path) && slices.Equal(names[:len(path)], path); inside {
				start := bytes.LastIndexByte(text[:end], '\n') + 1
				kept, done = append(kept, text[done:start]...), start
				// The blank line that set the table apart goes with it.
				if blank := bytes.TrimSuffix(bytes.TrimSuffix(kept, []byte("\n")), []byte("\r")); bytes.HasSuffix(blank, []byte("\n")) {
					kept = blank
				}
			}
		}
		if inside {
			rest, _, _ := bytes.Cut(text[end:], []byte("\n"))
			end = min(len(text), end+len(rest)+1)
			removed, done = append(removed, text[done:end]...), end
		}
	}
	return append(kept, text[done:]...), removed
}
