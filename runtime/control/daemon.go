package control

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/host"
	"aura/runtime/launch"
	"aura/runtime/serverlog"
	"aura/runtime/view"
)

const (
	usualLines = 200
	mostLines  = 100_000
)

// daemonOperations are the operations on running servers.
func (s *Service) daemonOperations() []Operation {
	return []Operation{
		define(s.Status, Operation{Name: "status", Needs: Read, ReadOnly: true, Summary: "Show what each of the project's servers is doing, and what is amiss."}),
		define(s.Logs, Operation{
			Name: "logs", Toolset: "gateway", Needs: Read, ReadOnly: true,
			Summary: "Read the last lines that the project's servers printed, with their starts, stops and crashes. Use it when a server fails.",
		}),
		define(s.Doctor, Operation{Name: "doctor", Needs: Owner, ReadOnly: true, Summary: "Find what keeps the project's servers from running on this machine."}),
	}
}

// Status is a project's servers, and the daemon that runs them.
type Status struct {
	host.Status

	Daemon *Daemon `json:"daemon"`
}

// Status reports on the caller's project.
func (s *Service) Status(ctx context.Context, caller Caller, _ struct{}) (Status, error) {
	return s.statusOf(caller, s.Host.Look(ctx, caller.Dir, caller.Env)), nil
}

func (s *Service) statusOf(caller Caller, snapshot *view.Snapshot) Status {
	status := Status{s.Host.StatusOf(snapshot), s.Daemon}
	if caller.Confined { // a diagnostic quotes its file
		status.Diagnostics = s.withoutGlobal(status.Diagnostics)
	}
	return status
}

// LogsInput picks lines of logs.
type LogsInput struct {
	Server string `json:"server,omitzero" jsonschema:"By default, all of the project's."`
	Lines  int    `json:"lines,omitzero" jsonschema:"How many of the newest lines to return. By default, 200."`
}

// LogsOutput holds lines, oldest first.
type LogsOutput struct {
	Lines []serverlog.Line  `json:"lines"`
	Files map[string]string `json:"files,omitzero"` // by server; for the owner alone
}

// Logs returns the newest lines of servers' logs.
func (s *Service) Logs(ctx context.Context, caller Caller, in LogsInput) (LogsOutput, error) {
	if in.Lines < 0 || in.Lines > mostLines {
		return LogsOutput{}, Errorf(Invalid, "the number of lines must be from 1 to %d", mostLines)
	}
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	servers, err := pickServers(snapshot, in.Server)
	if err != nil {
		return LogsOutput{}, err
	}
	files := map[string]string{}
	for _, server := range servers {
		switch owner := launch.Owner(server, snapshot.Plan); {
		case owner != "" || !caller.Confined:
			files[server.Name] = serverlog.Path(s.Dirs, owner, server.Name)
		case in.Server != "":
			return LogsOutput{}, Errorf(Forbidden, "%s serves every project, so a token cannot read its log; run `aura logs %[1]s`", server.Name)
		}
	}
	out := LogsOutput{Lines: serverlog.NewReader(files).Next(cmp.Or(in.Lines, usualLines))}
	if caller.Has(Owner) {
		out.Files = files
	}
	return out, nil
}

// pickServers returns the server of that name, or all of them if it is empty.
func pickServers(snapshot *view.Snapshot, name string) ([]*resolver.Server, error) {
	plan := snapshot.Plan
	switch {
	case snapshot.Project == nil:
		return nil, snapshot.Problem
	case name == "":
		return plan.Servers, nil
	case plan.Server(name) != nil:
		return []*resolver.Server{plan.Server(name)}, nil
	case len(plan.Servers) == 0:
		return nil, Errorf(NotFound, "there is no server %q, nor any other here; `aura mcp install NAME` adds one", name)
	}
	var names []string
	for _, server := range plan.Servers {
		names = append(names, server.Name)
	}
	return nil, Errorf(NotFound, "there is no server %q; %s", name, hint(name, names))
}

// withoutGlobal leaves out what is said of the global file.
func (s *Service) withoutGlobal(list diag.List) diag.List {
	global := config.Canonical(s.Dirs.Config)
	return slices.DeleteFunc(slices.Clone(list), func(d diag.Diagnostic) bool { return filepath.Dir(d.File) == global })
}
