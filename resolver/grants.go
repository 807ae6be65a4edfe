package resolver

import (
	"reflect"
	"slices"
)

// Grants are what the user has accepted in one repository. They only ever grow, so that going back to content
// that was once accepted asks nothing.
type Grants struct {
	Always   bool                     `json:"always,omitzero"` // all content, present and future
	Servers  map[string][]ServerGrant `json:"servers,omitempty"`
	Settings []string                 `json:"settings,omitempty"` // digests: marketplaces, toolsets and the sandbox switch
	Policies map[string][]PolicyGrant `json:"policies,omitempty"` // by file; the latest is last
	Roles    map[string]RoleGrant     `json:"roles,omitempty"`
}

// ServerGrant is one accepted definition of a server, as digests of its parts.
type ServerGrant struct {
	Stated   string `json:"stated"`            // what the layers say
	Files    string `json:"files,omitzero"`    // tracked env files and a local spec
	Manifest string `json:"manifest,omitzero"` // the marketplace entry's release
	Tree     string `json:"tree,omitzero"`     // the locked npm packages
	Embedded bool   `json:"embedded,omitzero"` // the release is one that aura ships
	Limits   Limits `json:"limits,omitzero"`
}

// covers reports whether accepting g has accepted other. What aura itself has just resolved (fresh) may be any
// release of the embedded marketplace, and any tree for a manifest that was seen. What a lock file says must match.
func (g ServerGrant) covers(other ServerGrant, fresh bool) bool {
	if g.Stated != other.Stated || g.Files != other.Files || !g.Limits.admit(other.Limits) {
		return false
	}
	if fresh {
		return g.Manifest == other.Manifest || g.Embedded && other.Embedded
	}
	return g.Manifest == other.Manifest && g.Tree == other.Tree
}

// Kind says what a subject is.
type Kind string

// The kinds, in the order in which they are shown.
const (
	KindMarketplace Kind = "marketplace"
	KindServer      Kind = "server"
	KindPermissions Kind = "permissions"
	KindToolset     Kind = "toolset"
	KindRole        Kind = "role"
	KindSetting     Kind = "setting"
)

// Subject is one thing in a project's files that acts only once it is trusted.
type Subject struct {
	Kind    Kind
	Name    string
	File    string // the one that states it
	Trusted bool
	Own     bool // a server of the global file, which the project at most enables or tightens
	Dormant bool // a disabled server, which needs no review until it is enabled
	// Lines describes it. It reads the files that are part of its content, so it is for a review alone.
	Lines func() []string
	// Packages lists the locked npm packages, which are too many to show unless some have changed.
	Packages func() []string
	// Grant adds it to what is accepted.
	Grant func(*Grants)

	content func() ServerGrant // of a server
	policy  PolicyGrant        // of permissions
}

// Same reports whether two subjects are one server with the same definition, enabled or not.
func (s Subject) Same(other Subject) bool {
	return s.content != nil && other.content != nil && reflect.DeepEqual(s.content(), other.content())
}

// Key tells a subject from the others of its repository.
func (s Subject) Key() string { return string(s.Kind) + " " + s.Name }

// setting makes a subject that is trusted by its exact content.
func (g *Grants) setting(kind Kind, name, file string, lines ...string) Subject {
	digest := Digest(append([]string{string(kind), name}, lines...)...)
	return Subject{
		Kind: kind, Name: name, File: file, Trusted: g.Always || slices.Contains(g.Settings, digest),
		Lines: func() []string { return lines },
		Grant: func(g *Grants) {
			if !slices.Contains(g.Settings, digest) {
				g.Settings = append(g.Settings, digest)
			}
		},
	}
}

func (g *Grants) addServer(name string, grant ServerGrant) {
	if slices.ContainsFunc(g.Servers[name], func(known ServerGrant) bool { return reflect.DeepEqual(known, grant) }) {
		return
	}
	if g.Servers == nil {
		g.Servers = map[string][]ServerGrant{}
	}
	g.Servers[name] = append(g.Servers[name], grant)
}
