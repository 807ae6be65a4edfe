package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"aura/config/diag"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/config/jsonc"
)

// The names of the config files. Each is also read without its last letter, as .json.
const (
	FileName     = "aura.jsonc"
	PersonalName = "aura.local.jsonc"
)

const personalLockName = "aura.local.lock"

// Layer is one config file, parsed and checked by itself. It never changes.
type Layer struct {
	Path  string
	Dir   string
	Scope Scope

	root    *jsonc.Node // nil when the file could not be read
	faults  diag.List
	secrets []string // those that are written out in it
}

// ParseLayer reads a config file's bytes. Path must be absolute.
func ParseLayer(path string, scope Scope, data []byte) *Layer {
	layer := &Layer{Path: path, Dir: filepath.Dir(path), Scope: scope}
	if len(data) > MaxSize {
		layer.reportUnreadable(textfile.ErrTooLarge)
		return layer
	}
	doc, faults := jsonc.Parse(path, data)
	layer.faults = faults
	if doc == nil {
		return layer
	}
	layer.root = doc.Root
	if scope == Administrator {
		layer.checkPolicy()
	} else {
		layer.check()
	}
	return layer
}

// readLayer returns nil when there is no such file.
func readLayer(path string, scope Scope) *Layer {
	data, err := textfile.Read(path, MaxSize)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil
	case err != nil:
		layer := &Layer{Path: path, Dir: filepath.Dir(path), Scope: scope}
		layer.reportUnreadable(err)
		return layer
	}
	return ParseLayer(path, scope, data)
}

func (l *Layer) reportUnreadable(err error) {
	at := diag.Start(l.Path)
	if errors.Is(err, textfile.ErrTooLarge) {
		l.report(
			diag.Errorf(at, "limit", "the file is larger than the limit of %d MiB", MaxSize>>20),
			"keep large values in files of their own, as {file:PATH}",
		)
	} else {
		l.report(
			diag.Errorf(at, "unreadable", "cannot read the file: %v", atomicfile.Cause(err)),
			"check its path and its permissions",
		)
	}
}

func (l *Layer) report(d diag.Diagnostic, hints ...string) {
	l.faults = l.faults.Add(d.WithHint(hints...), 2*jsonc.MaxFaults)
}

// LockPath is the lock that pins this layer's servers.
func (l *Layer) LockPath() string {
	if l.Scope == Personal {
		return filepath.Join(l.Dir, personalLockName)
	}
	return filepath.Join(l.Dir, "aura.lock")
}

// HasToolEntry reports whether the file's permissions.tools has a member of this name.
func (l *Layer) HasToolEntry(glob string) bool {
	return l.root.Get("permissions", "tools", glob) != nil
}

// Mentions returns the names under this layer's "mcp", whether it defines, adjusts or removes them.
func (l *Layer) Mentions() []string { return names(l.root.Get("mcp")) }

// Defines reports whether this layer gives the server a command, url, use or spec.
func (l *Layer) Defines(server string) bool { return defines(l.root.Get("mcp", server)) }

// Switches reports whether this layer has a say in whether the server is on.
func (l *Layer) Switches(server string) bool {
	return l.Defines(server) || l.root.Get("mcp", server, "enabled") != nil
}

func (l *Layer) text(value string) Text {
	return Text{Value: value, Dir: l.Dir, Global: l.Scope == Global || l.Scope == Administrator}
}

func names(object *jsonc.Node) []string {
	var list []string
	for _, member := range object.Members() {
		list = append(list, member.Name())
	}
	return list
}

// scopeOf tells a project's file from a personal one by its name.
func scopeOf(path string) Scope {
	if strings.HasPrefix(filepath.Base(path), "aura.local.") {
		return Personal
	}
	return Project
}

// layerAt returns the layer that is read from path, or nil.
func layerAt(layers []*Layer, path string) *Layer {
	for _, layer := range layers {
		if layer.Path == path {
			return layer
		}
	}
	return nil
}

// hasRuleAt reports whether a position lies within the layer's permission rules.
func (l *Layer) hasRuleAt(at diag.Position) bool {
	permissions := l.root.Get("permissions")
	return permissions.Get("tools").Holds(at) || permissions.Get("rules").Holds(at)
}
