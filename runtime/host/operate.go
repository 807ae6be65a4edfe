package host

import (
	"context"
	"slices"
	"strings"
	"sync"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/daemon/hook"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
)

// Warm spawns the processes that a shell's entering a folder may start, and does not wait for them.
func (h *Host) Warm(ctx context.Context, dir string, env home.Env) {
	v, s := h.openView(ctx, dir, env, "")
	v.loading.Unlock()
	defer h.leave(v, roleWarm)
	if s.Problem != nil {
		return
	}
	for _, server := range hook.Enter(ctx, s.Project).Warm {
		if spec, err := s.Spec(server); err == nil {
			h.supervisor.Warm(spec)
		}
	}
}

// Up starts the named servers of a folder, or all of them, and returns once each has listed its tools or failed.
// They are kept in step with the files until they are stopped or idle.
func (h *Host) Up(ctx context.Context, dir string, env home.Env, names ...string) *Snapshot {
	wanted := func(spec *launch.Spec) bool { return len(names) == 0 || slices.Contains(names, spec.Server.Name) }
	v, s := h.openView(ctx, dir, env, "")
	v.keepUp = wanted
	v.loading.Unlock()
	h.leave(v, roleUp+strings.Join(names, " "))
	h.recordLocks(s)

	var starts sync.WaitGroup
	pinned := false
	for _, spec := range s.Specs() {
		if wanted(spec) {
			pinned = pinned || spec.Server.Unpinned
			starts.Go(func() { h.start(ctx, dir, env, spec) })
		}
	}
	starts.Wait()
	if pinned {
		return h.Look(ctx, dir, env)
	}
	return h.snapshotOf(v)
}

// start waits until a server has listed its tools or failed. A failure is in the status.
func (h *Host) start(ctx context.Context, dir string, env home.Env, spec *launch.Spec) {
	_, _ = h.supervisor.Up(ctx, spec)
	if !spec.Server.Unpinned {
		return
	}
	// That only pinned it.
	successor, _ := h.Look(ctx, dir, env).Spec(spec.Server)
	if successor != nil && !successor.Server.Unpinned {
		_, _ = h.supervisor.Up(ctx, successor)
	}
}

// recordLocks notes where the locks are of a project whose servers are used, so that their packages are kept.
func (h *Host) recordLocks(s *Snapshot) {
	usesLock := func(spec *launch.Spec) bool { return spec.Server.Scope != config.Global || spec.Server.Package != nil }
	if s.Problem != nil || !slices.ContainsFunc(s.Specs(), usesLock) {
		return
	}
	if err := s.Project.NoteLocks(); err != nil {
		h.log.Warn("cannot record the use of a project", "project", s.Plan.Project, "error", err)
	}
}

// Down stops a folder's servers, and returns how many were running. A global server that is shared goes on while a
// client in another project is connected.
func (h *Host) Down(s *Snapshot) int {
	project := s.Plan.Project
	h.dropViews(func(v *view) bool { return v.current.Plan.Project == project })
	elsewhere := h.findViews(func(v *view) bool { return v.left.IsZero() && v.current.Plan.Project != project })

	match := func(spec *launch.Spec) bool {
		startedHere := spec.Caller.Plan.Project == project
		if spec.Owner == "" {
			neededElsewhere := supervisor.Shared(spec) && len(elsewhere) > 0
			return startedHere && !neededElsewhere
		}
		if startedHere {
			return true
		}
		server := s.Plan.Server(spec.Server.Name)
		return server != nil && processOf(server, s.Plan)(spec)
	}
	running := map[string]bool{}
	for _, p := range h.supervisor.Status() {
		if p.State.Active() && match(p.Spec) {
			running[p.Spec.Server.Name] = true
		}
	}
	h.supervisor.Stop(match)
	h.announce()
	return len(running)
}

// Restart replaces a server's processes, or starts one if it has none. With confined set, it leaves alone those of a
// global server that other projects started.
func (h *Host) Restart(ctx context.Context, dir string, env home.Env, name string, confined bool) *Snapshot {
	// A value that a start-up file fetches may be why the user restarts.
	shellWasAsked := h.shell.Forget()
	if shellWasAsked {
		h.reloadAll()
	}
	s := h.Look(ctx, dir, env)
	server := s.Plan.Server(name)
	if server == nil || server.Standing != resolver.Ready {
		return s
	}
	ours := processOf(server, s.Plan)
	match := func(spec *launch.Spec) bool {
		if !ours(spec) { // first, since the spec of aura's own server has no plan
			return false
		}
		return !confined || spec.Owner != "" || spec.Caller.Plan.Project == s.Plan.Project
	}
	count, _ := h.supervisor.Restart(ctx, match) // a failure is in the status
	if count == 0 {
		return h.Up(ctx, dir, env, name)
	}
	if !server.Unpinned {
		return s
	}
	// If the restart has pinned it, the process to wait for is that of the pinned definition.
	s = h.Look(ctx, dir, env)
	if server = s.Plan.Server(name); server != nil && !server.Unpinned {
		return h.Up(ctx, dir, env, name)
	}
	return s
}

// processOf matches the processes of a server, whichever caller's variables they were started with.
func processOf(server *resolver.Server, plan *resolver.Plan) func(*launch.Spec) bool {
	owner := launch.Owner(server, plan)
	return func(spec *launch.Spec) bool { return spec.Server.Name == server.Name && spec.Owner == owner }
}
