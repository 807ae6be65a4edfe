package router

import (
	"errors"

	"aura/runtime/server/supervisor"
	"aura/runtime/wire"
)

// confirmCommits asks the user whether a server that is held at an unknown commit may start, and returns nil if so.
// Only a tool call asks: clients read prompts and resources without the user's doing anything.
func (e *exchange) confirmCommits(m *wire.Message, t target, b *binding, held *supervisor.Held) error {
	if held.Accepted() { // the start that was held began before the user answered
		b.lease.Launch()
		return nil
	}
	if e.method != wire.CallTool {
		return e.session.failure(b.server.Name, held)
	}
	refusal := e.observed(b.checkpoint).ConfirmCommits(e.ctx, e.gateCall(m), t.name, held.Commits, held.Accepted)
	if refusal != nil {
		return refusal
	}
	e.approved = true
	if err := held.Accept(); err != nil {
		return e.session.failure(b.server.Name, err)
	}
	return nil
}

// firstHeld returns the first of some servers that is held at an unknown commit, or nil.
func firstHeld(bindings []*binding) (*binding, *supervisor.Held) {
	for _, b := range bindings {
		if held, ok := errors.AsType[*supervisor.Held](b.problem()); ok {
			return b, held
		}
	}
	return nil, nil
}
