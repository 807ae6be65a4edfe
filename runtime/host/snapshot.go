package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"aura/config/diag"
	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/gate/telemetry"
	"aura/runtime/gate/toolhash"
	"aura/runtime/project"
	"aura/runtime/router"
	"aura/runtime/server/launch"
	"aura/runtime/server/launch/shellenv"
)

// Snapshot is a folder's files at one moment, filled in for one caller. It never changes.
type Snapshot struct {
	Project *project.Project // with its broken files as they last were good; nil if they never have been
	Plan    *resolver.Plan   // Project's, or else one with no servers
	Env     home.Env         // the caller's, completed
	Origins map[string]shellenv.Origin

	Problem     error     // why the files give no plan at present
	Diagnostics diag.List // of the files as they are at present
	Notices     []string  // the plan's, and what else is amiss

	Telemetry *telemetry.Exporter // nil while it is off

	launches map[string]router.Launch // by server name
	watch    []string                 // patterns of the files that it was made from
	read     time.Time                // when reading them began
	// beforeSave is the project as it last was with no file missing, if one is empty or gone now.
	beforeSave *project.Project
}

// Spec returns how to start one of the plan's servers, or why it cannot start.
func (s *Snapshot) Spec(server *resolver.Server) (*launch.Spec, error) {
	l := s.launches[server.Name]
	return l.Spec, l.Err
}

// Specs returns the servers that can start, by name.
func (s *Snapshot) Specs() []*launch.Spec {
	var specs []*launch.Spec
	for _, server := range s.Plan.Servers {
		if spec := s.launches[server.Name].Spec; spec != nil {
			specs = append(specs, spec)
		}
	}
	return specs
}

// holds reports whether the snapshot would start the same process as spec.
func (s *Snapshot) holds(spec *launch.Spec) bool {
	own, _ := s.Spec(spec.Server)
	return own != nil && own.Key == spec.Key
}

// sameServers reports whether two snapshots start the same processes in the same project.
func (s *Snapshot) sameServers(other *Snapshot) bool {
	if s.Plan.Project != other.Plan.Project || s.Plan.Folder != other.Plan.Folder {
		return false
	}
	return slices.EqualFunc(s.Specs(), other.Specs(), func(a, b *launch.Spec) bool { return a.Key == b.Key })
}

// setting returns the snapshot as a session serves it.
func (s *Snapshot) setting() router.Setting {
	return router.Setting{
		Plan:      s.Plan,
		Env:       s.Env,
		Launches:  s.launches,
		Problem:   s.Problem,
		Notices:   s.Notices,
		Telemetry: s.Telemetry,
	}
}

// Look reads a folder's files now, so it sees every save that came before. While they are broken, it gives the last
// good plan that a caller holds.
func (h *Host) Look(ctx context.Context, dir string, env home.Env) *Snapshot {
	return h.prepare(ctx, h.load(ctx, dir, env), env, "")
}

// prepare fills in a folder's files for one caller. person is as in [launch.Sources].
func (h *Host) prepare(ctx context.Context, files loaded, env home.Env, person string) *Snapshot {
	s := &Snapshot{Problem: files.err, read: files.began}
	s.Project, s.Plan = h.choosePlan(ctx, files)
	s.watchFiles(toolhash.Signal(h.options.Dirs))
	if files.project != nil {
		s.Diagnostics = files.project.Diagnostics
		s.watchFiles(files.project.Watch...)
	}
	if s.Project != nil && s.Project != files.project {
		s.watchFiles(s.Project.Watch...)
	}
	if s.Project != nil && (s.Plan.Project != "" || len(s.Plan.Servers) > 0) {
		_ = s.Plan.Identity.Claim() // its key works unclaimed too, and the next look tries again
	}
	s.Notices = slices.Clip(s.Plan.Notices)
	h.completeEnv(s, env)
	h.expandServers(s, person)
	h.expandTelemetry(s, cmp.Or(s.Project, files.project))
	return s
}

