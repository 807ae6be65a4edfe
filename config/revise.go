package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/jsonc"
)

// maskMark stands on both sides of the number of a masked secret.
const maskMark = "***"

// A MaskedEntry is one file's entry for a server, as it is shown for editing. Each secret that is written out in it
// has a numbered mask, such as ***1***, which stands for that secret wherever an edit leaves it.
type MaskedEntry struct {
	server  string
	root    *jsonc.Node
	secrets []maskedSecret
}

type maskedSecret struct{ mask, label, value string }

// Entry returns this layer's entry for a server as it is written, or nil if it has none.
func (l *Layer) Entry(server string) jsontext.Value {
	if entry := l.root.Get("mcp", server); entry.Is(jsonc.Object) {
		return entry.JSON()
	}
	return nil
}

// MaskEntry masks the secrets in an entry.
func MaskEntry(server string, entry jsontext.Value) (*MaskedEntry, error) {
	masked := &MaskedEntry{server: server}
	text := ReplaceSecrets(entry, func(label, value string) string {
		mask := fmt.Sprint(maskMark, len(masked.secrets)+1, maskMark)
		masked.secrets = append(masked.secrets, maskedSecret{mask, label, value})
		return mask
	})
	var err error
	masked.root, err = parseEntry(text)
	return masked, err
}

// JSON is the entry with its masks.
func (m *MaskedEntry) JSON() jsontext.Value { return m.root.JSON() }

func parseEntry(text jsontext.Value) (*jsonc.Node, error) {
	doc, faults := jsonc.Parse("the definition", text)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	if !doc.Root.Is(jsonc.Object) {
		return nil, errors.New("the definition must be an object")
	}
	return doc.Root, nil
}

// A Revision is what a user has made of a MaskedEntry.
type Revision struct {
	Definition   jsontext.Value // where the entry has a list for "command" or "args", this may have a command line
	SecretInputs []string       // the inputs whose values are secrets, whatever they look like
}

// ReviseServer writes what differs between an entry as it was shown and its revision. The keeper takes each secret in
// a value that is written, whether that was typed or masked.
func (e *Editor) ReviseServer(shown *MaskedEntry, revision Revision, keeper *Keeper) error {
	r := reviser{MaskedEntry: shown, keeper: keeper}
	after, err := r.read(revision)
	if err != nil {
		return err
	}
	if err := e.Revise([]string{"mcp", shown.server}, shown.root, after, r.unmask); err != nil {
		return err
	}
	return r.err
}

// A reviser puts placeholders for the secrets of one revision.
type reviser struct {
	*MaskedEntry

	keeper *Keeper
	err    error
}

// read parses a revision, and takes out the secrets that were typed.
func (r *reviser) read(revision Revision) (*jsonc.Node, error) {
	after, err := parseEntry(revision.Definition)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"command", "args"} {
		line := after.Get(key)
		isList := key == "args" || r.root.Get(key).Is(jsonc.Array)
		if !isList || !line.Is(jsonc.String) {
			continue
		}
		if err := splitLine(line); err != nil {
			return nil, fmt.Errorf("%q %w", key, err)
		}
	}
	for _, name := range revision.SecretInputs {
		input := after.Get("inputs", name)
		typed := input.Str() != "" && input.Text != r.root.Get("inputs", name).Str()
		if typed && len(scan(input.Text)) == 0 {
			input.Text = r.takeTyped(name, input.Text)
		}
	}
	splitQuoted(after)
	replaceSecrets(after, r.takeTyped)
	return after, nil
}

func (r *reviser) takeTyped(label, value string) string {
	if strings.Contains(value, maskMark) {
		return value
	}
	return r.placeholder(label, value)
}

func (r *reviser) placeholder(label, value string) string {
	name, err := r.keeper.assignName(secretStem(r.server, label), value)
	if err != nil {
		r.err = err
	}
	return "{secret:" + name + "}"
}

// unmask puts a placeholder for each mask in a value that is about to be written.
func (r *reviser) unmask(value *jsonc.Node) *jsonc.Node {
	value.Walk(func(n *jsonc.Node) {
		for _, secret := range r.secrets {
			if strings.Contains(n.Text, secret.mask) {
				n.Text = strings.ReplaceAll(n.Text, secret.mask, r.placeholder(secret.label, secret.value))
			}
		}
		if strings.Contains(n.Text, maskMark) {
			r.err = errors.New("*** stands for no secret here; leave a mask such as ***1*** whole, or type the value")
		}
	})
	return value
}
