package edit

import (
	"context"
	"slices"

	"aura/config"
	"aura/resolver"
	"aura/runtime/project"
)

// Pin adds the pins that the named servers lack, or that all servers do, and returns the project as it then is.
// It is for a server's first use: it pins only what is trusted, and never moves a pin.
func Pin(ctx context.Context, request project.Request, names ...string) (*project.Project, error) {
	picks := func(group *resolver.Group, name string) bool {
		// A plugin is pinned with the first of its servers.
		reached := group.Reach(name)
		return len(names) == 0 || slices.ContainsFunc(names, func(wanted string) bool { return reached[wanted] })
	}
	return Apply(ctx, request, Change{Pin: picks, firstUse: true})
}

// Relock works out the locks of a scope: it pins what has no pin, moves what its range no longer allows, and drops
// what nothing uses. An empty scope means the project's files, or outside a project the global one.
func Relock(ctx context.Context, request project.Request, scope config.Scope) (*Proposal, error) {
	files, err := project.ReadWithoutTrust(request)
	if err != nil {
		return nil, err
	}
	if len(files.Config.Layers) == 0 {
		return nil, project.ErrNoConfig
	}
	picks := func(group *resolver.Group, _ string) bool { return inScope(files.Config, scope, group) }
	return Propose(ctx, request, Change{Pin: picks, relock: true})
}

// inScope reports whether a lock is of the scope. An empty one means the project's, or with no project the user's own.
func inScope(c *config.Config, scope config.Scope, group *resolver.Group) bool {
	switch {
	case scope != "":
		return group.Scope() == scope
	case c.Project == "":
		return group.Scope() == config.Global
	}
	return group.Scope() != config.Global
}
