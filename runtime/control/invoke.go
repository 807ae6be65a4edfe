package control

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/server/launch"
)

// OwnName is the server that aura's own tools belong to, in rules and in the audit.
const OwnName = "aura"

// Invoke carries out the named operation, from JSON to JSON, after every check: the caller's capability and reach,
// then the gate, then a person where the operation lets new code run. The owner is that person, and skips the last two.
func (s *Service) Invoke(
	ctx context.Context,
	caller Caller,
	name string,
	input jsontext.Value,
) (jsontext.Value, error) {
	op, req, err := s.check(ctx, caller, name, input)
	if KindOf(err) == Forbidden {
		s.recordForbidden(ctx, caller, op, input, err)
	}
	if err != nil {
		return nil, err
	}
	if caller.Has(Owner) || !op.gated() {
		return req.run(ctx, caller)
	}
	if req.gatedAs != nil {
		op.Name = manageServer
		input, err = json.Marshal(req.gatedAs)
		if err != nil {
			return nil, err
		}
	}
	ticket, err := s.pass(ctx, caller, op, input)
	if err != nil {
		return nil, err
	}
	output, err := s.confirmAndRun(ctx, caller, op, req, input)
	if err != nil {
		ticket.Fail(err)
		return nil, err
	}
	ticket.Finish(output, false)
	return output, nil
}

// recordForbidden puts a call that its caller may not make in the audit, if it would have been there had it run.
func (s *Service) recordForbidden(ctx context.Context, caller Caller, op Operation, input jsontext.Value, why error) {
	if !op.gated() && !op.Relays {
		return
	}
	call := ToolCall{Tool: op.Name}
	switch {
	case op.Needs == Owner || !input.IsValid(): // the owner's operations take secrets
	case op.gated():
		call.Arguments = input
	default:
		_ = json.Unmarshal(input, &call) // an input that names no tool is recorded under the operation
	}
	s.checkpoint(ctx, caller).Forbid(caller.Name, call.Tool, call.Arguments, why.Error())
}

// gated reports whether the gate decides and records the operation. One that is no tool and changes nothing itself
// is like a client's request for the list of tools, which the gate does not see either.
func (op Operation) gated() bool {
	isTool := op.Toolset != ""
	changes := !op.ReadOnly && !op.Relays
	return isTool || changes
}

// InvokeAdmitted is Invoke for a tool call that the router has already taken through the gate.
func (s *Service) InvokeAdmitted(
	ctx context.Context,
	caller Caller,
	name string,
	input jsontext.Value,
) (jsontext.Value, error) {
	op, req, err := s.check(ctx, caller, name, input)
	if err != nil {
		return nil, err
	}
	return s.confirmAndRun(ctx, caller, op, req, input)
}

// Check says why Invoke would refuse before it came to the gate, so that nobody is asked about a call that cannot run.
func (s *Service) Check(ctx context.Context, caller Caller, name string, input jsontext.Value) error {
	_, _, err := s.check(ctx, caller, name, input)
	return err
}

// check reads the input, and holds the caller to the request's terms.
func (s *Service) check(
	ctx context.Context,
	caller Caller,
	name string,
	input jsontext.Value,
) (Operation, request, error) {
	op, err := s.Operation(name)
	if err != nil {
		return op, request{}, err
	}
	// Where no input could help the caller, the missing capability is reported ahead of any fault in the input.
	if op.Or == "" && !caller.Has(op.Needs) {
		return op, request{}, lacks(caller, name, op.Needs)
	}
	req, err := op.decode(input)
	if err != nil {
		return op, req, err
	}
	if !caller.Has(req.needs) {
		return op, req, lacks(caller, name, req.needs)
	}
	if err := s.checkHold(ctx, caller, op, req.terms); err != nil {
		return op, req, err
	}
	return op, req, mayEdit(caller, req.layer)
}

func lacks(caller Caller, operation string, needed Capability) error {
	return Errorf(Forbidden, "%s needs the capability %q, which %s lacks", operation, needed, caller.Name)
}

func (s *Service) checkpoint(ctx context.Context, caller Caller) *gate.Checkpoint {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	observer := snapshot.Telemetry.Operations(telemetry.Header(ctx))
	return s.Host.Gate.Checkpoint(snapshot.Plan, snapshot.Env).As(caller).Observed(observer)
}

// asTool screens an operation as the tool of the same name.
func asTool(checkpoint *gate.Checkpoint, op Operation) *gate.Tool {
	offer := gate.Offer{Name: op.Name, Served: op.Name, Definition: jsontext.Value(`{}`), Relays: op.Relays}
	if op.ReadOnly {
		offer.Definition = jsontext.Value(`{"annotations":{"readOnlyHint":true}}`)
	}
	return checkpoint.Screen(&launch.Spec{Server: &resolver.Server{Name: OwnName, Builtin: OwnName}}, []gate.Offer{offer})[0]
}

// pass takes an operation through the gate as the tool of the same name.
func (s *Service) pass(ctx context.Context, caller Caller, op Operation, input jsontext.Value) (*gate.Ticket, error) {
	checkpoint := s.checkpoint(ctx, caller)
	tool := asTool(checkpoint, op)
	ticket, refusal := checkpoint.Pass(
		ctx,
		gate.Call{Tool: tool, Client: caller.Name, Arguments: input, Unattended: caller.Unattended},
	)
	if refusal != nil {
		return nil, &Error{Kind: Forbidden, Err: refusal}
	}
	return ticket, nil
}

func (s *Service) confirmAndRun(
	ctx context.Context,
	caller Caller,
	op Operation,
	req request,
	input jsontext.Value,
) (jsontext.Value, error) {
	if req.widens {
		if err := s.confirm(ctx, caller, op.Name, input, "It lets new code run on this machine."); err != nil {
			return nil, err
		}
	}
	return req.run(ctx, caller)
}

// confirm waits for a person, whatever the mode and the rules allow, unless the caller is that person.
func (s *Service) confirm(ctx context.Context, caller Caller, name string, input jsontext.Value, reason string) error {
	if caller.Has(Owner) {
		return nil
	}
	demand := gate.Demand{
		Client:     caller.Name,
		Tool:       name,
		Arguments:  input,
		Reason:     reason,
		Unattended: caller.Unattended,
	}
	if err := s.checkpoint(ctx, caller).Confirm(ctx, demand); err != nil {
		return &Error{Kind: Forbidden, Err: err}
	}
	return nil
}
