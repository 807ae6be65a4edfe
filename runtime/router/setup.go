package router

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"aura/config"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/router/catalogue"
	"aura/runtime/secret/token"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// setup is a setting made ready to serve. A reload replaces it whole.
type setup struct {
	Setting

	session    *Session
	client     *client // nil until its first request
	checkpoint *gate.Checkpoint
	filter     catalogue.Filter
	hold       catalogue.Hold
	scopeErr   error              // the scope names a toolset that the plan lacks
	servers    []*resolver.Server // sorted by name
	bindings   []*binding         // one for each of servers

	merging sync.Mutex // held to merge the servers' lists
	merged  atomic.Pointer[catalogue.Merged]
}

// Reload prepares another setting and swaps it in. Servers whose definition is the same are not touched.
// The caller must retire what it returns.
func (s *Session) Reload(setting Setting) Replaced {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	if s.ctx.Err() != nil {
		return Replaced{}
	}
	return s.swap(s.prepare(setting))
}

// prepare builds a setup aside. It starts nothing, and changes nothing in the session.
func (s *Session) prepare(setting Setting) *setup {
	if setting.Plan == nil {
		setting.Plan = &resolver.Plan{}
	}
	plan := setting.Plan
	u := &setup{
		Setting:    setting,
		session:    s,
		checkpoint: s.router.options.Gate.Checkpoint(plan, setting.Env).As(s.options.Caller),
	}
	toolsets := plan.Toolsets
	hold := catalogue.NewHold(s.options.Caller, plan)
	if hold.Narrows() {
		u.Notices = []string{} // they may be about any server
	}
	if own := s.options.Own; own != nil {
		u.bindings = []*binding{s.bindOwn(plan)}
		toolsets = own.Toolsets
		hold = catalogue.Hold{} // each operation keeps to it
	} else {
		for _, server := range plan.Servers {
			if hold.Reaches(server) {
				u.bindings = append(u.bindings, bind(server, setting.Launches[server.Name]))
			}
		}
	}
	operated := catalogue.Granted(s.options.Caller, token.Operate, plan)
	for _, b := range u.bindings {
		b.checkpoint = u.checkpoint
		b.hidesLog = s.options.Caller.Confined && !operated.HoldsAll(b.server)
		b.maxResult = u.maxResult(b.server)
		u.servers = append(u.servers, b.server)
	}
	u.filter, u.scopeErr = catalogue.NewFilter(s.options.Scope, hold, toolsets, u.servers)
	u.hold = hold
	u.filter.ReadsResults = u.cutsResults()
	return u
}

func bind(server *resolver.Server, start Launch) *binding {
	switch server.Standing {
	case resolver.Ready:
		return &binding{server: server, spec: start.Spec, err: start.Err}
	case resolver.Disabled:
		return &binding{server: server, err: fmt.Errorf("it is disabled; run `aura mcp enable %s`", server.Name)}
	default:
		return &binding{server: server, err: errors.New(server.Problem)}
	}
}

// bindOwn returns the binding of the caller's [Own] server, which no other session shares.
func (s *Session) bindOwn(plan *resolver.Plan) *binding {
	server := &resolver.Server{
		Name:     "aura",
		Builtin:  "aura",
		Standing: resolver.Ready,
		Server:   config.Server{Prefix: new(false)},
	}
	key := "aura " + s.id
	return &binding{
		server: server,
		spec:   &launch.Spec{Server: server, Project: plan.Folder, Key: key, CatalogueKey: key},
	}
}

// swap takes hold of next's servers, and puts it in place. The caller holds s.swapping.
func (s *Session) swap(next *setup) Replaced {
	last := s.setup.Load()
	next.client = s.client.Load()
	if last.client == next.client && s.takesListChanges() {
		for kind := range upstream.Kinds {
			s.watch(last.current(), kind)
		}
	}
	if next.client != nil {
		for _, b := range next.bindings {
			if b.err == nil {
				s.connect(b, next.client, last)
			}
		}
	}
	s.setup.Store(next)
	s.resubscribe(next)
	s.signalChange()
	return Replaced{last, next}
}

// takesListChanges reports whether the client is told of a reload even if it has not asked for any list.
func (s *Session) takesListChanges() bool {
	c := s.client.Load()
	if c == nil || c.modern || s.options.Sessionless {
		return false
	}
	return s.greeted.Load() && s.rootsKnown()
}

