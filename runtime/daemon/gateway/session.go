package gateway

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"aura/runtime/router"
	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

// key finds a session. It holds the token, so no other token can use one or learn that it exists.
type key struct {
	token string
	path  string
	id    string // empty in the stateless era, where all requests with one token and query share a session
	query string // only in the stateless era
	// access is set for a person in the stateless era, whose clients may hold tokens with different groups at once.
	access string
}

// accessOf returns a text that is the same for the identities that may do the same.
func accessOf(who token.Identity) string {
	var text strings.Builder
	for _, capability := range who.Can {
		text.WriteString(string(capability))
		for _, toolset := range who.Held[capability] {
			text.WriteString("\x00")
			text.WriteString(toolset)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// session is a router's session, and the stream that carries what belongs to no request.
type session struct {
	key

	who    token.Identity
	scope  string // the query that it was opened with
	search bool   // it lists search_tools in place of the tools

	ready   chan struct{} // closed once router or refused is set
	router  *router.Session
	refused *refusal
	ending  atomic.Bool
	ended   chan struct{} // closed once the router has settled every request

	// The table's lock guards these three.
	users     int       // HTTP requests in progress
	idleSince time.Time // when the last of them ended
	expires   time.Time // of the longest-lived token that was shown to it

	mu       sync.Mutex
	box      *outbox       // for what belongs to no request
	replaced chan struct{} // closed to end the stream that reads box; nil while none does
}

// hasTasks reports whether the client may yet come back for a task.
func (s *session) hasTasks() bool {
	select {
	case <-s.ready:
		return s.router != nil && s.router.HasTasks()
	default:
		return false
	}
}

// Send implements [router.Stream], for what belongs to no request.
func (s *session) Send(frame wire.Frame) {
	if s.id == "" {
		return // the stateless era has no such stream
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// With no stream open, a large message is kept only if a server waits for its answer.
	streaming := s.replaced != nil
	if streaming || frame.Size() <= maxHeld || isRequest(frame) {
		s.box.put(frame)
	}
}

// isRequest reports whether a server waits for the answer to a message.
func isRequest(frame wire.Frame) bool {
	envelope := wire.ReadEnvelope(frame.Bytes())
	return envelope.Method != "" && envelope.ID != nil
}

// Reply implements [router.Stream].
func (s *session) Reply(frame wire.Frame) { s.Send(frame) }

// Congested tells the router to leave out progress and logs.
func (s *session) Congested() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.box.congested()
}

// listen sends what belongs to no request to p, beginning with what has waited. A later stream takes over,
// since the gateway may not have noticed that a client which reconnects had gone.
func (s *session) listen(p *response, greeting []byte) {
	box := newOutbox(endless, p.gateway.limits.unread)
	replaced := make(chan struct{})
	s.mu.Lock()
	if s.replaced != nil {
		close(s.replaced)
	}
	waited := s.box.close()
	s.box = box
	s.replaced = replaced
	s.mu.Unlock()

	p.replaced = replaced
	p.events(greeting, waited.lines)
	waited.release()
	p.deliver(box)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.box == box {
		s.box = newOutbox(endless, maxHeld)
		s.replaced = nil
	}
}
