package telemetry

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/semconv/v1.41.0/mcpconv"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"aura/runtime/gate/audit"
	"aura/runtime/wire"
)

// The longest values that are sent, in bytes. They bound what the queues hold.
const (
	nameCut    = 1 << 10
	contentCut = 4 << 10
)

// The attributes of the MCP conventions for which the SDK has no function, and aura's own.
const (
	methodKey    = attribute.Key("mcp.method.name")
	argumentsKey = attribute.Key("gen_ai.tool.call.arguments")
	uriKey       = attribute.Key("mcp.resource.uri")
	resultKey    = attribute.Key("gen_ai.tool.call.result")

	projectKey  = attribute.Key("aura.project")
	clientKey   = attribute.Key("aura.client")
	serverKey   = attribute.Key("aura.server")
	decisionKey = attribute.Key("aura.decision")
	ruleKey     = attribute.Key("aura.rule")
	answerKey   = attribute.Key("aura.answer")
	durationKey = attribute.Key("aura.ms")
	failedKey   = attribute.Key("aura.failed")
)

// convention makes the attributes of what an MCP server does.
type convention = mcpconv.ServerOperationDuration

// Failure says how a call went wrong: as one of these, or as a JSON-RPC error's code. It is empty for a success.
type Failure string

// The failures that have no code.
const (
	ToolError Failure = "tool_error"
	Cancelled Failure = "cancelled"
	Forbidden Failure = "forbidden" // the caller lacks the capability
)

// isCode reports whether the failure is a JSON-RPC error.
func (f Failure) isCode() bool { return f != "" && f != ToolError && f != Cancelled && f != Forbidden }

// isError reports whether the span has failed. By the conventions, a server's has not if the request was at fault.
func (f Failure) isError() bool {
	switch f {
	case "", "-32700", "-32600", "-32601", "-32602", "-32002":
		return false
	}
	return true
}

// Request is what is known of a call when it arrives.
type Request struct {
	Method string
	ID     string      // JSON-RPC's
	User   string      // empty for whoever runs this process
	URI    string      // of the resource that is read, masked
	Meta   wire.Object // of its params
	Header http.Header // nil unless it came over HTTP
	Began  time.Time
}

// Span is one call, at each of its collectors. It is safe for concurrent use, and a nil one does nothing.
type Span struct {
	ids      ids
	parts    []part
	passedOn context.Context // holds the span as its server is told of it
	method   string

	mu         sync.Mutex
	target     string
	attributes []attribute.KeyValue
	content    []attribute.KeyValue // for the collectors that ask for it
}

// part is a span at one collector.
type part struct {
	collector *collector
	ctx       context.Context
	span      trace.Span
}

// Start begins a call's span, which must be ended. Its parent is in _meta, or else in the HTTP headers.
func (e *Exporter) Start(r Request) *Span {
	s := &Span{ids: newIDs(), method: r.Method, attributes: requestAttributes(r)}
	if r.URI != "" { // it may hold a template's arguments
		s.content = []attribute.KeyValue{uriKey.String(text(r.URI, nameCut))}
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(r.Began)}
	parent, ofTransport := extract(r.Meta.Text), extract(r.Header.Get)
	if !parent.IsValid() {
		parent = ofTransport
	} else if ofTransport.IsValid() && !ofTransport.Equal(parent) {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: ofTransport}))
	}
	ctx := context.WithValue(context.Background(), idsKey{}, &s.ids)
	if parent.IsValid() {
		ctx = trace.ContextWithRemoteSpanContext(ctx, parent)
	}

	for i := range e.destinations {
		c := e.pool.acquire(&e.destinations[i], r.Began)
		if c == nil {
			return nil
		}
		p := part{collector: c}
		p.ctx, p.span = c.tracer.Start(ctx, r.Method, options...) //nolint:spancheck // End ends it
		s.parts = append(s.parts, p)
		if s.passedOn == nil || p.span.IsRecording() {
			s.passedOn = p.ctx
		}
	}
	return s
}

