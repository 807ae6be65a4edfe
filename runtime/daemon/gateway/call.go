package gateway

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/wire"
)

// replyRoute says where the answers to a POST's requests go.
type replyRoute struct {
	box        *outbox     // nil where answers go on the session's stream
	answerOnly bool        // the client takes no events, so other messages go on the session's stream
	headers    http.Header // the POST's, if they must repeat parts of the message
	posted     http.Header // the POST's, which may name the client's trace
}

// call is the router's stream for one request.
type call struct {
	replyRoute

	session *session
	metrics *metrics // nil for a request that is not timed
	id      jsontext.Value
	method  string
	began   time.Time
}

// handle gives a message to the router.
func (g *Gateway) handle(s *session, m *wire.Message, route replyRoute) (cancel func()) {
	if !m.IsRequest() {
		return s.router.Handle(m, s)
	}
	c := &call{replyRoute: route, session: s, id: m.ID.Clone(), method: m.Method}
	if m.Method != wire.Listen { // which has no answer to wait for
		c.metrics = &g.metrics
		c.began = time.Now()
		g.metrics.inFlight.Add(1)
	}
	return s.router.Handle(m, c)
}

// Send implements [router.Stream]. What the request's own response cannot carry goes on the session's stream.
func (c *call) Send(frame wire.Frame) {
	sent := false
	if c.box != nil && !c.answerOnly {
		sent = c.box.put(frame)
	}
	if !sent {
		c.session.Send(frame)
	}
}

// Reply implements [router.Stream].
func (c *call) Reply(frame wire.Frame) {
	if frame == nil && c.session.ending.Load() {
		const reason = "the session ended before the answer came; the request may have run"
		frame = wire.Errorf(mcp.INTERNAL_ERROR, reason).Frame(c.id)
	}
	if c.metrics != nil {
		c.metrics.observe(c.method, time.Since(c.began), frame.Failed())
		defer c.metrics.inFlight.Add(-1)
	}
	if c.box == nil {
		c.session.Send(frame)
	} else {
		c.box.answer(frame)
	}
}

// RequestHeader implements [router.OverHTTP].
func (c *call) RequestHeader() http.Header { return c.posted }

// Congested tells the router to leave out progress and logs.
func (c *call) Congested() bool {
	if c.box == nil {
		return c.session.Congested()
	}
	return c.box.congested()
}
