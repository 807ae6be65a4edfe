package router

import (
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// Decide is aura's own method that takes the params of a tool call, sends nothing, and answers with a gate.Decision.
// It would let a model probe the rules, so only a session with MayDecide has it.
const Decide = "aura/decide"

func (e *exchange) decide(m *wire.Message) {
	t := target{upstream.Tools, m.Body.Text("name")}
	arguments := m.Body.Get("arguments").Clone()
	e.spawn(func() {
		if e.find(nil, t, nil) {
			decision := e.to.binding.checkpoint.Decide(e.to.Tool, arguments)
			e.result(wire.Members(wire.Encode(decision)))
		}
	})
}