// requestAttributes leaves to the log what the conventions do not ask of a span: each attribute costs every call.
func requestAttributes(r Request) []attribute.KeyValue {
	const usualCount = 6
	attributes := append(
		make([]attribute.KeyValue, 0, usualCount),
		methodKey.String(r.Method),
		userName(r.User),
	)
	if r.ID != "" {
		attributes = append(attributes, semconv.JSONRPCRequestID(text(r.ID, nameCut)))
	}
	if r.Method == wire.CallTool {
		attributes = append(attributes, convention{}.AttrGenAIOperationName(mcpconv.GenAIOperationNameExecuteTool))
	}
	return attributes
}

// Target says which server's tool or prompt is called. A name that no server has must not be given, since a span's
// name is to be one of few.
func (s *Span) Target(server, name string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attributes = append(s.attributes, serverKey.String(server))
	switch s.method {
	case wire.CallTool:
		s.target = text(name, nameCut)
		s.attributes = append(s.attributes, convention{}.AttrGenAIToolName(s.target))
	case wire.GetPrompt:
		s.target = text(name, nameCut)
		s.attributes = append(s.attributes, convention{}.AttrGenAIPromptName(s.target))
	}
}

// Recorded sends the call's audit record as a log, and notes a refusal in the span. It is an [audit.Observer].
func (s *Span) Recorded(record *audit.Record) {
	var content []attribute.KeyValue
	entry := newEntry(record)
	for _, p := range s.parts {
		if !p.collector.content {
			p.collector.logger.Emit(p.ctx, entry)
			continue
		}
		content = contentOf(record)
		whole := entry.Clone()
		whole.AddAttributes(content...)
		p.collector.logger.Emit(p.ctx, whole)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.content = content
	if record.Decision == audit.Deny {
		s.attributes = append(s.attributes, decisionKey.String(string(audit.Deny)))
	}
	if s.target == "" {
		s.attributes = append(s.attributes, convention{}.AttrGenAIToolName(text(record.Tool, nameCut)))
	}
}

// End ends the span, and must be called once. The status has no description: an error may quote arguments or results.
func (s *Span) End(failure Failure) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure.isError() {
		s.attributes = append(s.attributes, convention{}.AttrErrorType(mcpconv.ErrorTypeAttr(failure)))
	}
	if failure.isCode() {
		s.attributes = append(s.attributes, convention{}.AttrRPCResponseStatusCode(string(failure)))
	}
	for _, p := range s.parts {
		if s.target != "" {
			p.span.SetName(s.method + " " + s.target)
		}
		p.span.SetAttributes(s.attributes...)
		if p.collector.content {
			p.span.SetAttributes(s.content...)
		}
		if failure.isError() {
			p.span.SetStatus(codes.Error, "")
		}
		p.span.End()
		p.collector.calls.Add(-1)
	}
}

// Operations returns what gives a span and a log to each operation that passes the gate outside any session, as those
// of the API do. It is nil for a nil exporter.
func (e *Exporter) Operations(header http.Header) audit.Observer {
	if e == nil {
		return nil
	}
	return func(record *audit.Record) {
		request := Request{Method: wire.CallTool, User: record.User, Header: header}
		request.Began = record.Time
		s := e.Start(request)
		if s == nil {
			return
		}
		if record.Rule == audit.NoAccess {
			s.Recorded(record)
			s.End(Forbidden)
			return
		}
		s.Target(record.Server, record.Tool)
		s.Recorded(record)
		if record.Failed || record.Decision == audit.Deny {
			s.End(ToolError)
		} else {
			s.End("")
		}
	}
}

// text returns a value as OTLP can carry it: one byte that is not UTF-8 would fail its whole batch.
func text(value string, limit int) string {
	if len(value) > limit {
		value = value[:limit] + "…"
	}
	return strings.ToValidUTF8(value, "\uFFFD")
}
