package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// ErrReleased says that a lease was given up while it was waited on.
var ErrReleased = errors.New("its definition changed")

// LeaseOptions say who a lease is for.
type LeaseOptions struct {
	// Holder says who has a process to themselves, where the server is not shared: a session, or an identity.
	Holder string
	// Session says that the process ends when the client leaves, and never for being idle.
	Session bool
	Hello   upstream.Hello
	// Peer gets what the server sends while the client has no call in flight.
	Peer Peer
	// Changed is told when the lease's state or catalogue may have changed. It must not block or call back.
	Changed func()
	// Dial, if set, reaches a server that only this client knows of.
	Dial upstream.Dial
}

// Peer gets what a server sends unasked. A call's listener that is a Peer gets what comes during that call.
type Peer interface {
	Lease() *Lease
	Notified(*wire.Message)
	Asked(*upstream.Question)
}

// Lease is one client's hold on one server.
type Lease struct {
	supervisor *Supervisor
	slot       *slot
	options    LeaseOptions
	queue      *upstream.Queue

	// These are guarded by the supervisor's lock.
	released bool
	uris     map[string]bool // the resources that its client has subscribed to
	level    string          // of the log messages that its client wants
}

// Shared reports whether one process of the server serves all clients.
func Shared(spec *launch.Spec) bool { return spec.Server.Shared != nil && *spec.Server.Shared }

// Acquire gives a client a hold on a server. It starts only one that is eager, or whose kept catalogue is due a check.
func (s *Supervisor) Acquire(spec *launch.Spec, options LeaseOptions) *Lease {
	key := slotKey{process: spec.Key, holder: options.Holder}
	hello := options.Hello
	if Shared(spec) { // it is told of no one client's capabilities, and aura answers for its roots
		key.holder = ""
		hello = upstream.Hello{Version: hello.Version, Capabilities: jsontext.Value(`{"roots":{}}`)}
	}
	cached := s.cacheEntryOf(spec, hello)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots[key] == nil {
		s.slots[key] = &slot{
			supervisor: s,
			key:        key,
			spec:       spec,
			hello:      hello,
			dial:       options.Dial,
			cached:     cached,
			session:    options.Session && key.holder != "",
			since:      time.Now(),
			changed:    make(chan struct{}),
		}
		s.slots[key].catalogue.Store(cached.catalogue)
	}
	slot := s.slots[key]
	lease := &Lease{supervisor: s, slot: slot, options: options, queue: s.queueOf(spec)}
	slot.leases = append(slot.leases, lease)
	slot.retiring = nil
	switch {
	case spec.Server.Eager:
		slot.launch()
	case slot.dueCheck():
		slot.launchToCheck()
	}
	return lease
}

// dueCheck reports whether the slot's catalogue is a cached one that may be out of date.
// That of a locked package cannot be.
func (s *slot) dueCheck() bool {
	server := s.spec.Server
	lockedPackage := server.Package != nil && !server.Unpinned
	if lockedPackage || s.supervisor.checked[s.spec.CatalogueKey] {
		return false
	}
	return s.run == nil && s.catalogue.Load() != nil
}

// launchToCheck starts a process that stops again once it has listed. One that a shell has warmed stays.
func (s *slot) launchToCheck() {
	s.supervisor.checked[s.spec.CatalogueKey] = true
	_, warmed := s.supervisor.spares[s.spec.Key]
	wanted := s.findUnused() != nil // by `aura up`, or by a caller who will come back
	s.launch()
	if s.run != nil && !warmed && !wanted {
		s.run.onlyToCheck = true
	}
}

// Catalogue returns what the server lists, or last did; nil if that is not known.
func (l *Lease) Catalogue() *upstream.Catalogue { return l.slot.catalogue.Load() }

// Ready returns the connection if a call may be dispatched on it now, with its catalogue fresh; otherwise nil.
func (l *Lease) Ready() *upstream.Conn {
	conn := l.slot.ready.Load()
	if conn == nil || conn.Err() != nil {
		return nil
	}
	l.slot.active.Store(true)
	return conn
}

// Use says that a call is about to be dispatched, so that the process may now hold the client's state.
func (l *Lease) Use() {
	s := l.slot
	s.called.Store(true)
	s.relisted.Store(false)
	if !s.shared() || s.mixed.Load() {
		return
	}
	s.firstCaller.CompareAndSwap(nil, l)
	if s.firstCaller.Load() != l {
		s.mixed.Store(true)
	}
}

// Mixed reports whether the server is shared and more than one client has called it.
func (l *Lease) Mixed() bool { return l.slot.mixed.Load() }

// Launch starts the server, and does not wait.
func (l *Lease) Launch() {
	l.supervisor.mu.Lock()
	defer l.supervisor.mu.Unlock()
	if !l.released {
		l.slot.launch()
	}
}

// Start starts the server if need be, and waits until it is ready or has failed.
func (l *Lease) Start(ctx context.Context) (*upstream.Conn, error) {
	var (
		conn    *upstream.Conn
		changed <-chan struct{}
		err     error
	)
	// Under one lock, so that a process which is ready is not stopped between the two steps.
	l.supervisor.locked(func() {
		if !l.released {
			l.slot.launch()
		}
		conn, changed, err = l.outcome()
	})
	for conn == nil && err == nil {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		l.supervisor.locked(func() { conn, changed, err = l.outcome() })
	}
	return conn, err
}

// outcome returns the ready connection, or why there will be none, or else a channel to wait on before asking again.
// The caller holds the lock.
func (l *Lease) outcome() (*upstream.Conn, <-chan struct{}, error) {
	s := l.slot
	switch {
	case l.released:
		return nil, nil, ErrReleased
	case s.run == nil && s.err != nil:
		return nil, nil, s.err
	case s.run == nil:
		return nil, nil, upstream.ErrStopped
	}
	s.run.onlyToCheck = false // somebody needs it now
	return l.Ready(), s.changed, nil
}

// State returns how the lease's process stands, and why if it has failed.
func (l *Lease) State() (State, error) {
	l.supervisor.mu.Lock()
	defer l.supervisor.mu.Unlock()
	return l.slot.state()
}

// Reason is why a lease is released.
type Reason int

// The reasons.
const (
	Left     Reason = iota // the client has gone
	Removed                // the server has gone from its plan
	Replaced               // another definition has taken its name
)

// Release gives the lease up, and reports whether its server was starting or running.
func (l *Lease) Release(why Reason) (running bool) {
	l.supervisor.mu.Lock()
	defer l.supervisor.mu.Unlock()
	if l.released {
		return false
	}
	l.released = true
	s := l.slot
	running = s.run != nil && !s.checking()
	s.leases = slices.DeleteFunc(s.leases, func(other *Lease) bool { return other == l })
	for uri := range l.uris {
		s.unsubscribe(uri)
	}
	if len(s.leases) == 0 {
		s.abandon(why)
	}
	s.announce()
	return running
}

// abandon deals with a slot that no client holds. A process that belongs to no session stays until it is idle.
func (s *slot) abandon(why Reason) {
	switch {
	case why == Removed:
		s.removeAfterGrace()
	case why == Replaced, s.run == nil:
		s.remove()
	case s.session && s.checking(): // let the check finish
		s.session = false
	case s.session:
		s.stop(atOnce)
		s.remove()
	}
}
