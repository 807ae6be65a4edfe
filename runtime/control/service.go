package control

import (
	"context"
	"path/filepath"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
	"aura/runtime/host"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

// Service is the state that all operations share. Each subject's operations are the methods of a type that embeds it.
type Service struct {
	Dirs    home.Dirs
	Version string
	Host    *host.Host // nil for the operations that need only files
	Daemon  *Daemon    // nil outside the daemon
	// Progress, if set, is told of each slow step of a check, a lock or an install.
	Progress func(step string)

	installs installs
	runs     runs
	passes   passes
	logins   openLogins
}

// Daemon describes the process that serves the user.
type Daemon struct {
	PID     int    `json:"pid"`
	URL     string `json:"url"`              // of its HTTP side; empty if that could not start
	Problem string `json:"problem,omitzero"` // why not
}

// request names the caller's folder to the project package.
func (s *Service) request(caller Caller) project.Request {
	return project.Request{Dir: caller.Dir, Env: caller.Env, Dirs: s.Dirs, Version: s.Version}
}

func (s *Service) requestWithProgress(caller Caller) project.Request {
	request := s.request(caller)
	request.Progress = s.Progress
	return request
}

// shownTo returns the diagnostics that a caller may see. A token sees none of the global file's. Only the owner sees
// the text of a permission rule, unless it is in the file that the caller itself has drafted.
func (s *Service) shownTo(caller Caller, all diag.List, drafted string) diag.List {
	global := config.Canonical(s.Dirs.Config)
	var shown diag.List
	for _, d := range all {
		if caller.Confined && filepath.Dir(d.File) == global {
			continue
		}
		if !caller.Has(Owner) && d.File != drafted {
			d = d.Discreet()
		}
		shown = append(shown, d)
	}
	return shown
}

// edit makes a change. Prepare, if not nil, runs once the change is known to be sound and before it is saved.
func (s *Service) edit(
	ctx context.Context,
	caller Caller,
	change edit.Change,
	prepare func() error,
) (*project.Project, error) {
	if err := mayEdit(caller, change.Scope); err != nil {
		return nil, err
	}
	proposal, err := edit.Propose(ctx, s.request(caller), change)
	if err != nil {
		return nil, err
	}
	if prepare != nil {
		if err := prepare(); err != nil {
			return nil, err
		}
	}
	return proposal.Commit(ctx)
}
