package supervisor

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/config/fault"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

type slotKey struct {
	process string // Spec.Key
	holder  string // empty for a shared server
}

// slot is the place for one process of one definition. It outlives that process's crashes.
type slot struct {
	supervisor *Supervisor
	key        slotKey
	spec       *launch.Spec
	hello      upstream.Hello
	dial       upstream.Dial // nil for the supervisor's own
	cached     *cacheEntry

	// A call reads and writes these without the lock.
	ready       atomic.Pointer[upstream.Conn] // nil unless a call may be dispatched now
	catalogue   atomic.Pointer[upstream.Catalogue]
	standIn     atomic.Pointer[upstream.Catalogue] // see Lease.StandIn
	active      atomic.Bool                        // it has been called since the last sweep
	called      atomic.Bool                        // its present process has been called
	relisted    atomic.Bool                        // Relist has acted since the last call
	firstCaller atomic.Pointer[Lease]              // of a shared server
	mixed       atomic.Bool                        // another client has called that server too

	session    bool // it belongs to one client's session, whose state it may hold
	relistedAt time.Time
	leases     []*Lease
	run        *run          // nil unless it is starting or running
	err        error         // why it has no run
	changed    chan struct{} // closed and replaced at each change
	since      time.Time     // when it was last known to be in use
	retiring   *time.Timer
}

func (s *slot) shared() bool { return s.key.holder == "" }

// current reports whether the slot is still the supervisor's, which a retired one is not.
func (s *slot) current() bool { return s.supervisor.slots[s.key] == s }

// launch starts the slot's process, unless it has one or has failed too recently.
func (s *slot) launch() {
	closing := s.supervisor.ctx.Err() != nil
	if s.run != nil || closing || !s.current() {
		return
	}
	if unused := s.findUnused(); unused != nil {
		s.adopt(unused)
		return
	}
	if health := s.supervisor.failure(s.key.process); health != nil && time.Now().Before(health.retryAt) {
		s.err = health.err
		return
	}
	s.err = nil
	s.since = time.Now()
	s.called.Store(false)
	s.run = startRun(s)
}

// findUnused returns a slot whose process this one can take over: one that `aura up` or a listing started and that
// nobody has called. It stops any such process that does not suit, since this slot's will take its place.
func (s *slot) findUnused() *slot {
	for _, other := range s.supervisor.slots {
		if other.key.process != s.key.process || other.called.Load() {
			continue
		}
		if s.canAdoptStart(other) {
			return other
		}
		conn := other.ready.Load()
		if conn == nil || len(other.leases) > 0 {
			continue
		}
		if s.canAdopt(other, conn) {
			return other
		}
		other.stop(afterCalls)
	}
	return nil
}

// canAdopt reports whether another slot's process is just what this slot's own handshake would have given.
func (s *slot) canAdopt(other *slot, conn *upstream.Conn) bool {
	if !s.offersSame(other) {
		return false
	}
	eras := other.cached.eras
	speaksOneEra := eras.OldOnly || eras.NewOnly
	return speaksOneEra || conn.Modern() == mcp.IsModernProtocol(s.hello.Version)
}

// canAdoptStart reports whether another slot is starting, for no client, the very process that this one would.
func (s *slot) canAdoptStart(other *slot) bool {
	forNoClient := other.key.holder == upHolder || len(other.leases) == 0
	return other.starting() && forNoClient && s.offersSame(other) && other.hello.Version == s.hello.Version
}

// offersSame reports whether two slots give a server the same capabilities, none of which tells it whose it is.
func (s *slot) offersSame(other *slot) bool {
	mayKnowRoots := wire.Members(other.hello.Capabilities).Has("roots")
	return other.cached == s.cached && !mayKnowRoots
}

// adopt moves another slot's process, ready or starting, to this one.
func (s *slot) adopt(other *slot) {
	conn := other.ready.Swap(nil)
	s.run = other.run
	s.run.slot = s
	other.run = nil
	s.err = nil
	s.since = time.Now()
	s.catalogue.Store(other.catalogue.Load())
	if conn != nil {
		s.restoreRequests(conn)
		s.ready.Store(conn)
	}
	s.announce()
	other.announce()
}

// stopMode says what a stop does about the calls in flight.
type stopMode int

const (
	afterCalls stopMode = iota // it waits for their answers
	atOnce
)

// stop ends the slot's process.
func (s *slot) stop(mode stopMode) {
	if s.run == nil {
		return
	}
	s.run.halt(mode)
	s.endRun(upstream.ErrStopped)
}

// endRun lets go of the slot's run, and tells those who wait why.
func (s *slot) endRun(why error) {
	s.run = nil
	s.err = why
	s.ready.Store(nil)
	s.announce()
}

// abort fails the slot's server after a panic in work for it. The state may be wrong, so nothing is waited for.
func (s *slot) abort(err error) {
	s.supervisor.health[s.key.process] = &health{
		spec:     s.spec,
		failures: attempts,
		failed:   true,
		retryAt:  time.Now().Add(failedPause),
		err:      err,
	}
	if s.run != nil {
		s.run.halt(atOnce)
	}
	s.endRun(err)
}

// remove stops and forgets a slot that no plan holds any more.
func (s *slot) remove() {
	s.stop(afterCalls)
	delete(s.supervisor.slots, s.key)
}

// removeAfterGrace removes the slot unless it is taken again soon.
func (s *slot) removeAfterGrace() {
	if s.run == nil {
		s.remove()
		return
	}
	if s.retiring != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(grace, func() {
		s.supervisor.mu.Lock()
		defer s.supervisor.mu.Unlock()
		defer fault.Catch(s.abort)
		if s.retiring == timer && s.current() {
			s.remove()
		}
	})
	s.retiring = timer
}

// stopIfIdle is the slot's part of a sweep.
func (s *slot) stopIfIdle() {
	defer fault.Catch(s.abort)
	now := time.Now()
	s.cached.used = now
	wasCalled := s.active.Swap(false)
	if wasCalled || s.busy() {
		s.since = now
	}
	if !s.supervisor.expired(s.since) || s.needed() {
		return
	}
	if len(s.leases) == 0 {
		s.remove()
	} else {
		s.stop(afterCalls)
	}
}

// announce wakes those who wait on the slot, and tells its clients.
func (s *slot) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
	for _, lease := range s.leases {
		lease.options.Changed()
	}
}

// conn returns the connection once its handshake is over, even while calls wait for it to list again.
func (s *slot) conn() *upstream.Conn {
	if s.relisting() {
		return s.run.conn
	}
	return s.ready.Load()
}

func (s *slot) starting() bool { return s.run != nil && s.conn() == nil }

func (s *slot) relisting() bool { return s.run != nil && s.run.relisting }

// checking reports whether the process runs only to check its cached catalogue. The slot must have a run.
func (s *slot) checking() bool { return s.run.onlyToCheck && !s.called.Load() }

// busy reports whether the process is starting, or owes an answer.
func (s *slot) busy() bool {
	return s.run != nil && (s.ready.Load() == nil || s.run.conn.Busy())
}

// needed reports whether the process must stay however long it is idle.
func (s *slot) needed() bool {
	if len(s.leases) == 0 {
		return false
	}
	mayHoldState := s.session && s.called.Load()
	subscribed := slices.ContainsFunc(s.leases, func(l *Lease) bool { return len(l.uris) > 0 })
	return s.spec.Server.Eager || mayHoldState || subscribed
}
