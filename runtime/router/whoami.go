package router

import (
	"errors"
	"fmt"
	"slices"

	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/server/upstream/oauth"
	"aura/runtime/wire"
)

// Whoami is what the tool of that name returns.
type Whoami struct {
	Project  string    `json:"project"` // empty outside any
	Identity string    `json:"identity"`
	Projects []Project `json:"projects"`
	Mode     string    `json:"mode"`
	Toolsets []string  `json:"toolsets,omitzero"`
	Tools    []string  `json:"tools,omitzero"`
	Servers  []Server  `json:"servers"`
	// Problem says why the files give no plan at present, while the last good one is served.
	Problem string   `json:"problem,omitzero"`
	Notices []string `json:"notices,omitzero"`
}

// Project is one that the identity can reach.
type Project struct {
	Path    string `json:"path"`
	Current bool   `json:"current"`
}

// Server is how one server stands for a session.
type Server struct {
	Name     string           `json:"name"`
	State    supervisor.State `json:"state"`
	Tools    int              `json:"tools"`
	Problem  string           `json:"problem,omitzero"` // with the command that fixes it
	Warnings []string         `json:"warnings,omitzero"`
	// Instructions are here for a client whose greeting came before the server had started or was added.
	Instructions string `json:"instructions,omitzero"`
}

// whoami serves the tool of that name.
func (e *exchange) whoami() {
	u := e.session.awaitLists(e.ctx, laterWait, (*setup).inScope)
	data := wire.Encode(u.whoami())
	shown := data.Clone()
	_ = shown.Indent() // it has just been encoded
	e.result(textContent(string(shown)).With("structuredContent", data))
}

func (u *setup) whoami() Whoami {
	s := u.session
	who := Whoami{
		Project:  u.Plan.Project,
		Identity: s.Name(),
		Projects: u.projects(),
		Mode:     string(u.checkpoint.Mode()),
		Toolsets: s.options.Scope.Toolsets,
		Tools:    s.options.Scope.Tools,
		Servers:  u.describeServers(),
		Notices:  u.Notices,
	}
	if who.Notices == nil {
		who.Notices = u.Plan.Notices
	}
	if u.scopeErr != nil {
		who.Notices = append(slices.Clip(who.Notices), u.scopeErr.Error())
	}
	if u.Problem != nil {
		who.Problem = s.router.options.Gate.Masker().String(u.Problem.Error())
	}
	return who
}

// projects lists those that the identity can reach, which include the current one.
func (u *setup) projects() []Project {
	var paths []string
	if reachable := u.session.options.Projects; reachable != nil {
		paths = reachable()
	}
	current := u.Plan.Project
	if current != "" && !slices.Contains(paths, current) {
		paths = append(slices.Clip(paths), current)
	}
	var projects []Project
	for _, path := range paths {
		projects = append(projects, Project{Path: path, Current: path == current})
	}
	return projects
}

// describeServers says how each server in scope stands.
func (u *setup) describeServers() []Server {
	merged := u.current()
	var servers []Server
	for i, b := range u.bindings {
		if u.shows(b) {
			servers = append(servers, b.describe(merged.Section(i)))
		}
	}
	return servers
}

func (b *binding) describe(section catalogue.Section) Server {
	server := Server{Name: b.server.Name, Warnings: slices.Clone(section.Warnings)}
	if section.Lists != nil {
		server.Instructions = section.Lists.Greeting.Instructions
	}
	for _, it := range section.Tools {
		if it.Listed() {
			server.Tools++
		} else if it.InScope && !it.Tool.Hidden {
			warning := fmt.Sprintf("tool %q is withheld: %s", it.Served, it.Tool.Withheld)
			server.Warnings = append(server.Warnings, warning)
		}
	}
	state, err := b.state()
	server.State = state
	if err == nil {
		return server
	}
	server.Problem = b.checkpoint.Masker().Error(err).Error()
	if b.hidesLog {
		server.Problem = upstream.WithoutLog(server.Problem)
		return server
	}
	if b.link != nil && !namesItsFix(err) {
		server.Problem += fmt.Sprintf("\nSee `aura logs %s`, then run `aura mcp restart %[1]s`.", server.Name)
	}
	return server
}

// state returns what the server is doing, and why if it cannot be used.
func (b *binding) state() (supervisor.State, error) {
	switch {
	case b.link != nil:
		return b.lease.State()
	case b.server.Standing == resolver.Disabled:
		return supervisor.Disabled, b.err
	case b.server.Standing == resolver.Untrusted:
		return supervisor.Untrusted, b.err
	}
	return supervisor.Failed, b.err
}

// namesItsFix reports whether an error says what the user must do, so that a restart alone would not help.
func namesItsFix(err error) bool {
	_, held := errors.AsType[*supervisor.Held](err)
	_, needsLogin := errors.AsType[*oauth.LoginError](err)
	_, badFiles := errors.AsType[*diag.Failure](err)
	return held || needsLogin || badFiles
}
