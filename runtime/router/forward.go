package router

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/router/catalogue"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// forwarding is one request to a server on behalf of an exchange. An exchange makes another each time that a
// stateless server asks for input.
type forwarding struct {
	*exchange

	request upstream.Call
	conn    *upstream.Conn
	round   int       // counted from 0
	began   time.Time // set only for a confined server
	// retryParams is set if aura, and not the client, makes the retries that a stateless server may ask for.
	retryParams  jsontext.Value
	askedForTask bool // of an older server
}

// addressed returns a request's params with the name and state that the server knows.
func (e *exchange) addressed(params wire.Object) wire.Object {
	if state := params.Text("requestState"); isServersState(state) {
		params = params.With("requestState", wire.Quote(state[len(statePrefix):]))
	}
	if omit := e.to.binding.server.Tools.Omit; len(omit) > 0 && e.method == wire.CallTool {
		if arguments := params.Object("arguments"); slices.ContainsFunc(omit, arguments.Has) {
			params = params.With("arguments", arguments.Without(omit...).Value())
		}
	}
	if e.to.Served == e.to.Key {
		return params
	}
	member := "name"
	if catalogue.HasURI(e.to.Kind) {
		member = "uri"
	}
	if e.method == wire.Complete {
		return params.With("ref", params.Object("ref").With(member, wire.Quote(e.to.Key)).Value())
	}
	return params.With(member, wire.Quote(e.to.Key))
}

// send writes the request to its server. It reports false if the connection had ended, so that nothing was sent.
func (e *exchange) send(conn *upstream.Conn, params, meta, extra wire.Object, round int) bool {
	b := e.to.binding
	f := &forwarding{exchange: e, conn: conn, round: round}
	if b.spec.Access != nil {
		f.began = time.Now()
	}
	if e.to.OpensApp() {
		e.session.openApps.Store(b.server.Name, true)
	}
	if e.method == wire.CallTool && meta.Get("progressToken") == nil {
		// Progress renews the timeout, whether or not the client wants to see it. The connection fills the token in.
		meta = meta.With("progressToken", jsontext.Value("0"))
	}
	meta = e.span.Inject(meta)
	if conn.Modern() {
		// An older client cannot retry, and a newer one's retry would have its user approve the call again.
		if !e.modern || e.approved {
			f.retryParams = params.WithMeta(meta).Value()
		}
		meta = e.statelessMeta(meta)
	} else if e.level != "" {
		b.lease.SetLevel(e.level)
	}
	if e.method == wire.CallTool {
		params, meta = f.offerTask(params, meta)
	}
	f.request = upstream.Call{
		Method:   e.method,
		Params:   params,
		Meta:     meta,
		Extra:    extra,
		Timeout:  b.timeout(),
		Queue:    b.lease.Queue(),
		Listener: f,
	}
	if e.method == wire.CallTool {
		f.request.Tool = e.to.Definition
		if b.server.Builtin != "" {
			tool := e.currentTool() // a deny may have been added while the call waited
			if tool == nil {
				tool = e.to.Tool
			}
			f.request.Attach = tool.Reach(params.Get("arguments")).Attach
		}
	}

	b.lease.Use()
	err := conn.Send(&f.request)
	if errors.Is(err, upstream.ErrNotSent) {
		return false
	}
	if err != nil {
		e.Fail(err)
		return true
	}
	e.track(f)
	return true
}

// statelessMeta adds to a request's _meta what a stateless server is told of the client each time.
func (e *exchange) statelessMeta(meta wire.Object) wire.Object {
	hello := e.session.client.Load().hello
	if !e.modern && meta.Get(mcp.MetaKeyClientCapabilities) == nil && hello.Capabilities != nil {
		// What a stateless server asks for comes back to its caller, so even a shared one may be told all.
		meta = meta.With(mcp.MetaKeyClientCapabilities, hello.Capabilities).With(mcp.MetaKeyClientInfo, hello.Client)
	}
	if level := e.session.logLevel(); !e.modern && level != "" {
		meta = meta.With(mcp.MetaKeyLogLevel, wire.Quote(level))
	}
	return meta
}

// track notes which request a cancellation must reach, and passes on one that came while it was being sent.
func (e *exchange) track(f *forwarding) {
	e.mu.Lock()
	cancelled, reason := e.done, e.reason
	if e.sent == nil || f.round >= e.sent.round { // the answer may have come, and the next round been sent, by now
		e.sent = f
	}
	e.mu.Unlock()
	if cancelled {
		f.request.Cancel(reason)
	}
}

