package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// callTool serves tools/call. The router answers its own tools, and routes all others.
func (e *exchange) callTool(m *wire.Message) {
	name, arguments := m.Body.Text("name"), m.Body.Get("arguments")
	kind := arguments.Kind()
	searching := e.session.options.Scope.Search
	switch {
	case name == "":
		e.refuse(wire.Errorf(invalidParams, `the call has no "name"`))
	case kind != 0 && kind != '{' && kind != 'n':
		e.refuse(wire.Errorf(invalidParams, `"arguments" must be an object`))
	case name == catalogue.WhoamiName:
		e.span.Target(ownServer, name)
		e.spawn(e.whoami)
	case searching && name == catalogue.SearchName:
		e.span.Target(ownServer, name)
		e.searchTools(wire.Members(arguments))
	case searching && name == catalogue.DescribeName:
		e.span.Target(ownServer, name)
		e.describeTool(wire.Members(arguments))
	case name == catalogue.ReadName && e.session.setup.Load().filter.ReadsResults:
		e.span.Target(ownServer, name)
		e.readResult(wire.Members(arguments))
	case searching && name == catalogue.CallName:
		e.callWrapped(m, wire.Members(arguments))
	default:
		e.route(m, target{upstream.Tools, name})
	}
}

// route takes a request to its server in three steps: find, admit, send. The answer comes to [forwarding.Answer].
//
// Usually the server is ready and the call is allowed. Then all three happen here, on the goroutine that read the
// request, and nothing is copied. A request that must wait at any step goes on in routeSlowly.
func (e *exchange) route(m *wire.Message, t target) {
	var place *turn
	e.to = e.session.findReady(t)
	if e.to == nil {
		place = e.session.takeTurn(t)
	} else {
		if !e.admit(m) {
			return
		}
		if e.pending == nil && e.trySend(m) {
			return
		}
	}
	kept := m.Clone() // the reader reuses m
	e.spawn(func() { e.routeSlowly(kept, t, place) })
}

// routeSlowly does the steps that route has left, and waits where it must: for a server to list or start, and for a
// person to approve. Each step that reports false has answered the client.
func (e *exchange) routeSlowly(m *wire.Message, t target, place *turn) {
	defer place.end()
	place.wait()
	for {
		if e.to == nil {
			if !e.find(m, t, place) {
				return
			}
			if !e.admit(m) {
				return
			}
		}
		if e.pending != nil {
			place.end() // the requests behind this one do not wait for a person
			if !e.awaitApproval() {
				return
			}
		}
		if e.trySend(m) {
			return
		}
		place.end()
		if !e.restartServer() {
			return
		}
	}
}

// find sets e.to, once the server that has the target is ready.
func (e *exchange) find(m *wire.Message, t target, place *turn) bool {
	to, err := e.awaitDestination(m, t, place)
	if err == nil {
		e.to = to
		return e.ctx.Err() == nil
	}
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		e.gateRefused(refusal)
		return false
	}
	failure := protocolError(err)
	if e.method == wire.CallTool {
		s := e.session
		e.observed(s.setup.Load().checkpoint).Refuse(s.Name(), t.name, m.Body.Get("arguments"), failure.Message)
	}
	e.refuse(failure)
	return false
}

// admit takes a tool call through the gate, and does not wait. If a person is being asked, it sets e.pending.
// Prompts, resources and completions are not gated.
func (e *exchange) admit(m *wire.Message) bool {
	e.span.Target(e.to.Server.Name, e.to.Served)
	if e.method != wire.CallTool {
		return true
	}
	if !e.vet(m) || !e.vetWrapped(m) {
		return false
	}
	call := e.gateCall(m)
	call.Tool = e.to.Tool
	call.Arguments = m.Body.Get("arguments")
	call.Current = e.currentTool
	admission := e.observed(e.to.binding.checkpoint).Admit(call)
	if admission.Pending != nil {
		e.pending = admission.Pending
		return true
	}
	return e.takeTicket(admission.Ticket, admission.Refusal)
}

// vet applies the caller's toolsets, the transport's own rules for a call, and those of aura's own server, before
// anybody is asked about it.
func (e *exchange) vet(m *wire.Message) bool {
	s, checkpoint := e.session, e.to.binding.checkpoint
	arguments := m.Body.Get("arguments")
	if !s.setup.Load().filter.MayCall(e.to.Item) {
		why := fmt.Sprintf("%s is outside the toolsets that %s may call. It did not run.", e.to.Served, s.Name())
		e.observed(checkpoint).Forbid(s.Name(), e.to.Served, arguments, why)
		e.toolError(why)
		return false
	}
	out, _ := e.stream()
	if transport, ok := out.(Vetter); ok {
		if err := transport.Vet(e.to.Definition, m); err != nil {
			e.observed(checkpoint).Refuse(s.Name(), e.to.Served, arguments, err.Message)
			e.refuse(err)
			return false
		}
	}
	if own := s.options.Own; own != nil && own.Check != nil {
		if err := own.Check(e.to.Key, arguments); err != nil {
			e.observed(checkpoint).Refuse(s.Name(), e.to.Served, arguments, err.Error())
			e.toolError(err.Error())
			return false
		}
	}
	return true
}

