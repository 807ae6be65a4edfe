package router

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/router/catalogue"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// watch has the client told when a list differs from this one, unless that list is watched already.
func (s *Session) watch(merged *catalogue.Merged, kind upstream.Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.knownLists[kind] == 0 {
		s.knownLists[kind] = merged.Digest(kind)
	}
}

// announceListChanges tells the client which of the lists that it watches have changed.
func (s *Session) announceListChanges() {
	merged := s.setup.Load().current()
	var changed []upstream.Listing
	s.mu.Lock()
	for kind := range upstream.Kinds {
		if known := s.knownLists[kind]; known != 0 && known != merged.Digest(kind) {
			s.knownLists[kind] = merged.Digest(kind)
			changed = append(changed, kind.Listing())
		}
	}
	s.mu.Unlock()
	// Resources and their templates share one notification.
	changed = slices.CompactFunc(changed, func(a, b upstream.Listing) bool { return a.Changed == b.Changed })
	for _, listing := range changed {
		s.publish(listing.Changed, nil, func(l *listener) bool { return l.filter.Has(listing.Filter) })
	}
}

// publish sends a notification that belongs to no request: as it is in the older era, and in the stateless
// one to each listener that wants it.
func (s *Session) publish(method string, params wire.Object, wanted func(*listener) bool) {
	s.mu.Lock()
	out, listeners := s.out, maps.Clone(s.listeners)
	s.mu.Unlock()
	if out != nil && !s.client.Load().modern {
		var value jsontext.Value
		if params != nil {
			value = params.Value()
		}
		out.Send(wire.Request(nil, method, value))
	}
	for e, listener := range listeners {
		<-listener.acknowledged
		if out, _ := e.stream(); out != nil && wanted(listener) {
			meta := append(params.Object("_meta"), e.subscriptionID()...)
			out.Send(wire.Request(nil, method, params.WithMeta(meta).Value()))
		}
	}
}

// Lease implements [supervisor.Peer].
func (l *link) Lease() *supervisor.Lease { return l.lease }

// Lease implements [supervisor.Peer].
func (e *exchange) Lease() *supervisor.Lease { return e.to.binding.lease }

// Notified implements [supervisor.Peer], for what a server sends outside any call.
func (l *link) Notified(m *wire.Message) {
	s := l.session
	if m.Method == wire.ResourceUpdated {
		s.relayUpdate(l, m)
		return
	}
	connected := !s.client.Load().modern && !s.options.Sessionless
	if connected && l.inScope() {
		relay(s.stream(), m, s.logLevel())
	}
}

func (l *link) inScope() bool {
	u := l.session.setup.Load()
	b := u.binding(l.name)
	return b != nil && u.shows(b)
}

// Notified implements [supervisor.Peer], for what a server sends during a call.
func (e *exchange) Notified(m *wire.Message) {
	out, _ := e.stream()
	switch {
	case !e.modern:
		relay(out, m, e.session.logLevel())
	case m.Method != wire.Log || e.level != "": // a stateless request gets no logs unless it asks
		relay(out, m, e.level)
	}
}

// relay passes on a server's notification, unless it is a log below the level.
func relay(out Stream, m *wire.Message, level string) {
	if m.Method == wire.TaskStatus || m.Method == wire.TaskChanged {
		return // the client does not know a server's tasks, and is told of its own
	}
	if m.Method != wire.Log || wire.Severity(m.Body.Text("level")) >= wire.Severity(level) {
		sendUnlessCongested(out, wire.Frame{m.Data})
	}
}

func (s *Session) logLevel() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.level
}

// setLevel serves logging/setLevel.
func (e *exchange) setLevel(m *wire.Message) {
	s, level := e.session, m.Body.Text("level")
	if wire.Severity(level) == 0 {
		e.refuse(wire.Errorf(invalidParams, "%.40q is not a log level", level))
		return
	}
	s.mu.Lock()
	s.level = level
	s.mu.Unlock()
	for _, b := range s.setup.Load().bindings {
		if b.link != nil {
			b.lease.SetLevel(level)
		}
	}
	e.result(nil)
}
