package gateway

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"aura/runtime/secret/token"
)

// serveSSE is the HTTP+SSE transport of 2024-11-05. A GET is the session, and carries all that aura sends.
func (g *Gateway) serveSSE(w http.ResponseWriter, r *http.Request, who token.Identity) *refusal {
	if id := r.URL.Query().Get("session"); r.Method == http.MethodPost && id != "" {
		return g.postSSE(w, r, who, id)
	}
	if r.Method != http.MethodGet {
		return notAllowed(w, "GET", "open this path with GET; Streamable HTTP is at "+Path)
	}
	// A page can cause a GET with no Origin, through an image or a frame, but not one that asks for events.
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode == "no-cors" || mode == "navigate" {
		return refusef(http.StatusForbidden, "this address is for an MCP client, not for a browser")
	}
	s, refused := g.open(r, who, rand.Text())
	if refused != nil {
		return refused
	}
	defer g.sessions.release(s)
	defer g.sessions.end(s, "its client closed the stream")
	greeting := fmt.Appendf(nil, "event: endpoint\ndata: %s?session=%s\n\n", ssePath, s.id)
	// This stream is the session, so a token that was refreshed in time and sent with a POST keeps it open.
	expiry := func() time.Time { return g.sessions.expiry(s) }
	s.listen(&response{gateway: g, session: s, w: w, r: r, expiry: expiry}, greeting)
	return nil
}

// postSSE gives messages to a session whose answers go out on its GET.
func (g *Gateway) postSSE(w http.ResponseWriter, r *http.Request, who token.Identity, id string) *refusal {
	g.server.arriving.Add(1)
	defer g.server.arriving.Add(-1)
	s, refused := g.findByID(r, who, id)
	if refused != nil {
		return refused
	}
	defer g.sessions.release(s)
	posted, refused := readBody(r)
	if refused != nil {
		return refused
	}
	defer posted.release()
	if refused := s.permit(posted.messages, r.Header); refused != nil {
		return refused
	}
	for i := range posted.messages {
		g.handle(s, &posted.messages[i], replyRoute{posted: r.Header})
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}
