package router

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/router/catalogue"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// target is what a request names: a tool or prompt by its served name, or a resource or template by its URI.
type target struct {
	kind upstream.Kind
	name string
}

// couldBeOn reports whether a server could have the target.
func (t target) couldBeOn(b *binding) bool {
	if !catalogue.HasURI(t.kind) {
		return catalogue.CouldOwn(b.server, t.name)
	}
	server, _, aliased := catalogue.Unalias(t.name)
	return !aliased || server == b.server.Name
}

// destination is where a request goes: an item, and the server that has it.
type destination struct {
	*catalogue.Item

	binding *binding
	lists   *upstream.Catalogue // the server's, when the item was found
}

// ready returns the connection to the server, if it runs and has not listed anew since the item was found; or nil.
func (d *destination) ready() *upstream.Conn {
	lease := d.binding.lease
	if conn := lease.Ready(); conn != nil && lease.Catalogue() == d.lists {
		return conn
	}
	return nil
}

// unchangedIn reports whether the gate's ruling on the item holds for newer lists. It rules only on tools.
func (d *destination) unchangedIn(lists *upstream.Catalogue) bool {
	if d.Tool == nil {
		return true
	}
	same := func(definition jsontext.Value) bool { return bytes.Equal(definition, d.Definition) }
	return slices.ContainsFunc(lists.Lists[d.Kind].Items, same)
}

// lookup returns the target's destination in lists that u has merged, or nil if it is unknown or out of scope.
func (u *setup) lookup(merged *catalogue.Merged, t target) *destination {
	var to *destination
	if catalogue.HasURI(t.kind) {
		to = u.resource(merged, t.name)
	} else if it := merged.Find(t.kind, t.name); it != nil {
		to = u.destinationOf(merged, it)
	} else if t.kind == upstream.Tools {
		to = u.appTool(t)
	}
	if to == nil || !to.InScope {
		return nil
	}
	return to
}

func (u *setup) destinationOf(merged *catalogue.Merged, it *catalogue.Item) *destination {
	return &destination{Item: it, binding: u.bindings[it.Source], lists: merged.Section(it.Source).Lists}
}

// findReady returns the target's destination if a request can be sent there at once, and otherwise nil.
func (s *Session) findReady(t target) *destination {
	u := s.setup.Load()
	merged := u.merged.Load()
	if merged == nil || !s.rootsKnown() || s.hasQueue(t) {
		return nil
	}
	if to := u.lookup(merged, t); to != nil && to.ready() != nil {
		return to
	}
	return nil
}

// awaitDestination finds the target and starts its server. While the target is unknown, it waits for the servers
// that could have it, and for no others. The error is a *wire.Error, or for a tool call perhaps a *gate.Refusal.
// m is read only for a tool call.
func (e *exchange) awaitDestination(m *wire.Message, t target, place *turn) (*destination, error) {
	s := e.session
	s.awaitRoots(e.ctx)
	var launched *setup // the setup whose candidates have been started
	for e.ctx.Err() == nil {
		changed := s.changes()
		u := s.setup.Load()
		if u.scopeErr != nil {
			return nil, wire.Errorf(invalidParams, "%v", u.scopeErr)
		}

		if to := u.lookup(u.mergedFor(t), t); to != nil {
			usable, err := e.startServer(m, t, to)
			if err != nil {
				return nil, err
			}
			if usable {
				return to, nil
			}
			continue
		}

		candidates := u.candidates(t)
		if u != launched {
			launchCandidates(t, candidates)
			launched = u
		}
		listing := slices.DeleteFunc(slices.Clone(candidates), func(b *binding) bool { return !b.aboutToList() })
		if len(listing) > 0 {
			// A server with no prefix could have any name, so waiting for it must not hold up another's queue.
			if !slices.ContainsFunc(listing, (*binding).prefixed) {
				place.end()
			}
			select {
			case <-changed:
			case <-e.ctx.Done():
			}
			continue
		}

		// Another client may launch a held server at any moment, and a server may list. So look again, in that order.
		b, held := firstHeld(candidates)
		justLaunched := slices.ContainsFunc(candidates, (*binding).aboutToList)
		justListed := u.lookup(u.mergedFor(t), t) != nil
		if justLaunched || justListed || u != s.setup.Load() {
			continue
		}
		if held == nil || e.method != wire.CallTool {
			return nil, u.missing(t, e.modern)
		}
		if err := e.confirmCommits(m, t, b, held); err != nil {
			return nil, err
		}
		launched = nil
	}
	return nil, wire.Errorf(internalError, "the client cancelled it")
}

// startServer waits until the destination's server runs. It reports false if the target must be looked up again,
// because the server has been replaced, has listed anew, or has only now been allowed to start.
func (e *exchange) startServer(m *wire.Message, t target, to *destination) (usable bool, err error) {
	if to.Tool != nil && to.Tool.Hidden {
		return true, nil // the gate will refuse it, so nothing need start
	}
	b := to.binding
	_, err = b.lease.Start(e.ctx)
	held, isHeld := errors.AsType[*supervisor.Held](err)
	switch {
	case isHeld && (e.method == Describe || e.method == Decide):
		return true, nil
	case isHeld:
		return false, e.confirmCommits(m, t, b, held)
	case errors.Is(err, supervisor.ErrReleased):
		return false, nil
	case err != nil:
		return false, e.session.failure(b.server.Name, err)
	}
	return b.lease.Catalogue() == to.lists, nil
}

// candidates returns the servers in scope that can start and could have the target.
func (u *setup) candidates(t target) []*binding {
	var candidates []*binding
	for _, b := range u.bindings {
		if b.link != nil && t.couldBeOn(b) && u.inScope(b) {
			candidates = append(candidates, b)
		}
	}
	return candidates
}

// launchCandidates starts those whose lists are unknown, and the one whose prefix the name has, since what that
// listed when it last ran may be out of date.
func launchCandidates(t target, candidates []*binding) {
	for _, b := range candidates {
		named := b.prefixed() && !catalogue.HasURI(t.kind)
		if named || b.lease.Catalogue() == nil {
			b.lease.Launch()
		}
	}
}

// missing says why a target cannot be found.
func (u *setup) missing(t target, modern bool) *wire.Error {
	if catalogue.HasURI(t.kind) {
		return resourceNotFound(t.name, modern)
	}
	if err := u.ambiguousAppTool(t.name); t.kind == upstream.Tools && err != nil {
		return err
	}
	var known []string
	for _, it := range u.current().Items(t.kind) {
		if it.Listed() {
			known = append(known, it.Served)
		}
	}
	what := strings.TrimSuffix(t.kind.Listing().Member, "s")
	lines := []string{catalogue.Unknown(what, t.name, known).Error()}
	for _, b := range u.bindings {
		err := b.problem()
		if err == nil || !t.couldBeOn(b) || !u.shows(b) {
			continue
		}
		failure := u.session.failure(b.server.Name, err)
		if b.prefixed() {
			return failure // the name is plainly this server's
		}
		lines = append(lines, failure.Message)
	}
	if u.Problem != nil {
		lines = append(lines, u.Problem.Error())
	}
	return wire.Errorf(invalidParams, "%s", strings.Join(lines, "\n"))
}
