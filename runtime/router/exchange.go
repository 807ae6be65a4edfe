package router

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/config/fault"
	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/wire"
)

// maxInFlight is how many requests of one session may wait for an answer.
const maxInFlight = 10_000

// exchange owns one request of a client, from its arrival to its one answer.
type exchange struct {
	session *Session
	ctx     context.Context // ends when the request is answered or cancelled
	end     context.CancelFunc
	method  string
	modern  bool            // it is of the stateless era
	level   string          // what a stateless request wants logged
	params  jsontext.Value  // a copy of a stateless request's, to match it with its retry
	span    *telemetry.Span // nil while telemetry is off

	wrapped bool   // it came through call_tool
	filter  string // call_tool's "jq"

	// These are set by route and routeSlowly, before the request is sent.
	to       *destination
	pending  *gate.Pending // while a person is being asked
	approved bool          // a person has approved it, and must not be asked again for a retry

	task     atomic.Pointer[task] // set once the client has been answered with a task, which is then out
	answered atomic.Bool          // an older server has given its task's result
	refused  atomic.Bool          // aura itself has answered with a tool's error

	mu     sync.Mutex
	out    Stream // nil while it is parked, and once it is answered
	id     jsontext.Value
	token  jsontext.Value // for progress
	done   bool
	reason jsontext.Value // why the client cancelled it
	sent   *forwarding    // the latest request to its server
	ticket *gate.Ticket
	input  *input // once a stateless client has been asked something
}

// begin enters a request in the session, or refuses it and returns nil.
func (s *Session) begin(m *wire.Message, out Stream, modern bool) *exchange {
	e := &exchange{
		session: s,
		method:  m.Method,
		modern:  modern,
		out:     out,
		id:      m.ID.Clone(),
		token:   m.Meta.Get("progressToken").Clone(),
		span:    s.startSpan(m, headerOf(out)),
	}
	// The context is not the session's child, since Close must answer each request before its work is stopped.
	e.ctx, e.end = context.WithCancel(context.Background())
	if modern {
		e.params = m.Params.Clone()
		e.level = m.Meta.Text(mcp.MetaKeyLogLevel)
	}
	s.begun.Add(1)
	if err := s.enter(e); err != nil {
		e.refuse(err)
		return nil
	}
	return e
}

func (s *Session) enter(e *exchange) *wire.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return wire.Errorf(internalError, "the session has ended")
	}
	if len(s.inFlight) >= maxInFlight {
		return wire.Errorf(internalError, "%d requests of this client are in flight already", maxInFlight)
	}
	s.inFlight[e] = struct{}{}
	return nil
}

// spawn goes on with the request on a goroutine of the session's, so that the client's next one is not held up.
// work must return once e.ctx has ended.
func (e *exchange) spawn(work func()) {
	e.session.spawn(func() {
		defer fault.Catch(e.abort)
		work()
	})
}

// capabilities returns what the client can do, given the _meta of this request.
func (e *exchange) capabilities(meta wire.Object) wire.Object {
	if e.modern {
		return meta.Object(mcp.MetaKeyClientCapabilities)
	}
	return e.session.client.Load().capabilities
}

// stream returns where the client waits for the answer, if it does, and its progress token.
func (e *exchange) stream() (out Stream, token jsontext.Value) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.out, e.token
}

// finish gives the request its answer, and reports false if it has had one. Every request ends here.
// answer makes the frame for the client's id, and is nil for a cancelled request. record is what the audit keeps.
func (e *exchange) finish(answer func(id jsontext.Value) wire.Frame, record jsontext.Value, failed bool) bool {
	e.mu.Lock()
	if e.done {
		e.mu.Unlock()
		return false
	}
	out, id, ticket := e.out, e.id, e.ticket
	e.done = true
	e.out = nil
	parked := out == nil
	if parked && answer != nil {
		e.input.keep(answer(id))
	}
	e.mu.Unlock()

	if ticket != nil {
		ticket.Finish(record, failed)
	}
	s := e.session
	s.mu.Lock()
	listener := s.listeners[e]
	delete(s.listeners, e)
	delete(s.inFlight, e)
	s.mu.Unlock()
	e.end()

	var frame wire.Frame
	if answer != nil {
		frame = answer(id)
	}
	e.endSpan(frame, record, failed)
	if !parked { // otherwise the client gets the answer when it retries
		out.Reply(frame)
	}
	if listener != nil {
		s.unsubscribe(listener.uris...)
	}
	return true
}

// result answers with something of aura's own.
func (e *exchange) result(result wire.Object) {
	if result.Has("isError") {
		e.refused.Store(true)
	}
	if e.modern {
		result = e.session.stamp(result, "complete")
	}
	e.finish(func(id jsontext.Value) wire.Frame { return wire.ResultOf(id, result) }, nil, false)
}

// stamp adds what every result of the stateless era has.
func (s *Session) stamp(result wire.Object, resultType string) wire.Object {
	meta := result.Object("_meta").With(mcp.MetaKeyServerInfo, s.router.serverInfo)
	return result.With("resultType", wire.Quote(resultType)).WithMeta(meta)
}

// toolError answers a tool call with an error that the model can read.
func (e *exchange) toolError(text string) { e.result(errorContent(text)) }

// gateRefused answers a tool call that the gate has refused, and has recorded.
func (e *exchange) gateRefused(refusal *gate.Refusal) {
	e.result(refusal.Mark(errorContent(refusal.Message)))
}

func errorContent(text string) wire.Object {
	return textContent(text).With("isError", jsontext.Value("true"))
}

func textContent(text string) wire.Object {
	return wire.Object{}.With("content", wire.Array([]jsontext.Value{textBlock(text)}))
}

func textBlock(text string) jsontext.Value {
	return wire.Object{}.With("type", wire.Quote("text")).With("text", wire.Quote(text)).Value()
}

// refuse answers with an error of the protocol.
func (e *exchange) refuse(err *wire.Error) { e.finish(err.Frame, wire.Encode(err), true) }

// protocolError returns err as a client or server is sent it. Any but a *wire.Error is an internal error.
func protocolError(err error) *wire.Error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return failure
	}
	return wire.Errorf(internalError, "%v", err)
}

// abort answers a request whose handling has panicked.
func (e *exchange) abort(err error) { e.refuse(wire.Errorf(internalError, "%v", err)) }

// cancel ends the request with no answer, and tells its server.
func (e *exchange) cancel(reason jsontext.Value) {
	e.mu.Lock()
	e.reason = reason.Clone()
	e.mu.Unlock()
	wasOpen := e.finish(nil, jsontext.Value(`{"message":"the client cancelled it"}`), true)
	if !wasOpen {
		return
	}
	e.mu.Lock()
	sent := e.sent
	e.mu.Unlock()
	if sent != nil {
		sent.request.Cancel(reason)
	}
}

// abandon cancels the request if out is still waiting for its answer.
func (e *exchange) abandon(out Stream) {
	if waiting, _ := e.stream(); waiting == out {
		e.cancel(nil)
	}
}
