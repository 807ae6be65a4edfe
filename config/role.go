package config

import (
	"maps"
	"slices"

	"aura/config/diag"
	"aura/config/jsonc"
)

// Role says what the members of some groups may do once they have signed in.
type Role struct {
	At       Position
	Groups   []string
	Can      []string // capabilities
	Toolsets []string // nil for every server; empty for none
}

func (b builder) roles() map[string]Role {
	roles := map[string]Role{}
	for _, entry := range b.merged.Get("roles").Members() {
		if !entry.Is(jsonc.Object) {
			continue
		}
		role := Role{At: entry.KeyPosition(), Groups: entry.Get("groups").Strings(), Can: []string{"read", "call"}}
		if can := entry.Get("can"); can.Set() {
			role.Can = can.Strings()
		}
		if toolsets := entry.Get("toolsets"); toolsets.Set() {
			role.Toolsets = append([]string{}, toolsets.Strings()...)
		}
		roles[entry.Name()] = role
	}
	return roles
}

func (c *checker) checkRole(role *jsonc.Node) {
	if role.Is(jsonc.Object) && !role.Get("groups").Set() {
		d := diag.Errorf(role.KeyPosition(), "missing-field", "role %q has no \"groups\"", role.Name())
		c.report(d, `list the provider's groups whose members have it, as in "groups": ["sre"]`)
	}
	for _, item := range role.Get("toolsets").Items() {
		_, isToolset := c.Toolsets[item.Text]
		scope := c.layers[item.Doc].Scope
		// A global role is for the projects that have the toolset.
		if item.Str() == "" || isToolset || c.known[item.Text] || scope == Global {
			continue
		}
		const message = "role %q names %q, but there is no such toolset or server"
		d := diag.Errorf(item.Position(), "unknown-toolset", message, role.Name(), item.Text)
		if scope != Project {
			d.Severity = diag.Warning
		}
		names := slices.AppendSeq(slices.Clone(c.defined), maps.Keys(c.Toolsets))
		slices.Sort(names)
		if len(names) == 0 {
			c.report(d, `add it under "toolsets"`)
		} else {
			c.report(d, "use "+diag.OneOf(names))
		}
	}
}
