package host

import (
	"time"

	"aura/config/fault"
	"aura/runtime/router"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
)

// filesChanged reloads a view at its watcher's word.
func (h *Host) filesChanged(v *view) {
	defer fault.Catch(nil)
	v.loading.Lock()
	defer v.loading.Unlock()
	h.reload(v, v.files.LastChange())
}

// refresh reloads a view if a file has changed that the system does not watch, so that no request gets ahead of
// a new deny.
func (h *Host) refresh(v *view) {
	if !v.files.Polling() {
		return
	}
	v.loading.Lock()
	defer v.loading.Unlock()
	if v.files.Missed() {
		h.reload(v, time.Now())
	}
}

// move points a view at another folder, and returns what it then holds.
func (h *Host) move(v *view, dir string) *Snapshot {
	v.loading.Lock()
	defer v.loading.Unlock()
	v.dir = dir
	v.save = partialSave{}
	h.reload(v, time.Now())
	return h.snapshotOf(v)
}

// reloadAll reloads every view, for a change that no file shows.
func (h *Host) reloadAll() {
	h.reloadEach(h.findViews(func(*view) bool { return true }))
}

// reloadEach reloads views without waiting for their watchers. A panic ends only the reload that met it.
func (h *Host) reloadEach(views []*view) {
	now := time.Now()
	for _, v := range views {
		func() {
			defer fault.Catch(nil)
			v.loading.Lock()
			defer v.loading.Unlock()
			h.reload(v, now)
		}()
	}
}

// reload brings a view, its session and its processes up to date with all that was saved before changedAt.
// The caller holds v.loading.
func (h *Host) reload(v *view, changedAt time.Time) {
	before, open := h.beginReload(v)
	if !open {
		return
	}
	defer h.reloads.Done()
	if v.retry != nil {
		v.retry.Stop()
	}

	// Load the files, once for all the views of the folder. Never go back to before what the view holds.
	if changedAt.Before(before.read) {
		changedAt = before.read
	}
	files, marks := h.loadSince(changedAt, v)

	// Prepare: fill the plan in for this caller.
	after := h.prepare(h.ctx, files, v.env, v.person)
	v.watch(after)
	if wait := v.save.delay(marks, after); wait > 0 {
		v.retry = time.AfterFunc(wait, func() { h.reloadEach([]*view{v}) })
		return
	}

	// Swap: from here on, requests see the new plan.
	defer h.announce()
	unusedKeys := h.swap(v, after)
	var replaced router.Replaced
	if v.session != nil {
		replaced = v.session.Reload(after.setting())
	}

	// Retire: first what the session held, then what no client holds.
	replaced.Retire()
	if v.keepUp != nil {
		h.startChanged(before, after, v.keepUp)
	}
	h.retire(unusedKeys, after)

	if after.Problem != nil && before.Problem == nil {
		h.log.Warn("the config is broken", "project", after.Plan.Project, "error", h.masker.Error(after.Problem))
	}
}

// beginReload counts a reload in h.reloads, unless the view has been dropped or the host is closing.
func (h *Host) beginReload(v *view) (current *Snapshot, open bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.views[v] || h.ctx.Err() != nil {
		return nil, false
	}
	h.reloads.Add(1)
	return v.current, true
}

// swap makes a snapshot the view's current one. It returns the keys of the specs that no view holds any more.
func (h *Host) swap(v *view, next *Snapshot) (unusedKeys map[string]bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	unusedKeys = map[string]bool{}
	for _, spec := range v.current.Specs() {
		if !next.holds(spec) {
			unusedKeys[spec.Key] = true
		}
	}
	v.current = next
	for other := range h.views {
		if len(unusedKeys) == 0 {
			break
		}
		for _, spec := range other.current.Specs() {
			delete(unusedKeys, spec.Key)
		}
	}
	return unusedKeys
}

// startChanged starts those of the wanted servers that a reload has added or changed.
func (h *Host) startChanged(before, after *Snapshot, wanted func(*launch.Spec) bool) {
	for _, spec := range after.Specs() {
		if before.holds(spec) || !wanted(spec) {
			continue
		}
		// The old process goes first, since it may hold a port or a lock.
		if old, _ := before.Spec(spec.Server); old != nil {
			h.supervisor.Retire(supervisor.Replaced, func(running *launch.Spec) bool { return running.Key == old.Key })
		}
		h.work.Go(func() { _, _ = h.supervisor.Up(h.ctx, spec) }) // a failure is in the status
	}
}

// retire ends the processes that have one of the unused keys and that no client holds.
func (h *Host) retire(unusedKeys map[string]bool, after *Snapshot) {
	h.supervisor.Keep(after.Specs())
	if len(unusedKeys) == 0 {
		return
	}
	h.supervisor.Retire(supervisor.Replaced, func(spec *launch.Spec) bool {
		successor, _ := after.Spec(spec.Server)
		return unusedKeys[spec.Key] && successor != nil
	})
	h.supervisor.Retire(supervisor.Removed, func(spec *launch.Spec) bool { return unusedKeys[spec.Key] })
}
