package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"aura/resolver"
	"aura/runtime/host"
	"aura/runtime/project"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/launch"
	"aura/runtime/server/serverlog"
	"aura/runtime/server/supervisor"
)

const (
	usualLines = 200
	mostLines  = 100_000
)

// ProcessOps start, stop and watch a project's servers.
type ProcessOps struct {
	Status  Op[struct{}, Status]
	Up      Op[struct{}, Status]
	Down    Op[struct{}, Stopped]
	Restart Op[RestartInput, host.Server]
	Logs    Op[LogsInput, LogsOutput]
}

type processService struct{ *Service }

func (s processService) operations(t *Table) ProcessOps {
	return ProcessOps{
		Status: add(t, s.Status, Operation{
			Name:     "status",
			Summary:  "Show what each of the project's servers is doing, and what is amiss.",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
			Runs:     InDaemonOrHere,
		}),
		Up: add(t, s.Up, Operation{
			Name:    "up",
			Summary: "Start all of the project's servers, and wait until each runs or has failed.",
			Needs:   Operate,
			Runs:    InDaemon,
		}),
		Down: add(t, s.Down, Operation{
			Name:    "down",
			Summary: "Stop the project's servers. The next call to one starts it again.",
			Needs:   Operate,
			Runs:    InRunningDaemon,
		}),
		Restart: addWithTerms(t, s.Restart, RestartInput.terms, Operation{
			Name:    "restart",
			Summary: "Replace a server's processes, and forget its failures.",
			Needs:   Operate,
			Runs:    InDaemon,
		}),
		Logs: add(t, s.Logs, Operation{
			Name:     "logs",
			Summary:  "Read the last lines that the project's servers printed, with their starts, stops and crashes. Use it when a server fails.",
			Toolset:  "gateway",
			Needs:    Operate,
			Narrows:  true,
			ReadOnly: true,
			Runs:     InDaemonOrHere,
		}),
	}
}

// Status is a project's servers, and the daemon that runs them.
type Status struct {
	host.Status

	Daemon *Daemon `json:"daemon"`
}

// StatusFor is the status of the caller's project, as far as the caller may see it.
func (s *Service) StatusFor(ctx context.Context, caller Caller) Status {
	return s.statusOf(caller, s.Host.Look(ctx, caller.Dir, caller.Env))
}

// Status reports on the caller's project.
func (s processService) Status(ctx context.Context, caller Caller, _ struct{}) (Status, error) {
	return s.StatusFor(ctx, caller), nil
}

func (s *Service) statusOf(caller Caller, snapshot *host.Snapshot) Status {
	status := Status{s.Host.StatusOf(snapshot), s.Daemon}
	status.Diagnostics = s.shownTo(caller, status.Diagnostics, "")
	narrowStatus(caller, snapshot.Plan, &status.Status)
	if caller.OnPage {
		for i := range status.Servers {
			status.Servers[i].DropAdvice()
		}
	}
	return status
}

// Up starts the caller's servers. One that fails is no error: the status says so.
// The user's own order to start them is a use of the commit that is checked out; a token's is not.
func (s processService) Up(ctx context.Context, caller Caller, _ struct{}) (Status, error) {
	if caller.Has(Owner) {
		if err := project.AcceptCheckout(ctx, s.request(caller)); err != nil {
			return Status{}, err
		}
	}
	snapshot := s.Host.Up(ctx, caller.Dir, caller.Env)
	if snapshot.Project == nil {
		return Status{}, snapshot.Problem
	}
	return s.statusOf(caller, snapshot), ctx.Err()
}

// Stopped says what down has done.
type Stopped struct {
	Servers int `json:"servers"` // how many were running
}

// Down stops the caller's servers, even while their config is broken.
func (s processService) Down(ctx context.Context, caller Caller, _ struct{}) (Stopped, error) {
	return Stopped{s.Host.Down(s.Host.Look(ctx, caller.Dir, caller.Env))}, nil
}

// RestartInput names a server.
type RestartInput struct {
	Name string `json:"name" jsonschema:"The server."`
}

func (in RestartInput) terms() (terms, error) {
	return terms{needs: Operate, server: in.Name, gatedAs: &ManageInput{Action: "restart", Name: in.Name}}, nil
}

// Restart replaces a server's processes once their calls in flight are answered, and waits for the new ones.
func (s processService) Restart(ctx context.Context, caller Caller, in RestartInput) (host.Server, error) {
	if in.Name == "" {
		return host.Server{}, Errorf(Invalid, "name the server to restart")
	}
	snapshot := s.Host.Restart(ctx, caller.Dir, caller.Env, in.Name, caller.Confined)
	if _, err := pickServers(caller, snapshot, in.Name); err != nil {
		return host.Server{}, err
	}
	server := s.settled(ctx, caller, snapshot, in.Name)
	if err := ctx.Err(); err != nil {
		return host.Server{}, err
	}
	if server.State == supervisor.Disabled {
		return server, Errorf(Invalid, "%s is disabled; run `aura mcp enable %[1]s`", in.Name)
	}
	if why := whyNotRunning(server); why != "" {
		return server, fmt.Errorf("%s did not start: %s", in.Name, why)
	}
	return server, nil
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
func (s processService) Logs(ctx context.Context, caller Caller, in LogsInput) (LogsOutput, error) {
	if in.Lines < 0 || in.Lines > mostLines {
		return LogsOutput{}, Errorf(Invalid, "the number of lines must be from 1 to %d", mostLines)
	}
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	servers, err := pickServers(caller, snapshot, in.Server)
	if err != nil {
		return LogsOutput{}, err
	}
	operated := catalogue.Granted(caller, Operate, snapshot.Plan)
	files := map[string]string{}
	for _, server := range servers {
		owner := launch.Owner(server, snapshot.Plan)
		switch {
		case !operated.HoldsAll(server) && in.Server != "":
			return LogsOutput{}, Errorf(
				Forbidden,
				"%s may not operate all of %s, so cannot read its log",
				caller.Name,
				server.Name,
			)
		case !operated.HoldsAll(server):
			continue
		case owner != "" || !caller.Confined:
			files[server.Name] = serverlog.Path(s.Dirs, snapshot.Plan.Identity.KeyOf(owner), server.Name)
		case in.Server != "":
			return LogsOutput{}, Errorf(
				Forbidden,
				"%s serves every project, so a token cannot read its log; run `aura logs %[1]s`",
				server.Name,
			)
		}
	}
	out := LogsOutput{Lines: serverlog.NewReader(files).Next(cmp.Or(in.Lines, usualLines))}
	if caller.Has(Owner) {
		out.Files = files
	}
	return out, nil
}

// pickServers returns the server of that name, or all of them if it is empty, among those that the caller may know of.
func pickServers(caller Caller, snapshot *host.Snapshot, name string) ([]*resolver.Server, error) {
	known := knownTo(caller, snapshot.Plan)
	named := snapshot.Plan.Server(name)
	switch {
	case snapshot.Project == nil:
		return nil, snapshot.Problem
	case name == "":
		return known, nil
	case slices.Contains(known, named):
		return []*resolver.Server{named}, nil
	case len(known) == 0:
		return nil, Errorf(
			NotFound,
			"there is no server %q, nor any other here; `aura mcp install NAME` adds one",
			name,
		)
	}
	return nil, Errorf(NotFound, "there is no server %q; %s", name, hint(name, serverNames(known)))
}
