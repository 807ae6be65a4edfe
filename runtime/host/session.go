package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"aura/config"
	"aura/runtime/caller"
	"aura/runtime/router"
)

// Open starts a session that follows its project's files until it is closed. It fills in the options' Caller, Setting,
// Roots and Refresh, and takes Name and Unattended from who where the options leave them unset.
func (h *Host) Open(ctx context.Context, who caller.Caller, options router.SessionOptions) (*router.Session, error) {
	options.Name = cmp.Or(options.Name, who.Name)
	options.Unattended = options.Unattended || who.Unattended
	options.Caller = who
	v, first := h.openView(ctx, who.Dir, who.Env, who.Person())
	session, err := h.attachSession(v, first, who, options)
	if err != nil {
		h.leave(v, roleClient)
		if first.Problem != nil { // broken files are why a toolset or a server is unknown
			return nil, first.Problem
		}
		return nil, err
	}
	if !h.track(session, v) {
		session.Close()
		h.leave(v, roleClient)
		return nil, errors.New("aura is shutting down")
	}
	if options.Own == nil {
		h.recordLocks(first)
	}
	return session, nil
}

// attachSession opens the session of a view that openView has just returned, and lets the view's reloads begin.
func (h *Host) attachSession(
	v *view,
	first *Snapshot,
	who caller.Caller,
	options router.SessionOptions,
) (*router.Session, error) {
	defer v.loading.Unlock()
	options.Setting = first.setting()
	options.Refresh = func() { h.refresh(v) }
	if who.DirIsGuess && first.Plan.Project == "" {
		options.Roots = func(roots []string) {
			moved := h.move(v, h.pickFolder(who.Dir, roots))
			h.recordLocks(moved)
		}
	}
	session, err := h.router.Open(options)
	if err != nil {
		return nil, err
	}
	v.session = session
	return session, nil
}

// pickFolder chooses among a client's roots the first that is in a project. With none, it chooses a folder that
// {project} can stand for.
func (h *Host) pickFolder(start string, roots []string) string {
	fallback := ""
	for _, dir := range append([]string{start}, roots...) {
		found := config.Load(dir, h.options.Dirs)
		if found.Project != "" {
			return dir
		}
		if fallback == "" && found.Folder != "" {
			fallback = dir
		}
	}
	return cmp.Or(fallback, start)
}

// track lists a session among the host's until it ends. It reports false if the host is closing.
func (h *Host) track(session *router.Session, v *view) bool {
	defer h.announce()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return false
	}
	h.sessions[session] = v
	h.work.Go(func() { h.untrackAtEnd(session, v) })
	return true
}

func (h *Host) untrackAtEnd(session *router.Session, v *view) {
	select {
	case <-session.Done():
	case <-h.ctx.Done():
		session.Close()
	}
	h.leave(v, roleClient)
	h.mu.Lock()
	delete(h.sessions, session)
	h.mu.Unlock()
	h.announce()
}

// connected lists a project's clients by name.
func (h *Host) connected(project string) []Connected {
	h.mu.Lock()
	defer h.mu.Unlock()
	var clients []Connected
	for session, v := range h.sessions {
		if v.current.Plan.Project == project {
			clients = append(
				clients,
				Connected{Name: session.Name(), Variables: v.current.Origins, Key: session.UserKey()},
			)
		}
	}
	slices.SortFunc(clients, func(a, b Connected) int { return strings.Compare(a.Name, b.Name) })
	return clients
}
