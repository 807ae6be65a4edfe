package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"aura/config/fault"
	"aura/resolver"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// Session is one client's connection, or all the stateless requests of one identity.
type Session struct {
	router  *Router
	options SessionOptions
	id      string
	ctx     context.Context
	end     context.CancelFunc
	work    sync.WaitGroup // all its goroutines; see spawn
	dirty   chan struct{}  // holds a value when a lease or the setup has changed, until followChanges takes it

	setup     atomic.Pointer[setup]
	client    atomic.Pointer[client] // nil until its first request
	rootsWait atomic.Pointer[rootsWait]
	listed    atomic.Bool  // it has been given a list
	greeted   atomic.Bool  // its greeting is answered, so it may be sent notifications
	begun     atomic.Int64 // how many requests it has made
	queued    atomic.Int32 // how many requests hold a turn
	openApps  sync.Map     // holds the names of the servers whose apps the client has opened
	followed  sync.Map     // the exchange that follows each task of a server, by followedTask
	tasks     taskTable

	swapping sync.Mutex // held to replace setup

	mu            sync.Mutex // never held while calling out
	out           Stream
	inFlight      map[*exchange]struct{}
	listeners     map[*exchange]*listener
	asked         map[string]*clientRequest // aura's requests to the client, by id
	lastAsked     int
	level         string
	linkedBy      map[string]string        // which server gave a link to a resource that none lists, by URI
	subscriptions map[string]*subscription // by the URI that is served
	changed       chan struct{}            // closed and replaced when a lease or the setup has changed
	lastTurn      map[string]chan struct{} // by server, the done channel of the last turn in its queue
	knownLists    [upstream.Kinds]uint64   // the digest of each list as the client knows it; 0 if it is not watched
}

// Open starts a session, which must be closed. It fails if the scope names something unknown.
func (r *Router) Open(options SessionOptions) (*Session, error) {
	s := &Session{
		router:        r,
		options:       options,
		id:            rand.Text()[:10],
		out:           options.Out,
		dirty:         make(chan struct{}, 1),
		changed:       make(chan struct{}),
		inFlight:      map[*exchange]struct{}{},
		listeners:     map[*exchange]*listener{},
		asked:         map[string]*clientRequest{},
		linkedBy:      map[string]string{},
		lastTurn:      map[string]chan struct{}{},
		subscriptions: map[string]*subscription{},
	}
	first := s.prepare(options.Setting)
	if first.scopeErr != nil && options.Roots == nil { // roots may yet lead to a project that has the toolset
		return nil, first.scopeErr
	}
	s.setup.Store(first)
	s.ctx, s.end = context.WithCancel(context.Background())
	s.spawn(s.followChanges)
	return s, nil
}

// Name returns who is calling, or "" if that is not known yet.
func (s *Session) Name() string {
	if c := s.client.Load(); c != nil {
		return c.name
	}
	return s.options.Name
}

// UserKey returns the key of the token or the person who is calling, or "" for the owner.
func (s *Session) UserKey() string { return s.options.Caller.Key }

// identity is the same for all the stateless requests of one caller, and differs for another of the same name.
func (s *Session) identity() string { return cmp.Or(s.UserKey(), " "+s.options.Name) }

// Plan returns the plan that is being served.
func (s *Session) Plan() *resolver.Plan { return s.setup.Load().Plan }

// Done is closed once the session has begun to close.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Close cancels the requests in flight, gives up the session's servers, and waits for its goroutines.
// It may be called more than once.
func (s *Session) Close() {
	s.mu.Lock()
	s.end()
	inFlight := slices.Collect(maps.Keys(s.inFlight))
	listeners := slices.Collect(maps.Keys(s.listeners))
	s.mu.Unlock()
	for _, e := range listeners {
		e.result(wire.Object{}.WithMeta(e.subscriptionID()))
	}
	for _, e := range inFlight {
		e.cancel(nil)
	}

	s.swapping.Lock()
	for _, b := range s.setup.Load().bindings {
		if b.link != nil {
			b.lease.Release(supervisor.Left)
		}
	}
	s.swapping.Unlock()
	s.work.Wait()
	s.router.results.Forget(s.id)
}

// spawn runs work on a goroutine that Close waits for, so work must return once the session has ended.
// In a session that has ended already it has nothing to wait for, and runs on the caller's goroutine.
func (s *Session) spawn(work func()) {
	s.mu.Lock()
	open := s.ctx.Err() == nil
	if open {
		s.work.Go(work)
	}
	s.mu.Unlock()
	if !open {
		work()
	}
}

// Send sends the client a line that belongs to no request.
func (s *Session) Send(frame wire.Frame) {
	if out := s.stream(); out != nil {
		out.Send(frame)
	}
}

func (s *Session) stream() Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out
}

// signalChange says that a lease or the setup has changed. It never blocks, so the supervisor can call it.
func (s *Session) signalChange() {
	select {
	case s.dirty <- struct{}{}:
	default:
	}
}

// changes returns a channel that is closed after the next signalChange.
func (s *Session) changes() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// followChanges wakes the requests that wait for a server, and tells the client when a list that it has seen changes.
func (s *Session) followChanges() {
	defer fault.Catch(func(error) { go s.Close() }) // Close waits for this goroutine
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.dirty:
		}
		s.mu.Lock()
		close(s.changed)
		s.changed = make(chan struct{})
		watched := s.knownLists != [upstream.Kinds]uint64{}
		s.mu.Unlock()
		if watched {
			s.announceListChanges()
		}
	}
}
