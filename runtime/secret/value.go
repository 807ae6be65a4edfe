// Package secret stores the user's secrets and keeps them out of what aura prints.
package secret

import (
	"fmt"
	"io"
)

const hidden = "***"

// Value is text that is, or may contain, a secret. It prints and marshals as ***.
type Value struct {
	// A pointer, so that fmt shows only an address when a Value is an unexported field of something else.
	text *string
}

// New wraps text.
func New(text string) Value { return Value{&text} }

// Reveal returns the text, for the one place that must hand it on.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// Format hides the text from every fmt verb.
func (Value) Format(w fmt.State, _ rune) { _, _ = io.WriteString(w, hidden) }

// MarshalText hides the text from encoders.
func (Value) MarshalText() ([]byte, error) { return []byte(hidden), nil }
