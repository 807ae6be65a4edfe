package host

import (
	"context"
	"maps"
	"sync"
	"time"

	"aura/config"
	"aura/config/home"
	"aura/runtime/project"
)

// loaded is the outcome of reading a folder's files once.
type loaded struct {
	project *project.Project // may be nil if err is not
	err     error            // why the files give no plan
	began   time.Time
}

func (h *Host) load(ctx context.Context, dir string, env home.Env) loaded {
	files := loaded{project: h.options.Project, began: time.Now()}
	if files.project != nil {
		return files
	}
	files.project, files.err = project.Load(ctx, h.request(dir, env))
	if files.err == nil {
		files.err = files.project.Err()
	}
	return files
}

func (h *Host) request(dir string, env home.Env) project.Request {
	return project.Request{
		Dir:       dir,
		Env:       env,
		Dirs:      h.options.Dirs,
		Version:   h.options.Version,
		SpecFiles: &h.specFiles,
	}
}

// sharedLoads lets all the views of a folder use one reading of a save.
type sharedLoads struct {
	mu     sync.Mutex
	latest map[string]*sharedLoad // by folder
}

type sharedLoad struct {
	asked       time.Time // it has seen every save before this
	env         home.Env
	marks       fileMarks // from just before it
	result      func() loaded
	suitsAnyEnv func() bool
}

// loadSince returns a view's files as read after changedAt: by another view, if one has got there first.
// The marks are from before that reading. The caller holds v.loading.
func (h *Host) loadSince(changedAt time.Time, v *view) (loaded, fileMarks) {
	dir := v.dir
	load := func() loaded { return h.load(h.ctx, dir, v.env) }
	marks := v.save.mark()
	shared := h.loads.join(changedAt, dir, newSharedLoad(v.env, maps.Clone(marks), load))
	if !maps.Equal(shared.env, v.env) && !shared.suitsAnyEnv() {
		return load(), marks
	}
	maps.Copy(marks, shared.marks)
	return shared.result(), marks
}

func newSharedLoad(env home.Env, marks fileMarks, load func() loaded) *sharedLoad {
	result := sync.OnceValue(load)
	return &sharedLoad{
		asked:       time.Now(),
		env:         env,
		marks:       marks,
		result:      result,
		suitsAnyEnv: sync.OnceValue(func() bool { return result().suitsAnyEnv() }),
	}
}

// join returns the folder's latest load if that was asked for after changedAt, and otherwise puts next in its place.
func (s *sharedLoads) join(changedAt time.Time, dir string, next *sharedLoad) *sharedLoad {
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.latest[dir]; latest != nil && latest.asked.After(changedAt) {
		return latest
	}
	if s.latest == nil {
		s.latest = map[string]*sharedLoad{}
	}
	s.latest[dir] = next
	return next
}

// forget lets go of the loads that are kept.
func (s *sharedLoads) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.latest)
}

// suitsAnyEnv reports whether a caller with other variables would have loaded the same. Loading reads them only to
// fill in a marketplace's address. Broken files are never shared, since the addresses of the last good ones count too.
func (l loaded) suitsAnyEnv() bool {
	if l.err != nil {
		return false
	}
	for _, layer := range l.project.Config.Layers {
		for _, address := range config.Merge([]*config.Layer{layer}).Marketplaces {
			if len(address.Placeholders()) > 0 {
				return false
			}
		}
	}
	return true
}
