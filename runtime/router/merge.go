package router

import (
	"slices"

	"aura/runtime/gate"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
)

// oneShotRequests is how many requests a command makes for a single call: a greeting, a description and the call.
const oneShotRequests = 3

// screening is the gate's ruling on the tools in one version of a server's lists.
type screening struct {
	lists *upstream.Catalogue
	tools []*gate.Tool
}

// current returns the merged lists, merged afresh if a server has listed anew.
func (u *setup) current() *catalogue.Merged {
	if merged := u.merged.Load(); u.upToDate(merged) {
		return merged
	}
	u.merging.Lock()
	defer u.merging.Unlock()
	merged := u.merged.Load()
	if !u.upToDate(merged) {
		merged = u.merge(everyServer)
		u.merged.Store(merged)
	}
	return merged
}

func everyServer(*binding) bool { return true }

func (u *setup) upToDate(merged *catalogue.Merged) bool {
	if merged == nil {
		return false
	}
	for i, b := range u.bindings {
		if lists := b.lists(); lists != nil && lists != merged.Section(i).Lists {
			return false
		}
	}
	return true
}

// mergedFor returns merged lists that hold the target if any server lists it. A command that makes one call and
// leaves is spared the merging of servers that cannot have it. So is a run of tests, which starts its servers one
// by one, and would merge them all after each.
func (u *setup) mergedFor(t target) *catalogue.Merged {
	s := u.session
	oneShot := s.options.Sessionless && s.begun.Load() <= oneShotRequests
	replays := s.options.MayDecide
	if !oneShot && !replays || u.merged.Load() != nil || catalogue.HasURI(t.kind) {
		return u.current()
	}
	u.merging.Lock()
	defer u.merging.Unlock()
	return u.merge(t.couldBeOn)
}

// merge joins the lists of the wanted servers. The caller holds u.merging.
func (u *setup) merge(wanted func(*binding) bool) *catalogue.Merged {
	sources := make([]catalogue.Source, len(u.bindings))
	for i, b := range u.bindings {
		if !wanted(b) {
			continue
		}
		lists := b.lists()
		sources[i] = catalogue.Source{
			Server: b.server,
			Lists:  lists,
			Cut:    b.maxResult > 0,
			Screen: func(offers []gate.Offer) []*gate.Tool { return u.screen(b, lists, offers) },
		}
	}
	return u.session.router.catalogues.Merge(sources, u.filter)
}

// screen has the gate rule on a server's tools, unless it has done so for the same lists under the same names.
func (u *setup) screen(b *binding, lists *upstream.Catalogue, offers []gate.Offer) []*gate.Tool {
	sameName := func(tool *gate.Tool, offer gate.Offer) bool { return tool.Served == offer.Served }
	if b.screened.lists == lists && slices.EqualFunc(b.screened.tools, offers, sameName) {
		return b.screened.tools
	}
	if own := u.session.options.Own; own != nil {
		for i := range offers {
			offers[i].Relays = slices.Contains(own.Relays, offers[i].Name)
		}
	}
	spec := b.spec
	if b.lease.Catalogue() != lists {
		spec = withoutPins(spec)
	}
	b.screened = screening{lists, u.checkpoint.Screen(spec, offers)}
	return b.screened.tools
}

// withoutPins is for screening what an earlier definition may have listed, which must not become this one's pins.
func withoutPins(spec *launch.Spec) *launch.Spec {
	server := *spec.Server
	server.Pin = new(false)
	unpinned := *spec
	unpinned.Server = &server
	return &unpinned
}