// Forbid records a tool call that a transport has turned away for its caller's capabilities, and gives it a span.
// header is that of its HTTP request.
func (s *Session) Forbid(m *wire.Message, header http.Header, refusal *wire.Error) {
	checkpoint := s.setup.Load().checkpoint
	span := s.startSpan(m, header)
	if span != nil {
		checkpoint = checkpoint.Observed(span.Recorded)
	}
	checkpoint.Forbid(s.Name(), m.Body.Text("name"), m.Body.Get("arguments"), refusal.Message)
	span.End(telemetry.Forbidden)
}

// gateCall says who makes a call, and how its user can be asked.
func (e *exchange) gateCall(m *wire.Message) gate.Call {
	s := e.session
	call := gate.Call{Client: s.Name(), Yes: s.options.Yes, Unattended: s.options.Unattended}
	if mayElicit(e.capabilities(m.Meta)) {
		call.Elicit = func(ctx context.Context, params jsontext.Value) (jsontext.Value, error) {
			return e.ask(ctx, wire.Elicit, params, nil)
		}
	}
	return call
}

// mayElicit reports whether a client can show its user a form.
func mayElicit(capabilities wire.Object) bool {
	declared := capabilities.Get("elicitation")
	if declared.Kind() != '{' {
		return false
	}
	modes := wire.Members(declared)
	return modes.Has("form") || !modes.Has("url")
}

// currentTool returns the tool that is called as the session screens it now, or nil if it has gone.
func (e *exchange) currentTool() *gate.Tool {
	u := e.session.setup.Load()
	now := u.lookup(u.current(), target{upstream.Tools, e.to.Served})
	if now != nil && u.filter.MayCall(now.Item) {
		return now.Tool
	}
	return nil
}

func (e *exchange) awaitApproval() bool {
	ticket, refusal := e.pending.Wait(e.ctx)
	e.pending = nil
	return e.takeTicket(ticket, refusal)
}

// takeTicket acts on the gate's decision. The exchange keeps a ticket until finish records the outcome with it.
func (e *exchange) takeTicket(ticket *gate.Ticket, refusal *gate.Refusal) bool {
	if refusal != nil {
		e.gateRefused(refusal)
		return false
	}
	e.mu.Lock()
	cancelled := e.done
	if !cancelled {
		e.ticket = ticket
	}
	e.mu.Unlock()
	if cancelled {
		ticket.Withdraw(errors.New("the client cancelled it before it was sent"))
		return false
	}
	if ticket.Approved() {
		e.approved = true
	}
	return true
}

// trySend sends the request to its server. It reports false, having sent nothing, if the server is no longer ready.
func (e *exchange) trySend(m *wire.Message) bool {
	conn := e.to.ready()
	return conn != nil && e.send(conn, e.addressed(m.Body), m.Meta, m.Extra, 0)
}

// restartServer starts the server again, which has ended or listed anew since the request's item was found.
// If the item is no longer as it was, the request goes back to being found.
func (e *exchange) restartServer() bool {
	lease := e.to.binding.lease
	_, err := lease.Start(e.ctx)
	if errors.Is(err, supervisor.ErrReleased) {
		return e.startOver()
	}
	if err != nil {
		e.Fail(err)
		return false
	}
	lists := lease.Catalogue()
	if !e.to.unchangedIn(lists) {
		return e.startOver()
	}
	e.to = &destination{Item: e.to.Item, binding: e.to.binding, lists: lists}
	return true
}

// startOver clears e.to and gives up the ticket, so that the request is found and admitted afresh.
// A request that a person has approved fails instead: they approved a call to the server as it was.
func (e *exchange) startOver() bool {
	if e.approved {
		e.Fail(errors.New("it changed while this request waited, which was not sent; make it again"))
		return false
	}
	e.mu.Lock()
	ticket, cancelled := e.ticket, e.done
	e.ticket = nil
	e.mu.Unlock()
	if cancelled {
		return false
	}
	if ticket != nil {
		ticket.Withdraw(errors.New("its server changed before it was sent, so it goes through the gate again"))
	}
	e.to = nil
	return true
}