// connect gives a binding its link: the last setup's if the same process would serve, and otherwise a new one.
func (s *Session) connect(b *binding, c *client, last *setup) {
	old := last.binding(b.server.Name)
	if old == nil || old.link == nil {
		s.acquire(b, c, nil)
		return
	}
	sameProcess := old.spec.Key == b.spec.Key && supervisor.Shared(old.spec) == supervisor.Shared(b.spec)
	if !sameProcess || last.client != c {
		s.acquire(b, c, old.lists())
		return
	}
	b.link = old.link
	if b.server.Eager && !old.server.Eager {
		b.lease.Launch()
	}
}

// acquire gives a binding a new link, with a lease from the supervisor.
func (s *Session) acquire(b *binding, c *client, earlier *upstream.Catalogue) {
	b.link = &link{session: s, earlier: earlier, name: b.server.Name, project: b.spec.Project}
	holder := supervisor.LeaseOptions{
		Holder:  "session " + s.id + c.hello.Version,
		Session: true,
		Hello:   c.hello,
		Peer:    b.link,
		Changed: s.signalChange,
	}
	if own := s.options.Own; own != nil {
		holder.Dial = func(sink upstream.Sink) (upstream.Transport, error) {
			return upstream.InProcess(own.Server, nil, sink), nil
		}
	} else if s.options.Sessionless {
		holder.Holder = "identity " + s.identity()
		holder.Session = false
	}
	b.lease = s.router.options.Supervisor.Acquire(b.spec, holder)
	if level := s.logLevel(); level != "" {
		b.lease.SetLevel(level)
	}
}

// Replaced is what a reload has taken out of use. Its servers are held until Retire is called.
type Replaced struct{ last, next *setup }

// Retire lets go of the servers that the reload removed or redefined, and starts those that take their place.
func (r Replaced) Retire() {
	if r.last == nil {
		return // the session had closed
	}
	sameClient := r.last.client == r.next.client
	for _, old := range r.last.bindings {
		if old.link == nil {
			continue
		}
		b := r.next.binding(old.server.Name)
		switch {
		case b == nil || b.link == nil:
			old.lease.Release(supervisor.Removed)
		case !sameClient:
			old.lease.Release(supervisor.Left)
		case b.link != old.link:
			wasRunning := old.lease.Release(supervisor.Replaced)
			if wasRunning {
				b.lease.Launch()
			}
		}
	}
	s := r.next.session
	staysConnected := sameClient && !s.options.Sessionless
	if staysConnected || s.listed.Load() {
		r.next.launch(r.next.inScope) // so that the client can be told of their tools
	}
	s.signalChange()
}

// launch starts those of the wanted servers whose lists are not known.
func (u *setup) launch(wanted func(*binding) bool) {
	for _, b := range u.bindings {
		if b.link != nil && b.lease.Catalogue() == nil && wanted(b) {
			b.lease.Launch()
		}
	}
}

// inScope reports whether anything of a server may be in the session's scope.
func (u *setup) inScope(b *binding) bool { return u.filter.Reaches(b.server) }

// shows reports whether the client may be told of a server, or be given what the server says outside any call.
// A server with no prefix is within a caller's toolsets only once it lists a tool that is.
func (u *setup) shows(b *binding) bool {
	if !u.inScope(b) {
		return false
	}
	if u.hold.Names(b.server) {
		return true
	}
	tools := u.current().Section(slices.Index(u.bindings, b)).Tools
	return slices.ContainsFunc(tools, func(it *catalogue.Item) bool { return it.InScope })
}

// binding returns the server of this name, or nil.
func (u *setup) binding(name string) *binding {
	byName := func(b *binding, name string) int { return strings.Compare(b.server.Name, name) }
	at, found := slices.BinarySearchFunc(u.bindings, name, byName)
	if !found {
		return nil
	}
	return u.bindings[at]
}

// failure says what went wrong with a server, with no secret in it.
func (s *Session) failure(server string, err error) *wire.Error {
	u := s.setup.Load()
	message := u.checkpoint.Masker().Error(err).Error()
	if b := u.binding(server); s.options.Caller.Confined && (b == nil || b.hidesLog) {
		message = upstream.WithoutLog(message)
	}
	return wire.Errorf(internalError, "server %q: %s", server, message)
}
