package host

import (
	"context"
	"errors"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/login"
	"aura/runtime/view"
)

// State is what a server is doing.
type State string

// The states.
const (
	Idle      State = "idle"
	Starting  State = "starting"
	Running   State = "running"
	Failed    State = "failed"
	Disabled  State = "disabled"
	Untrusted State = "untrusted"
)

// Status is one folder's servers, and what is amiss there.
type Status struct {
	Project     string                  `json:"project"` // empty outside any
	Servers     []Server                `json:"servers"`
	Clients     []Connected             `json:"clients"`
	Variables   map[string]login.Origin `json:"variables"`        // the caller's PATH, and each variable that the config names
	Problem     string                  `json:"problem,omitzero"` // why the files give no plan, if no diagnostic says
	Stale       bool                    `json:"stale,omitzero"`   // the files are broken, and the last good plan is in use
	Diagnostics diag.List               `json:"diagnostics"`
	Notices     []string                `json:"notices"`
}

// Server is the status of one server, over all of its processes.
type Server struct {
	Name       string       `json:"name"`
	State      State        `json:"state"`
	PIDs       []int        `json:"pids"`
	Version    string       `json:"version"` // the locked release, or else what it says of itself
	Scope      config.Scope `json:"scope"`
	Unconfined bool         `json:"unconfined,omitzero"` // a process that no sandbox holds
	Problem    string       `json:"problem,omitzero"`    // with its last lines of stderr, or the command that fixes it
	Warnings   []string     `json:"warnings,omitzero"`
}

// Connected is a client with a session in the project.
type Connected struct {
	Name      string                  `json:"name"`
	Variables map[string]login.Origin `json:"variables"`
}

// Status reads a folder's files, and says what each of its servers is doing.
func (h *Host) Status(ctx context.Context, dir string, env home.Env) Status {
	return h.StatusOf(h.Look(ctx, dir, env))
}

// StatusOf is Status for files that have just been read.
func (h *Host) StatusOf(s *view.Snapshot) Status {
	status := Status{
		Project: s.Plan.Project, Variables: s.Origins, Diagnostics: s.Diagnostics, Notices: s.Notices,
		Stale: s.Problem != nil && s.Project != nil,
	}
	if _, explained := errors.AsType[*diag.Failure](s.Problem); s.Problem != nil && !explained {
		status.Problem = s.Problem.Error()
	}
	for _, server := range s.Plan.Servers {
		status.Servers = append(status.Servers, h.serverStatus(s, server))
	}
	return status
}

func (h *Host) serverStatus(s *view.Snapshot, server *resolver.Server) Server {
	status := Server{
		Name: server.Name, State: Idle, Version: server.Release, Scope: server.Scope,
		Unconfined: server.Unconfined() || len(server.Command) > 0 && s.Plan.SandboxOff,
	}
	switch _, err := s.Spec(server); {
	case server.Standing == resolver.Disabled:
		status.State = Disabled
	case server.Standing == resolver.Untrusted:
		status.State, status.Problem = Untrusted, server.Problem
	case err != nil:
		status.State, status.Problem = Failed, h.masker.String(err.Error())
	}
	return status
}
