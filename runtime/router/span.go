package router

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/wire"
)

// ownServer is the server that a span gives for the tools that the router answers itself.
const ownServer = "aura"

// OverHTTP is a Stream whose request came with HTTP headers, which may name the client's trace.
type OverHTTP interface {
	RequestHeader() http.Header
}

// headerOf returns the HTTP headers of the request that is answered on a stream, or nil.
func headerOf(out Stream) http.Header {
	if transport, ok := out.(OverHTTP); ok {
		return transport.RequestHeader()
	}
	return nil
}

// startSpan returns the span of a request of a kind that servers answer. It is nil while telemetry is off.
func (s *Session) startSpan(m *wire.Message, header http.Header) *telemetry.Span {
	switch m.Method {
	case wire.CallTool, wire.GetPrompt, wire.ReadResource, wire.Complete:
	default:
		return nil
	}
	u := s.setup.Load()
	if u.Telemetry == nil {
		return nil
	}
	request := telemetry.Request{Method: m.Method, ID: string(m.ID), Meta: m.Meta, Began: time.Now()}
	request.User = s.options.Caller.User
	if m.ID.Kind() == '"' {
		request.ID = wire.Text(m.ID)
	}
	request.Header = header
	if m.Method == wire.ReadResource {
		request.URI = u.checkpoint.Masker().String(m.Body.Text("uri"))
	}
	return u.Telemetry.Start(request)
}

// observed returns a checkpoint whose audit records also go to the request's span.
func (e *exchange) observed(checkpoint *gate.Checkpoint) *gate.Checkpoint {
	if e.span == nil {
		return checkpoint
	}
	return checkpoint.Observed(e.span.Recorded)
}

// endSpan ends the request's span, given the answer that its client gets, which is nil if it was cancelled.
// record and failed are as in finish.
func (e *exchange) endSpan(answer wire.Frame, record jsontext.Value, failed bool) {
	switch {
	case e.span == nil:
	case answer == nil:
		e.span.End(telemetry.Cancelled)
	case answer.Failed():
		// The code is read as a number, since a server could put any text there.
		code, _ := strconv.Atoi(string(wire.Members(record).Get("code")))
		e.span.End(telemetry.Failure(strconv.Itoa(code)))
	case failed || e.refused.Load():
		e.span.End(telemetry.ToolError)
	default:
		e.span.End("")
	}
}
