package control

import (
	"errors"
	"fmt"
	"time"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace/store"
	"aura/runtime/gate"
	"aura/runtime/project/edit"
)

// Kind sorts errors, so that each face can report them in its own terms.
type Kind string

// The kinds. An error of no kind is a plain failure.
const (
	Invalid   Kind = "invalid"
	Forbidden Kind = "forbidden"
	NotFound  Kind = "not_found"
	Limited   Kind = "rate_limited"
)

// Error is an error of a known kind.
type Error struct {
	Kind Kind
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an error of a known kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// KindOf returns an error's kind, or "" for a plain failure.
func KindOf(err error) Kind {
	if RetryAfter(err) > 0 {
		return Limited
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return ""
}

// RetryAfter returns how long to wait after an error of the kind Limited, and 0 for any other.
func RetryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		return refusal.RetryAfter
	}
	return 0
}

// Details describe an error that a caller can get round, so that a program need not read its message.
type Details struct {
	Cause  diag.Cause    `json:"cause"`
	Fact   string        `json:"fact"`          // the message without its advice for a terminal
	Name   string        `json:"name,omitzero"` // of the server or the entry that it is about
	Inputs []edit.Wanted `json:"inputs,omitempty"`
	Young  []edit.Young  `json:"young,omitempty"`
	Tests  []TestResult  `json:"tests,omitempty"` // those that failed
}

// DetailsOf returns an error's details, or nil if it has none.
func DetailsOf(err error) *Details {
	if missing, ok := errors.AsType[*edit.InputsError](err); ok {
		return &Details{Cause: diag.InputsNeeded, Fact: "more inputs are needed", Inputs: missing.Wanted}
	}
	if young, ok := errors.AsType[*edit.YoungError](err); ok {
		return &Details{Cause: diag.TooYoung, Fact: "every release that fits is too young", Young: young.Young}
	}
	if refusal, ok := errors.AsType[*config.Refusal](err); ok {
		return &Details{Cause: diag.ByPolicy, Fact: refusal.Reason()}
	}
	if errors.Is(err, store.ErrTooYoung) {
		return &Details{Cause: diag.TooYoung, Fact: "every release that fits is too young"}
	}
	if tests, ok := errors.AsType[*testsError](err); ok {
		return &Details{Cause: diag.TestsFailed, Fact: tests.fact, Tests: tests.failed}
	}
	if obstacle, ok := errors.AsType[*diag.Obstacle](err); ok {
		return &Details{Cause: obstacle.Cause, Fact: obstacle.Fact, Name: obstacle.Name}
	}
	return nil
}

// hint suggests the nearest known word, or else lists them.
func hint(word string, known []string) string {
	if nearest := diag.DidYouMean(word, known); nearest != "" {
		return nearest
	}
	return "use " + diag.OneOf(known)
}
