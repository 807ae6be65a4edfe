package marketplace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/atomicfile"
	"aura/config/diag"
	"aura/config/jsonc"
	"aura/config/textfile"
	"aura/schemas"
)

const (
	// BuiltFile is the name of the file that Build makes.
	BuiltFile = "marketplace.json"
	// maxItemSize bounds the file of one entry.
	maxItemSize = 8 << 20
)

// Built is a marketplace made from a folder of entries.
type Built struct {
	Data    []byte // nil if there are errors
	Entries int
	Faults  diag.List
}

// builder gathers the entries of a folder.
type builder struct {
	schema *jsonc.Schema
	mark   *regexp.Regexp
	items  map[string]*jsonc.Node // by name
	faults diag.List
}

// Build checks the files in dir's mcp, skills and plugins folders, and joins them into one marketplace.
// The same files always give the same bytes: an entry a line, by name.
func Build(dir string) (Built, error) {
	b := &builder{schema: itemSchema(), mark: regexp.MustCompile(`\[([A-Z][A-Z0-9_]+)\]`), items: map[string]*jsonc.Node{}}
	found := false
	for _, folder := range []struct {
		name string
		kind Kind
	}{{"mcp", Server}, {"skills", Skill}, {"plugins", Plugin}} {
		files, err := os.ReadDir(filepath.Join(dir, folder.name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Built{}, err
		}
		for _, file := range files {
			if ext := filepath.Ext(file.Name()); (ext == ".json" || ext == ".jsonc") && file.Name()[0] != '.' {
				found = true
				b.read(filepath.Join(dir, folder.name, file.Name()), folder.kind)
			}
		}
	}
	if !found {
		return Built{}, fmt.Errorf("%s has no entries: put each in mcp/NAME.json, skills/NAME.json or plugins/NAME.json", dir)
	}
	b.checkDependencies()
	built := Built{Entries: len(b.items), Faults: b.faults.Sorted()}
	if !b.faults.HasErrors() {
		built.Data = b.join()
	}
	return built, nil
}

func itemSchema() *jsonc.Schema {
	item := struct {
		Dialect     string         `json:"$schema"`
		Ref         string         `json:"$ref"`
		Definitions jsontext.Value `json:"definitions"`
	}{Ref: "#/definitions/item"}
	_ = json.Unmarshal(schemas.Marketplace(), &item) // the schema is part of the program
	source, _ := json.Marshal(item)
	return jsonc.NewSchema(source, nil)
}

func (b *builder) fail(at diag.Position, code, hint, format string, args ...any) {
	b.faults = append(b.faults, diag.Errorf(at, code, format, args...).WithHint(hint))
}

func (b *builder) read(path string, kind Kind) {
	data, err := textfile.Read(path, maxItemSize)
	if err != nil {
		b.fail(diag.Start(path), "unreadable", "", "cannot read the file: %s", atomicfile.Cause(err))
		return
	}
	doc, faults := jsonc.Parse(path, data)
	if doc != nil {
		faults = append(faults, b.schema.Check(doc.Root)...)
	}
	if b.faults = append(b.faults, faults...); faults.HasErrors() {
		return
	}
	root, id := doc.Root, doc.Root.Get("id")
	if !validID(id.Str()) { // the schema has checked its characters
		b.fail(id.Position(), "bad-entry", "", "an id may have at most %d bytes, and may not end in a slash", maxID)
		return
	}
	if stated := root.Get("type"); Kind(stated.Str()) != kind {
		b.fail(stated.Position(), "wrong-folder", "move the file, or change its type", "this folder is for entries of type %q", kind)
	}
	name := nameOf(id.Str())
	if other := b.items[name]; other != nil {
		b.fail(id.Position(), "duplicate-entry", "give one of them another id", "%s also has the name %q", filepath.Base(other.Doc.Path), name)
	}
	b.items[name] = root
	entry, err := readItem(root.JSON())
	if err != nil {
		b.fail(id.Position(), "bad-entry", "", "the entry %q cannot be used: %s", name, plainly(err))
		return
	}
	for _, terms := range withVersions(root) {
		b.checkTerms(terms, entry)
	}
}

func withVersions(item *jsonc.Node) []*jsonc.Node {
	return append([]*jsonc.Node{item}, item.Get("versions").Items()...)
}

// checkTerms finds the mistakes that would otherwise show only when somebody installs the entry.
func (b *builder) checkTerms(terms *jsonc.Node, entry *Entry) {
	ranges := append([]*jsonc.Node{terms.Get("requires", "aura"), terms.Get("requires", "node")}, terms.Get("dependencies").Members()...)
	for _, within := range ranges {
		if !ValidRange(within.Str()) {
			b.fail(within.Position(), "bad-range", "write it as ^1.2 or >=1.2 <2", "%q is not a range of versions", within.Str())
		}
	}
	if entry.Kind != Server {
		return
	}
	var inputs []string
	for _, release := range entry.Releases {
		for _, input := range release.Inputs {
			if input.Default != "["+input.Name+"]" { // else no field declares it
				inputs = append(inputs, input.Name)
			}
		}
	}
	check := func(n *jsonc.Node) {
		for _, match := range b.mark.FindAllStringSubmatch(n.Str(), -1) {
			if !slices.Contains(inputs, match[1]) {
				b.faults = append(b.faults, diag.Warningf(n.PositionOf(match[0]), "unknown-input", "%s names no input, so it stays as it is", match[0]).
					WithHint(diag.DidYouMean(match[1], inputs), `declare it under "auth.fields"`))
			}
		}
	}
	for _, part := range []*jsonc.Node{terms.Get("install"), terms.Get("access")} {
		if part != nil {
			part.Walk(check)
		}
	}
}

// checkDependencies warns of a bare name that neither this marketplace nor the embedded one has.
func (b *builder) checkDependencies() {
	embedded := Embedded()
	for _, item := range b.items {
		for _, terms := range withVersions(item) {
			for _, needed := range terms.Get("dependencies").Members() {
				if name := needed.Name(); b.items[name] == nil && !embedded.Has(name) && !strings.ContainsAny(name, "/:") {
					b.faults = append(b.faults, diag.Warningf(needed.KeyPosition(), "unknown-entry", "this marketplace has no entry %q", name).
						WithHint(diag.DidYouMean(name, sortedKeys(b.items)), "write MARKETPLACE/NAME for an entry of another"))
				}
			}
		}
	}
}

func (b *builder) join() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, `{"format":%d,"plugins":[`, formatVersion)
	for i, name := range sortedKeys(b.items) {
		if i > 0 {
			out.WriteByte(',')
		}
		item := b.items[name]
		fmt.Fprintf(&out, "\n{\"id\":%s", item.Get("id").JSON())
		for _, member := range item.Members() {
			if member.Name() != "id" && member.Name() != "$schema" {
				fmt.Fprintf(&out, ",%s:%s", member.Key.JSON(), member.JSON())
			}
		}
		out.WriteByte('}')
	}
	out.WriteString("\n]}\n")
	return out.Bytes()
}
