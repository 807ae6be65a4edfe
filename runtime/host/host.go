// Package host follows each caller's files, and makes the machine match them: it joins a folder's plan to the router,
// the supervisor and the ways of reaching a server. The daemon holds one, and so does each command that serves
// without it.
package host

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/config/specfile"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/project"
	"aura/runtime/router"
	"aura/runtime/secret"
	"aura/runtime/server/launch/shellenv"
	"aura/runtime/server/process"
	"aura/runtime/server/supervisor"
)

// Options say how a host differs from another.
type Options struct {
	Dirs       home.Dirs
	Version    string
	Executable string        // aura's file, which cleans up if this process is killed; empty leaves that undone
	LoginShell bool          // fill in what a caller's environment lacks
	Fresh      bool          // neither read nor write cached catalogues
	Idle       time.Duration // how long a process that holds no client's state may go unused; zero means the usual

	// Project, if set, is served in place of any folder's files.
	Project *project.Project

	Log    *slog.Logger              // may be nil
	Notify func(gate.Request)        // tells the user that a call waits; may be nil
	Echo   func(server, line string) // gets what servers print; may be nil
	Trace  *Trace                    // may be nil
}

// Host is safe for concurrent use.
type Host struct {
	Gate      *gate.Gate
	Telemetry *telemetry.Pool

	options    Options
	log        *slog.Logger
	masker     *secret.Masker
	reaper     *process.Reaper
	shell      *shellenv.Shell // nil leaves each caller's environment as it is
	supervisor *supervisor.Supervisor
	router     *router.Router
	stamps     watch.Stamps
	specFiles  watch.Memo[specfile.Summary]
	watcher    watch.Watcher
	loads      sharedLoads
	refusals   refusals
	turns      atomic.Uint64 // how often a process has got ready, failed or stopped

	ctx     context.Context // of work that no caller waits for
	cancel  context.CancelFunc
	work    sync.WaitGroup
	reloads sync.WaitGroup

	mu       sync.Mutex
	views    map[*view]bool
	sessions map[*router.Session]*view
	changed  chan struct{} // nil while nobody waits
}

// Trial returns another host, which serves one project from processes of its own, and must be closed.
func (h *Host) Trial(served *project.Project) *Host {
	options := h.options
	options.Project = served
	options.Fresh = true
	options.Notify = nil
	return New(options)
}

// New returns a host, which must be closed. It starts no process and touches no file.
func New(options Options) *Host {
	h := &Host{
		options:  options,
		log:      options.Log,
		masker:   secret.NewMasker(),
		views:    map[*view]bool{},
		sessions: map[*router.Session]*view{},
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	if h.log == nil {
		h.log = slog.New(slog.DiscardHandler)
	}
	if options.Executable != "" {
		h.reaper = process.NewReaper(options.Executable)
	}
	if options.LoginShell {
		h.shell = &shellenv.Shell{Stamps: &h.stamps, Reaper: h.reaper, Retry: h.reloadAll}
	}
	cacheDir := ""
	if !options.Fresh {
		cacheDir = filepath.Join(options.Dirs.Cache, "catalogues")
	}
	idle := cmp.Or(options.Idle, supervisor.DefaultIdle)

	h.Gate = gate.New(gate.Options{
		Dirs:   options.Dirs,
		Masker: h.masker,
		Notify: options.Notify,
		Plan:   func(dir string, env home.Env) *resolver.Plan { return h.Look(h.ctx, dir, env).Plan },
	})
	h.Telemetry = telemetry.NewPool(telemetry.Options{Version: options.Version, Masker: h.masker, Log: h.log})
	h.supervisor = supervisor.New(supervisor.Options{
		Dial:     h.dialTraced,
		Pin:      h.pin,
		CacheDir: cacheDir,
		OnEvent:  h.record,
		Log:      h.logMessage,
		Idle:     idle,
	})
	h.router = router.New(router.Options{
		Supervisor: h.supervisor,
		Gate:       h.Gate,
		Version:    options.Version,
		Explain:    h.explain,
	})
	h.work.Go(func() { h.expireViews(idle) })
	return h
}

// Terminal returns env with the login shell's PATH, for callers that bring no environment of their own.
func (h *Host) Terminal(env home.Env) home.Env { return h.shell.Terminal(env) }

// Changed returns a channel that is closed when a status may next have changed.
func (h *Host) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.changed
}

// announce wakes those who wait on Changed.
func (h *Host) announce() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// Close ends every session, and returns once every server has stopped.
func (h *Host) Close() {
	h.mu.Lock()
	h.cancel() // under the lock, so that no session or reload begins after it
	h.mu.Unlock()
	h.watcher.Close()
	h.reloads.Wait()
	h.supervisor.Close()
	h.work.Wait()
	if err := h.Gate.Close(); err != nil {
		h.log.Error("cannot close the audit", "error", err)
	}
	h.Telemetry.Close()
	h.reaper.Close()
}
