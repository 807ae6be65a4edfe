package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"aura/config/diag"
	"aura/config/home"
	"aura/config/jsonc"
)

// Editor changes one config file in memory. Set, SetMembers, Append and Remove reach any value;
// the methods here are the edits that have an exact undo.
type Editor struct {
	*jsonc.Editor
	layouts jsonc.Layouts
}

// Edit returns the function that turns the bytes of the file at path (nil if it is new) into those after change.
// It checks syntax alone: Load the result as a Draft to check its meaning.
func Edit(path string, dirs home.Dirs, change func(*Editor) error) func(old []byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) {
		editor, err := jsonc.NewEditor(path, old)
		if err != nil {
			return nil, err
		}
		if err := change(&Editor{editor, Layouts(dirs)}); err != nil {
			return nil, err
		}
		return editor.Bytes(), nil
	}
}

// Layouts is where edits note what their undo needs.
func Layouts(dirs home.Dirs) jsonc.Layouts {
	if dirs.Cache == "" {
		return jsonc.Layouts{}
	}
	return jsonc.Layouts{Dir: filepath.Join(dirs.Cache, "layouts")}
}

// Add sets the member at path, such as {"marketplaces", "team"}, so that Delete gives back the same bytes.
func (e *Editor) Add(path []string, value any) error {
	set := func(x *jsonc.Editor) error { return x.Set(path, value) }
	if e.Root().Get(path...) != nil {
		return set(e.Editor)
	}
	return e.layouts.Do(e.Editor, topic(path), set, remover(path))
}

// Delete removes the member at path, if it is there.
func (e *Editor) Delete(path []string) error {
	if e.Root().Get(path...) == nil {
		return nil
	}
	return e.layouts.Undo(e.Editor, topic(path), remover(path))
}

// topic names the stored layout for a member. The members of an object share one,
// so that they can be deleted in any order.
func topic(path []string) string { return strings.Join(path[:len(path)-1], "\x00") }

func remover(path []string) func(*jsonc.Editor) error {
	return func(x *jsonc.Editor) error { return x.Remove(x.Root().Get(path...)) }
}

// AddServer adds an entry, and refuses to replace one.
func (e *Editor) AddServer(name string, definition any) error {
	if old := e.Root().Get("mcp", name); old.Set() {
		return &diag.Obstacle{
			Cause:  diag.NameTaken,
			Name:   name,
			Fact:   fmt.Sprintf("%s: there is already a server %q", old.KeyPosition(), name),
			Advice: fmt.Sprintf("pick another name, or run `aura mcp remove %s` first", name),
		}
	}
	return e.Add([]string{"mcp", name}, definition)
}

// RemoveServer removes an entry, and what this file's toolsets and roles name of it.
// Rules stay, so that a deny outlives a reinstall.
func (e *Editor) RemoveServer(name string) error {
	if e.Root().Get("mcp", name) == nil {
		return fmt.Errorf("%s has no server %q", e.Root().Doc.Path, name)
	}
	if defines(e.Root().Get("mcp", name)) {
		for item := e.toolsetItem(name); item != nil; item = e.toolsetItem(name) {
			if err := e.Remove(item); err != nil {
				return err
			}
		}
	}
	return e.Delete([]string{"mcp", name})
}

func (e *Editor) toolsetItem(server string) *jsonc.Node {
	namesServer := func(item *jsonc.Node) bool {
		return item.Text == server || strings.HasPrefix(item.Text, server+"__")
	}
	lists := slices.Clone(e.Root().Get("toolsets").Members())
	if !e.Root().Get("toolsets", server).Set() {
		for _, role := range e.Root().Get("roles").Members() {
			lists = append(lists, role.Get("toolsets"))
		}
	}
	for _, list := range lists {
		if i := slices.IndexFunc(list.Items(), namesServer); i >= 0 {
			return list.Items()[i]
		}
	}
	return nil
}

// SetEnabled turns a server on or off in this file. Inherited is how the layers below leave it,
// which matters when this file does not define it.
func (e *Editor) SetEnabled(name string, enabled, inherited bool) error {
	path := []string{"mcp", name, "enabled"}
	inherited = inherited || defines(e.Root().Get("mcp", name))
	unset := func(x *jsonc.Editor) error {
		entry := x.Root().Get("mcp", name)
		if len(entry.Members()) == 1 && entry.Get("enabled") != nil {
			return x.Remove(entry)
		}
		return x.Remove(entry.Get("enabled"))
	}
	set := func(x *jsonc.Editor) error { return x.Set(path, enabled) }
	stated := e.Root().Get(path...)
	layoutTopic := topic(path) + fmt.Sprint(inherited)
	switch {
	case stated.True() && enabled, stated.False() && !enabled, stated == nil && enabled == inherited:
		return nil // it is so already
	case enabled == inherited:
		return e.layouts.Undo(e.Editor, layoutTopic, unset)
	default:
		return e.layouts.Do(e.Editor, layoutTopic, set, unset)
	}
}
