package telemetry

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"aura/runtime/wire"
)

// The names of W3C Trace Context, which are the same in _meta and in HTTP headers.
const (
	parentKey = "traceparent"
	stateKey  = "tracestate"
)

// headerKey is the key under which a context holds the headers of an HTTP request.
type headerKey struct{}

// WithHeader returns a context that holds the headers of the HTTP request that it is for.
func WithHeader(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, headerKey{}, header)
}

// Header returns what [WithHeader] was given, or nil.
func Header(ctx context.Context) http.Header {
	header, _ := ctx.Value(headerKey{}).(http.Header)
	return header
}

// extract returns the client's span, which is not valid if there is none or it cannot be read.
func extract(get func(name string) string) trace.SpanContext {
	parent := get(parentKey)
	if parent == "" {
		return trace.SpanContext{}
	}
	carrier := propagation.MapCarrier{parentKey: parent, stateKey: get(stateKey)}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

// Inject returns a request's _meta with the span as its parent. A nil span leaves it as it is.
func (s *Span) Inject(meta wire.Object) wire.Object {
	if s == nil {
		return meta
	}
	carrier := &metaCarrier{meta}
	if meta.Get(stateKey) != nil { // it may belong to a parent that could not be read
		carrier.meta = meta.Without(stateKey)
	}
	propagation.TraceContext{}.Inject(s.passedOn, carrier)
	return carrier.meta
}

// metaCarrier lets a propagator write to _meta.
type metaCarrier struct{ meta wire.Object }

func (c *metaCarrier) Get(name string) string { return c.meta.Text(name) }
func (c *metaCarrier) Set(name, value string) { c.meta = c.meta.With(name, wire.Quote(value)) }
func (*metaCarrier) Keys() []string           { return []string{parentKey, stateKey} }

// ids are chosen once for a call, so that all collectors know its span by the id that its server is told.
type ids struct {
	trace trace.TraceID
	span  trace.SpanID
}

// idsKey is the key under which a context holds a call's *ids.
type idsKey struct{}

//nolint:gosec // an id must be unique, and need not be secret
func newIDs() (fresh ids) {
	binary.BigEndian.PutUint64(fresh.trace[:8], rand.Uint64())
	binary.BigEndian.PutUint64(fresh.trace[8:], rand.Uint64())
	binary.BigEndian.PutUint64(fresh.span[:], rand.Uint64())
	return fresh
}

// givenIDs has the SDK take a span's ids from its context.
type givenIDs struct{}

func (givenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	given, _ := ctx.Value(idsKey{}).(*ids)
	return given.trace, given.span
}

func (g givenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, span := g.NewIDs(ctx)
	return span
}
