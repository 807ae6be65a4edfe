package control

import (
	"cmp"
	"context"
	"errors"

	"aura/runtime/gate"
)

// Approvals are the calls that the user can answer, of every project.
type Approvals struct {
	Pending []gate.Request `json:"pending"`
	// Declined are calls that a client refused, perhaps unseen. An approval lets one through when it is made again.
	Declined []gate.Request `json:"declined"`
}

// Approvals lists what waits for the user.
func (s *Service) Approvals(context.Context, Caller, struct{}) (Approvals, error) {
	return Approvals{s.Host.Gate.Pending(), s.Host.Gate.Declined()}, nil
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
func (s *Service) Approve(_ context.Context, _ Caller, in ApproveInput) (gate.Answered, error) {
	return s.answer(in.ID, cmp.Or(in.Always, gate.Once))
}

// Deny refuses a call.
func (s *Service) Deny(_ context.Context, _ Caller, in DenyInput) (gate.Answered, error) {
	return s.answer(in.ID, gate.No)
}

func (s *Service) answer(id string, answer gate.Answer) (gate.Answered, error) {
	answered, err := s.Host.Gate.Answer(id, answer)
	switch {
	case errors.Is(err, gate.ErrNotWaiting):
		err = &Error{Kind: NotFound, Err: err}
	case errors.Is(err, gate.ErrOnlyOnce):
		err = &Error{Kind: Invalid, Err: err}
	}
	return answered, err
}
