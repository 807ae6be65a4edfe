package control

import (
	"errors"
	"fmt"
	"time"

	"aura/config/diag"
	"aura/runtime/gate"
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

// hint suggests the nearest known word, or else lists them.
func hint(word string, known []string) string {
	if nearest := diag.DidYouMean(word, known); nearest != "" {
		return nearest
	}
	return "use " + diag.OneOf(known)
}
