package gateway

import (
	"crypto/rand"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

// serveMCP is Streamable HTTP. Each request shows its own era, so one path serves both.
func (g *Gateway) serveMCP(w http.ResponseWriter, r *http.Request, who token.Identity) *refusal {
	if r.Method == http.MethodPost {
		return g.post(w, r, who)
	}
	forSession := r.Method == http.MethodGet || r.Method == http.MethodDelete
	if !forSession || r.Header.Get(mcp.HeaderSessionID) == "" {
		const advice = "send MCP messages here with POST; a client of the older HTTP+SSE transport needs " + ssePath
		return notAllowed(w, "POST", advice)
	}
	s, refused := g.resume(r, who)
	if refused != nil {
		return refused
	}
	defer g.sessions.release(s)
	if r.Method == http.MethodDelete {
		g.sessions.end(s, "its client ended it")
	} else {
		p := &response{gateway: g, session: s, w: w, r: r}
		p.endWith(who)
		s.listen(p, []byte(": open\n\n"))
	}
	return nil
}

// post gives a POST's messages to the router, and writes their answers.
func (g *Gateway) post(w http.ResponseWriter, r *http.Request, who token.Identity) *refusal {
	p := response{gateway: g, w: w, r: r}
	box, cancel, refused := g.dispatch(&p, who)
	if p.session != nil {
		defer g.sessions.release(p.session)
	}
	if refused != nil {
		return refused
	}
	if box == nil {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	p.deliver(box)
	box.close().release()
	// Only the stateless era cancels by hanging up.
	if p.err != nil && p.stateless {
		cancel()
	}
	return nil
}

// dispatch gives a POST's messages to their session, which it leaves in p for the caller to release.
// It returns the outbox that their answers will come to, or nil if none of them is a request.
func (g *Gateway) dispatch(p *response, who token.Identity) (box *outbox, cancel func(), refused *refusal) {
	g.server.arriving.Add(1)
	defer g.server.arriving.Add(-1)
	posted, refused := readBody(p.r)
	if refused != nil {
		return nil, nil, refused
	}
	defer posted.release()

	first := &posted.messages[0]
	p.stateless = isStateless(p.r, first)
	if posted.batch && (p.stateless || first.Method == wire.Initialize) {
		return nil, nil, refusef(http.StatusBadRequest, "send each message in a POST of its own").answering(first)
	}
	if p.stateless && !first.IsRequest() {
		return nil, nil, nil // with no session there is nothing that it could refer to
	}
	p.session, refused = g.sessionFor(p, who, first)
	if refused != nil {
		return nil, nil, refused.answering(first)
	}
	if refused := p.session.permit(posted.messages, p.r.Header); refused != nil {
		return nil, nil, refused
	}

	if requests := posted.requests(); requests > 0 {
		box = newOutbox(requests, g.limits.unread)
		box.queued.needsEvents = posted.batch // so that each answer is sent when it is ready
	}
	if first.Method == wire.Listen {
		p.endWith(who)
	}
	route := replyRoute{box: box, answerOnly: !takesEvents(p.r) && first.Method != wire.Listen, posted: p.r.Header}
	if p.stateless {
		route.headers = p.r.Header
	}
	for i := range posted.messages {
		cancel = g.handle(p.session, &posted.messages[i], route)
	}
	return box, cancel, nil
}

// isStateless reports whether a POST belongs to the era of MCP that has no handshake and no sessions.
func isStateless(r *http.Request, first *wire.Message) bool {
	version := first.Version()
	switch {
	case mcp.IsModernProtocol(version):
		return true
	case version != "" && r.Header.Get(mcp.HeaderSessionID) == "":
		return true // it will be told which versions there are
	default:
		return first.Method != wire.Initialize && mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	}
}

// sessionFor finds or opens the session that a POST belongs to.
func (g *Gateway) sessionFor(p *response, who token.Identity, first *wire.Message) (*session, *refusal) {
	switch {
	case p.stateless:
		if refused := checkStateless(p.r, first); refused != nil {
			return nil, refused
		}
		return g.open(p.r, who, "")
	case first.Method == wire.Initialize && first.IsRequest():
		s, refused := g.open(p.r, who, rand.Text())
		if refused != nil {
			return nil, refused
		}
		p.w.Header().Set(mcp.HeaderSessionID, s.id)
		return s, nil
	default:
		return g.resume(p.r, who)
	}
}