func (s *Snapshot) watchFiles(paths ...string) {
	for _, path := range paths {
		s.watch = append(s.watch, watch.Literal(path))
	}
}

// choosePlan returns what to serve: the files as they are, or else what can be salvaged of their last good state,
// or else no project and a plan with no servers.
func (h *Host) choosePlan(ctx context.Context, files loaded) (*project.Project, *resolver.Plan) {
	current := files.project
	if files.err == nil {
		return current, current.Plan
	}
	if current == nil {
		return nil, &resolver.Plan{}
	}
	if good := h.lastGood(current); good != nil {
		salvaged := current.Salvage(ctx, good)
		return salvaged, salvaged.Plan
	}
	// aura's own tools are still served, so each deny or ask that can be read must hold.
	empty := &resolver.Plan{Project: current.Config.Project, Policy: current.Config.Policy}
	empty.Permissions = resolver.Tighten(empty.Permissions, current.Config)
	return nil, empty
}

// lastGood returns the newest good plan that any view holds of a project whose files are broken, or nil.
func (h *Host) lastGood(broken *project.Project) *project.Project {
	h.mu.Lock()
	defer h.mu.Unlock()
	var newest *Snapshot
	for v := range h.views {
		s := v.current
		if s.Project == nil || s.Plan.Project != broken.Config.Project {
			continue
		}
		if s.Project.Config.Folder != broken.Config.Folder {
			continue
		}
		if newest == nil || s.read.After(newest.read) {
			newest = s
		}
	}
	if newest == nil {
		return nil
	}
	if newest.Plan.Identity.Key != broken.Config.Identity.Key { // another repository has taken the folder
		return nil
	}
	if newest.beforeSave != nil && time.Since(newest.read) < saveGrace { // it caught the breaking save half done
		return newest.beforeSave
	}
	return newest.Project
}

// completeEnv sets the snapshot's variables: the caller's, and from the login shell those that the caller lacks.
func (h *Host) completeEnv(s *Snapshot, env home.Env) {
	completion := h.shell.Complete(s.Plan, env)
	s.Env = completion.Env
	s.Origins = completion.Origins
	s.watch = append(s.watch, completion.Watch...)
	if completion.Problem != nil {
		s.Notices = append(s.Notices, completion.Problem.Error())
	}
}

// expandServers works out how to start each of the snapshot's servers, and has their secrets masked.
func (h *Host) expandServers(s *Snapshot, person string) {
	sources := launch.Sources{Dirs: h.options.Dirs, Stamps: &h.stamps, SpecFiles: &h.specFiles, Person: person}
	s.launches = make(map[string]router.Launch, len(s.Plan.Servers))
	for _, server := range s.Plan.Servers {
		spec, err := launch.Expand(server, s.Plan, s.Env, sources)
		s.launches[server.Name] = router.Launch{Spec: spec, Err: err}
		if failure, ok := errors.AsType[*launch.Error](err); ok {
			s.watch = append(s.watch, failure.Watch...)
		}
		if err != nil {
			continue
		}
		s.watch = append(s.watch, spec.Watch...)
		// The audit is the caller's. The log is the server's, which other projects may share.
		h.masker.For(cmp.Or(s.Plan.Project, s.Plan.Folder)).Add(spec.Secrets...)
		h.masker.For(spec.Owner).Add(spec.Secrets...)
	}
}

// expandTelemetry works out where the snapshot's calls are exported. Files that give no plan still name collectors,
// since aura's own tools are served all the same. from may be nil.
func (h *Host) expandTelemetry(s *Snapshot, from *project.Project) {
	var destinations []telemetry.Destination
	if from != nil {
		for _, stated := range from.Config.Telemetry() {
			d := telemetry.Expand(stated, h.options.Dirs, s.Env)
			s.watchFiles(d.Watch...)
			destinations = append(destinations, d)
		}
	}
	s.Telemetry = h.Telemetry.Exporter(destinations)
}