// Answer implements [upstream.Listener]. It runs on the goroutine that reads the server.
func (f *forwarding) Answer(m *wire.Message) {
	if id := f.madeTask(m.Body); id != "" {
		f.follow(id)
		return
	}
	f.relay(m)
}

// relay passes a server's answer on to the client, unless it asks for input that aura must fetch.
func (f *forwarding) relay(m *wire.Message) {
	if m.Error != nil {
		f.relayError(m)
		return
	}
	if f.retryParams != nil && m.Body.Text("resultType") == inputRequired {
		release := f.conn.Hold()
		kept := m.Clone()
		f.spawn(func() {
			defer release()
			f.retryWithInput(kept.Body)
		})
		return
	}
	failed := m.Body.Has("isError")
	result, changed := f.translate(m.Body)
	if failed {
		var explained, withSchema bool
		result, withSchema = f.addSchema(result)
		result, explained = f.explainResult(result)
		changed = changed || explained || withSchema
	}
	if f.relayReduced(m, result) {
		return
	}
	if !changed || m.Result.Kind() != '{' {
		f.finish(m.Readdressed, m.Result, failed)
		return
	}
	f.finish(func(id jsontext.Value) wire.Frame { return wire.ResultOf(id, result, m.Extra...) }, m.Result, failed)
}

// translate returns a result as the client's era has it, with links that lead back to its server.
func (f *forwarding) translate(result wire.Object) (_ wire.Object, changed bool) {
	result, changed = f.relink(result)
	if state := result.Text("requestState"); isOurState(state) || isServersState(state) {
		return result.With("requestState", wire.Quote(statePrefix+state)), true
	}
	if f.modern == f.conn.Modern() {
		return result, changed
	}
	if !f.modern {
		return structuredAsText(result.Without("resultType", "ttlMs", "cacheScope")), true
	}
	result = result.With("resultType", jsontext.Value(`"complete"`))
	if f.method == wire.ReadResource {
		result = f.cacheable(result)
	}
	return result, true
}

func (f *forwarding) relayError(m *wire.Message) {
	code := m.Err().Code
	if f.method == wire.Complete && code == mcp.METHOD_NOT_FOUND {
		// aura has told the client that it completes, whether or not this server does.
		f.result(wire.Object{}.With("completion", jsontext.Value(`{"values":[]}`)))
		return
	}
	// A result is the client's to have, but an error that quotes a connection string must not hand it to a model.
	failure, _ := f.session.setup.Load().checkpoint.Masker().AppendJSON(nil, m.Error)
	failure = f.addSchemaToError(code, f.explainError(failure))
	noSuchResource := f.method == wire.ReadResource && code == notFoundCode(f.conn.Modern())
	if noSuchResource && f.modern != f.conn.Modern() {
		if members := wire.Members(failure); members != nil {
			failure = members.With("code", wire.Encode(notFoundCode(f.modern))).Value()
		}
	}
	f.finish(func(id jsontext.Value) wire.Frame { return wire.Failure(id, failure, m.Extra...) }, m.Error, true)
}

// Progress implements [upstream.Listener].
func (e *exchange) Progress(m *wire.Message) {
	if out, token := e.stream(); token != nil {
		sendUnlessCongested(out, wire.Request(nil, m.Method, m.Body.With("progressToken", token).Value(), m.Extra...))
	}
}

// Fail implements [upstream.Listener].
func (f *forwarding) Fail(err error) {
	b := f.to.binding
	_, timedOut := errors.AsType[upstream.TimedOut](err)
	exit, exited := errors.AsType[*upstream.Exit](err)
	switch {
	case timedOut:
		err = fmt.Errorf(`%w; if it needs longer, raise its "timeout"`, err)
	case exited && b.lease.Mixed(): // the last lines of its log may be about another client
		const format = "%w; other clients share it, so its last lines are only in `aura logs %s`"
		err = fmt.Errorf(format, exit.Cause, b.server.Name)
	}
	f.exchange.Fail(err)
}

// Fail answers with an error that names the server.
func (e *exchange) Fail(err error) { e.refuse(e.session.failure(e.to.Server.Name, err)) }
