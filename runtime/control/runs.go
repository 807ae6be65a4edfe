package control

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	mostRunning  = 64        // for one caller
	mostKept     = 256       // ended runs, of all callers
	mostKeptSize = 128 << 20 // bytes of their results
	keptFor      = time.Hour
	usualWait    = 30 // seconds
	longestWait  = 600
)

// RunResultName is the operation whose result is another tool's.
const RunResultName = "run_result"

// runService calls tools in the background, for a model that would otherwise wait on each.
type runService struct{ *Service }

func (s runService) operations(t *Table) {
	addWithTerms(t, s.StartRun, ToolCall.terms, Operation{
		Name:    "run_start",
		Summary: "Call one of the project's tools in the background, and get the run's id at once. Use it for slow calls, or for several at a time.",
		Toolset: "runs",
		Needs:   Call,
		Narrows: true,
		Relays:  true,
	})
	add(t, s.WaitForRun, Operation{
		Name:     "run_wait",
		Summary:  "Wait until a run ends or the time is up, and get its state.",
		Toolset:  "runs",
		Needs:    Call,
		Narrows:  true,
		ReadOnly: true,
	})
	add(t, s.CancelRun, Operation{
		Name:    "run_cancel",
		Summary: "Cancel a run. What its tool has done already is not undone.",
		Toolset: "runs",
		Needs:   Call,
		Narrows: true,
		Relays:  true,
	})
	add(t, s.LoadRun, Operation{
		Name:     RunResultName,
		Summary:  "Get the result of a run that is done, as its tool gave it.",
		Toolset:  "runs",
		Needs:    Call,
		Narrows:  true,
		ReadOnly: true,
	})
}

// StartRun begins a call that outlives this request.
func (s runService) StartRun(ctx context.Context, caller Caller, in ToolCall) (Run, error) {
	return s.runs.start(ctx, caller.ID(), in.Tool, func(ctx context.Context) (jsontext.Value, error) {
		called, err := toolService(s).Call(ctx, caller, CallInput{ToolCall: in})
		return called.Result, err
	})
}

// RunInput names a run.
type RunInput struct {
	ID string `json:"id" jsonschema:"As run_start gave it."`
}

// WaitInput names a run, and how long to wait for it.
type WaitInput struct {
	RunInput

	Seconds *int `json:"seconds,omitzero" jsonschema:"From 0 to 600. By default, 30."`
}

// WaitForRun returns a run once it has ended, or as it stands when the time is up.
func (s runService) WaitForRun(ctx context.Context, caller Caller, in WaitInput) (Run, error) {
	seconds := *cmp.Or(in.Seconds, new(usualWait))
	if seconds < 0 || seconds > longestWait {
		return Run{}, Errorf(Invalid, "seconds must be from 0 to %d", longestWait)
	}
	found, err := s.runs.wait(ctx, caller.ID(), in.ID, time.Duration(seconds)*time.Second)
	return found.Run, err
}

// CancelRun tells a run's server to stop. A run that has ended stays as it is.
func (s runService) CancelRun(ctx context.Context, caller Caller, in RunInput) (Run, error) {
	found, err := s.runs.find(caller.ID(), in.ID)
	if err != nil {
		return Run{}, err
	}
	found.cancel()
	return s.WaitForRun(ctx, caller, WaitInput{RunInput: in})
}

// LoadRun returns the result of a run that is done.
func (s runService) LoadRun(_ context.Context, caller Caller, in RunInput) (Called, error) {
	found, err := s.runs.find(caller.ID(), in.ID)
	if err != nil {
		return Called{}, err
	}
	switch found.State {
	case RunDone:
		return Called{found.result}, nil
	case RunRunning:
		return Called{}, Errorf(Invalid, "the run %s has not ended; wait for it with run_wait", in.ID)
	default:
		return Called{}, fmt.Errorf("the run %s has no result: %s", in.ID, cmp.Or(found.Error, "it was cancelled"))
	}
}

// RunState says how far a run has come.
type RunState string

// The states of a run. One that is done may still hold a tool error.
const (
	RunRunning   RunState = "running"
	RunDone      RunState = "done"
	RunFailed    RunState = "failed"
	RunCancelled RunState = "cancelled"
)

// Run is a tool call that goes on in the background.
type Run struct {
	ID      string    `json:"id"`
	Tool    string    `json:"tool"`
	State   RunState  `json:"state"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Error   string    `json:"error,omitzero"`
	Bytes   int       `json:"bytes,omitzero"` // the size of its result
}
