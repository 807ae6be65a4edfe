package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/runtime/router"
	"aura/runtime/server/launch"
)

// A view follows one folder's files for one caller. It outlives the caller, so that edits still reach the processes
// that the caller left running.
type view struct {
	env    home.Env
	person string // the key of its caller, if that is a person who has signed in
	files  *watch.Set

	loading sync.Mutex // held for the whole of a reload, so that the last one wins; guards the fields below
	dir     string
	session *router.Session         // nil unless a client is connected
	keepUp  func(*launch.Spec) bool // picks the servers that `aura up` keeps running; nil for any other caller
	save    partialSave
	retry   *time.Timer // of a reload that a partial save has put off

	// These are guarded by Host.mu.
	current *Snapshot
	left    time.Time // when its caller went; zero while it is there
	role    string    // what kind of caller that was
}

// The roles of views whose callers have left.
const (
	roleClient = "client"
	roleWarm   = "warm"
	roleUp     = "up"
)

// openView starts to follow a folder. It returns with v.loading held, so that no reload comes before the caller has
// said what the view serves.
func (h *Host) openView(ctx context.Context, dir string, env home.Env, person string) (v *view, first *Snapshot) {
	v = &view{dir: dir, env: env, person: person}
	v.files = h.watcher.NewSet(func() { h.filesChanged(v) })
	first = h.prepare(ctx, h.load(ctx, dir, env), env, person)

	v.loading.Lock()
	v.watch(first)
	v.save.delay(nil, first)

	h.mu.Lock()
	defer h.mu.Unlock()
	v.current = first
	h.views[v] = true
	return v, first
}

// watch has the view follow the files of a snapshot that nobody else has seen yet.
func (v *view) watch(s *Snapshot) {
	patterns := append(v.save.patterns(), s.watch...)
	if err := v.files.Watch(patterns, s.read); err != nil {
		s.Notices = append(s.Notices, err.Error())
	}
}

// snapshotOf returns what a view holds.
func (h *Host) snapshotOf(v *view) *Snapshot {
	h.mu.Lock()
	defer h.mu.Unlock()
	return v.current
}

// leave records that a view's caller has gone. The view takes the place of any with the same role and servers,
// so that callers who come and go leave one behind, not one each.
func (h *Host) leave(v *view, role string) {
	v.loading.Lock()
	v.session = nil
	v.loading.Unlock()

	mine := h.snapshotOf(v)
	h.dropViews(func(other *view) bool { return other.role == role && other.current.sameServers(mine) })

	h.mu.Lock()
	defer h.mu.Unlock()
	v.left = time.Now()
	v.role = role
}

// dropViews ends the views that match and whose callers have left. match runs under Host.mu.
func (h *Host) dropViews(match func(*view) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for v := range h.views {
		if !v.left.IsZero() && match(v) {
			delete(h.views, v)
			v.files.Close()
		}
	}
}

// findViews returns the views that match. match runs under Host.mu.
func (h *Host) findViews(match func(*view) bool) []*view {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []*view
	for v := range h.views {
		if match(v) {
			found = append(found, v)
		}
	}
	return found
}

// expireViews stops watching the files of callers that left long ago, once nothing of theirs runs.
func (h *Host) expireViews(idle time.Duration) {
	ticker := time.NewTicker(idle / 4)
	defer ticker.Stop()
	for {
		select {
		case <-h.ctx.Done():
			return
		case now := <-ticker.C:
			h.dropUnusedViews(now.Add(-idle))
			h.loads.forget()
		}
	}
}

func (h *Host) dropUnusedViews(leftBefore time.Time) {
	activeKeys := map[string]bool{}
	for _, p := range h.supervisor.Status() {
		if p.State.Active() {
			activeKeys[p.Spec.Key] = true
		}
	}
	active := func(spec *launch.Spec) bool { return activeKeys[spec.Key] }
	h.dropViews(func(v *view) bool {
		return v.left.Before(leftBefore) && !slices.ContainsFunc(v.current.Specs(), active)
	})
}
