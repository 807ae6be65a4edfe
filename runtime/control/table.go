// Package control holds aura's operations, each written once with its input and the capability that it needs.
// The CLI, the HTTP API, /internal/mcp and the dashboard are faces on its table.
package control

import (
	"context"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
)

// Operation is one row of the table. Make one with define.
type Operation struct {
	Name     string     // the tool's name, and the last segment of its path under /api/v1
	Summary  string     // for a model: what it does and when to use it
	Toolset  string     // its toolset on /internal/mcp; empty keeps it off that face
	Needs    Capability // unless the input has a method `Needs() Capability`, which then decides
	ReadOnly bool       // it changes nothing, and may be fetched with GET
	// Widens says that it lets new code run, so a token or a model must wait for a person.
	// An input with a method `Widens() bool` decides for itself.
	Widens bool

	input, output reflect.Type
	bind          func(jsontext.Value) (request, error)
}

// A request is an operation with its input read, ready to be checked and run.
type request struct {
	needs  Capability
	widens bool
	layer  config.Scope
	run    func(context.Context, Caller) (jsontext.Value, error)
}

// define completes a row with the method that carries it out. In and Out are structs. Their fields have json tags,
// with omitzero on what is optional; jsonschema:"a description"; and enum:"a,b" where there is a choice.
func define[In, Out any](method func(context.Context, Caller, In) (Out, error), op Operation) Operation {
	op.input, op.output = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	op.bind = func(raw jsontext.Value) (request, error) {
		in, err := decodeInput[In](raw)
		if err != nil {
			return request{}, Errorf(Invalid, "%s: %w", op.Name, err)
		}
		req := request{needs: op.Needs, widens: op.Widens}
		if it, ok := any(in).(interface{ Needs() Capability }); ok {
			req.needs = it.Needs()
		}
		if it, ok := any(in).(interface{ Widens() bool }); ok {
			req.widens = it.Widens()
		}
		if it, ok := any(in).(interface{ layer() config.Scope }); ok {
			req.layer = it.layer()
		}
		req.run = func(ctx context.Context, caller Caller) (jsontext.Value, error) {
			out, err := method(ctx, caller, in)
			if err != nil {
				return nil, err
			}
			return json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		}
		return req, nil
	}
	return op
}

// Operations returns the table. Each topic's file holds its own rows.
func (s *Service) Operations() []Operation {
	return slices.Concat(
		s.assistantOperations(), s.daemonOperations(), s.callOperations(), s.configOperations(),
		s.trustOperations(), s.marketplaceOperations(), s.permissionOperations(), s.accessOperations(),
	)
}

// Invoke checks the caller against the named operation and carries it out, from JSON to JSON.
func (s *Service) Invoke(ctx context.Context, caller Caller, name string, input jsontext.Value) (jsontext.Value, error) {
	table := s.Operations()
	at := slices.IndexFunc(table, func(op Operation) bool { return op.Name == name })
	if at < 0 {
		return nil, Errorf(NotFound, "there is no operation %q", name)
	}
	req, err := table[at].bind(input)
	if err != nil {
		return nil, err
	}
	if !caller.Has(req.needs) {
		return nil, Errorf(Forbidden, "%s needs the capability %q, which %s lacks", name, req.needs, caller.Name)
	}
	if err := caller.MayEdit(req.layer); err != nil {
		return nil, err
	}
	return req.run(ctx, caller)
}
