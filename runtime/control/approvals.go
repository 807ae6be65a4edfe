package control

import (
	"cmp"
	"context"
	"errors"
	"time"

	"aura/runtime/gate"
)

// ApprovalOps answer the calls that wait for the user, and take back answers of "always".
type ApprovalOps struct {
	List    Op[struct{}, Approvals]
	Approve Op[ApproveInput, gate.Answered]
	Deny    Op[DenyInput, gate.Answered]
	Forget  Op[ForgetInput, Forgotten]
}

type approvalService struct{ *Service }

func (s approvalService) operations(t *Table) ApprovalOps {
	return ApprovalOps{
		List: add(t, s.Approvals, Operation{
			Name:     "approvals",
			Summary:  "List the calls that wait for the user, of every project.",
			Needs:    Owner,
			ReadOnly: true,
			Runs:     InRunningDaemon,
		}),
		Approve: add(t, s.Approve, Operation{
			Name:    "approve",
			Summary: "Let a waiting call run, and perhaps all later ones.",
			Needs:   Owner,
			Runs:    InRunningDaemon,
		}),
		Deny: add(t, s.Deny, Operation{
			Name:    "deny",
			Summary: "Refuse a waiting call, or dismiss a declined one.",
			Needs:   Owner,
			Runs:    InRunningDaemon,
		}),
		Forget: add(t, s.Forget, Operation{
			Name:    "permissions_forget",
			Summary: "Remove remembered approvals.",
			Needs:   Owner,
		}),
	}
}

// Approvals are the calls that the user can answer, of every project.
type Approvals struct {
	Pending []gate.Request `json:"pending"`
	// Declined are calls that a client refused, perhaps unseen. An approval lets one through when it is made again.
	Declined []gate.Request `json:"declined"`
	// Now is the daemon's time, by which the calls expire.
	Now time.Time `json:"now,omitzero"`
}

// Approvals lists what waits for the user.
func (s approvalService) Approvals(context.Context, Caller, struct{}) (Approvals, error) {
	return Approvals{s.Host.Gate.Pending(), s.Host.Gate.Declined(), time.Now()}, nil
}

// DenyInput names a call that waits.
type DenyInput struct {
	ID string `json:"id"`
}

// ApproveInput names a call that waits, and how far the approval reaches.
type ApproveInput struct {
	ID     string      `json:"id"`
	Always gate.Answer `json:"always,omitzero" enum:"tool,server" jsonschema:"Remember it for this tool, or for all of its server's."`
}

// Approve lets a call run.
func (s approvalService) Approve(_ context.Context, _ Caller, in ApproveInput) (gate.Answered, error) {
	return s.answer(in.ID, cmp.Or(in.Always, gate.Once))
}

// Deny refuses a call.
func (s approvalService) Deny(_ context.Context, _ Caller, in DenyInput) (gate.Answered, error) {
	return s.answer(in.ID, gate.No)
}

func (s approvalService) answer(id string, answer gate.Answer) (gate.Answered, error) {
	answered, err := s.Host.Gate.Answer(id, answer)
	switch {
	case errors.Is(err, gate.ErrNotWaiting):
		err = &Error{Kind: NotFound, Err: err}
	case errors.Is(err, gate.ErrOnlyOnce):
		err = &Error{Kind: Invalid, Err: err}
	}
	return answered, err
}
