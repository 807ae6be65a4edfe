package gateway

import (
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/router"
	"aura/runtime/secret/token"
)

// resume finds the session that a request of the older era names.
func (g *Gateway) resume(r *http.Request, who token.Identity) (*session, *refusal) {
	id := r.Header.Get(mcp.HeaderSessionID)
	if id == "" {
		return nil, refusef(
			http.StatusBadRequest,
			"the request has no %s; send initialize first, or state the protocol version %s in params._meta",
			mcp.HeaderSessionID,
			mcp.ProtocolVersion20260728,
		)
	}
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	if version != "" && !mcp.IsValidProtocolVersion(version) {
		return nil, refusef(http.StatusBadRequest, "aura does not speak the protocol version %.40q", version)
	}
	s, refused := g.findByID(r, who, id)
	if refused != nil {
		return nil, refused
	}
	if r.URL.RawQuery != "" && r.URL.RawQuery != s.scope {
		g.sessions.release(s)
		const reason = "a session keeps the scope that it was opened with; open another for this URL"
		return nil, refusef(http.StatusBadRequest, reason)
	}
	return s, nil
}

// findByID returns one of the token's sessions, which must be released.
func (g *Gateway) findByID(r *http.Request, who token.Identity, id string) (*session, *refusal) {
	s := g.sessions.find(key{token: who.Key, path: r.URL.Path, id: id}, who)
	if s == nil {
		return nil, refusef(
			http.StatusNotFound,
			"the session has ended, or was opened with another token or on another replica; start a new one",
		)
	}
	<-s.ready
	return s, nil
}

// open starts a session. With no id, it returns the one that the token's stateless requests share.
func (g *Gateway) open(r *http.Request, who token.Identity, id string) (*session, *refusal) {
	k := key{token: who.Key, path: r.URL.Path, id: id}
	if id == "" {
		k.query = r.URL.RawQuery
	}
	if id == "" && who.SignedIn {
		k.access = accessOf(who)
	}
	s := g.sessions.find(k, who)
	if s == nil {
		var refused *refusal
		s, refused = g.create(k, who, r.URL.RawQuery)
		if refused != nil {
			return nil, refused
		}
	}
	<-s.ready
	if s.refused != nil {
		g.sessions.release(s)
		return nil, s.refused
	}
	return s, nil
}

// create adds a session and starts it. If another request has just added one with the same key, it returns that.
func (g *Gateway) create(k key, who token.Identity, query string) (*session, *refusal) {
	scope, refused := parseScope(query)
	if refused != nil {
		return nil, refused
	}
	fresh := &session{
		key:    k,
		who:    who,
		scope:  query,
		search: scope.Search,
		ready:  make(chan struct{}),
		ended:  make(chan struct{}),
		box:    newOutbox(endless, maxHeld),
	}
	s, refused := g.sessions.add(fresh)
	if s == fresh {
		g.start(s, scope)
	}
	return s, refused
}

// start gives a new session its router, or the reason why it has none.
func (g *Gateway) start(s *session, scope router.Scope) {
	defer close(s.ready)
	open := g.options.Open
	if s.path == internalPath {
		open = g.options.OpenInternal
	}
	options := router.SessionOptions{
		Name:        s.who.Name,
		Scope:       scope,
		Sessionless: s.id == "",
		ForModel:    true,
		Projects:    func() []string { return g.options.Tokens.Projects(s.who) },
	}
	if !options.Sessionless {
		options.Out = s
	}
	opened, err := open(g.server.base, s.who, options)
	if err != nil {
		s.refused = refusef(http.StatusBadRequest, "%v", err)
		g.sessions.end(s, "it could not be opened")
		return
	}
	s.router = opened
	g.log.Info("opened a session", "client", s.who.Name, "path", s.path, "stateless", s.id == "")
	go func() {
		<-opened.Done()
		g.sessions.end(s, "its project was closed")
	}()
}
