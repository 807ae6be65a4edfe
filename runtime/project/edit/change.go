// Package edit is the one way to change a project's files: it writes a config, brings its lock in step, and trusts
// what the user asked for. Propose works a change out, and Proposal.Commit saves it.
package edit

import (
	"context"
	"slices"

	"aura/config"
	"aura/resolver"
	"aura/runtime/project"
)

// Change is an edit of one config file, of the locks, or of both.
type Change struct {
	Scope config.Scope // of the file to edit; empty means the project's
	Path  string       // that file, where the scope alone does not say
	// Apply turns the file's bytes, nil if it is new, into the new ones. It may be nil. See config.Edit.
	Apply func(old []byte) ([]byte, error)

	// What the user asked for, which is trusted afterwards. Nothing else is, whatever the file holds.
	Servers      []string // written whole by this edit, or enabled; those that use an entry are pinned
	Amends       string   // a server of which this edit changes a part; it stays trusted if it was
	Marketplaces []string
	Permissions  bool // the edit's own difference in the file's permissions

	// Tightens says that the edit only restricts. It is then saved whatever else is broken.
	Tightens bool
	// Shown says that the user sees the Proposal's Steps before Commit, which then trusts those too.
	Shown bool
	// Pin picks more servers to pin. Where it picks the name "", that lock is cleared of unused pins.
	// Renew picks pins to make again.
	Pin, Renew func(g *resolver.Group, name string) bool

	bystander func(marketplace string) bool // as in project.Options

	firstUse bool // no user asked for it: it pins only trusted servers, and moves or drops no pin
	relock   bool // it is `aura lock`, which checks every marketplace, merges conflicts, and pins all that it can
}

// Apply proposes a change and commits it. If it fails, no file has changed.
func Apply(ctx context.Context, request project.Request, change Change) (*project.Project, error) {
	proposal, err := Propose(ctx, request, change)
	if err != nil {
		return nil, err
	}
	return proposal.Commit(ctx)
}

// read reads a folder's files for the change. Damaged trust must not keep a deny out of a file, so a change that
// tightens goes on without it.
func (c Change) read(request project.Request, drafts ...config.Draft) (project.Files, error) {
	files, err := project.Read(request, drafts...)
	if err != nil && c.Tightens {
		return project.ReadWithoutTrust(request, drafts...)
	}
	return files, err
}

// purpose says how to resolve the edited config. Only a change that may pin something waits for the network.
func (c Change) purpose(edited *config.Config) project.Purpose {
	usesEntry := func(name string) bool {
		server := edited.Servers[name]
		return server != nil && server.Use != "" && !server.Disabled
	}
	switch {
	case c.Renew != nil:
		return project.ToUpdate
	case c.relock:
		return project.ToRelock
	case c.Pin != nil, slices.ContainsFunc(c.Servers, usesEntry):
		return project.ToPin
	}
	return project.ToServe
}

// names reports whether the user asked for a server by name.
func (c Change) names(server string) bool { return slices.Contains(c.Servers, server) }

// pins reports whether Pin picks a server.
func (c Change) pins(group *resolver.Group, server string) bool {
	return c.Pin != nil && c.Pin(group, server)
}
