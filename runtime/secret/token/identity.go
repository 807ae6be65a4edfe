// Package token issues and checks the bearer tokens with which HTTP clients reach a project.
package token

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"aura/config/diag"
)

// Capability is a kind of thing that a caller may do.
type Capability string

// The capabilities. None implies another.
const (
	Read      Capability = "read"      // list and read
	Call      Capability = "call"      // call tools
	Operate   Capability = "operate"   // restart and stop servers
	Configure Capability = "configure" // change the project's files
	Owner     Capability = "owner"     // trust, approvals, permissions, secrets and tokens; no token can have it
)

var errOwner = errors.New(`no token can have "owner"; it belongs to the command line and "aura ui"`)

// Grantable returns the capabilities that a token can have.
func Grantable() []Capability { return []Capability{Read, Call, Operate, Configure} }

// ParseCapabilities reads a list such as "read,call", which is also what an empty one means.
func ParseCapabilities(list string) ([]Capability, error) {
	var known []string
	for _, c := range Grantable() {
		known = append(known, string(c))
	}
	named := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if len(named) == 0 {
		return []Capability{Read, Call}, nil
	}
	for _, name := range named {
		if name == string(Owner) {
			return nil, errOwner
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown capability %q; use %s", name, diag.OneOf(known))
		}
	}
	return slices.DeleteFunc(Grantable(), func(c Capability) bool { return !slices.Contains(named, string(c)) }), nil
}

// Identity is who a token speaks for: the holder of one of aura's own tokens, or a person who has signed in.
type Identity struct {
	Name    string       `json:"name"`
	Project string       `json:"project"`
	Can     []Capability `json:"can"`
	Expires time.Time    `json:"expires,omitzero"` // of the token that was shown; zero if it lasts until revoked
	Held    Held         `json:"-"`
	// Key tells two identities of one name apart, and owns their sessions, results and records.
	// It is the hash of one of aura's tokens, and for a person a hash that outlasts each of their tokens.
	Key string `json:"-"`
	// SignedIn is set for a person whom an OpenID provider vouches for.
	SignedIn bool `json:"-"`
	// Groups are a person's, from which their roles follow.
	Groups []string `json:"-"`
}

// Held has the toolsets to which each capability is held. A capability that is not in it reaches everything.
// A server is listed with [ServerPrefix].
type Held map[Capability][]string

// ServerPrefix tells a server from a toolset, so that neither stands in for the other when names come and go.
const ServerPrefix = "server:"

// Grant adds capabilities that reach some toolsets, or everything if none are named.
// Each keeps to the toolsets that it was granted with, so that reading all and calling some is not calling all.
func (i *Identity) Grant(can []Capability, toolsets []string) {
	held := Held{}
	maps.Copy(held, i.Held)
	for _, c := range can {
		_, wasHeld := held[c]
		reachesAll := len(toolsets) == 0 || i.Allows(c) && !wasHeld
		if reachesAll {
			delete(held, c)
		} else {
			held[c] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(held[c], toolsets))))
		}
	}
	i.Held = held
	i.Can = slices.DeleteFunc(Grantable(), func(c Capability) bool { return !i.Allows(c) && !slices.Contains(can, c) })
}

// Allows reports whether the identity has a capability.
func (i Identity) Allows(c Capability) bool { return slices.Contains(i.Can, c) }

// Expired reports whether the identity's token has run out.
func (i Identity) Expired(now time.Time) bool { return !i.Expires.IsZero() && !now.Before(i.Expires) }

// SameAccess reports whether two identities have one name and may do the same.
// A person stays the same under another name.
func (i Identity) SameAccess(other Identity) bool {
	sameToolsets := maps.EqualFunc(i.Held, other.Held, slices.Equal)
	sameName := i.Name == other.Name || i.SignedIn
	return sameName && slices.Equal(i.Can, other.Can) && sameToolsets
}

// The reasons that a request has no identity.
var (
	ErrMissing = errors.New(
		`a token is needed: run "aura token create NAME" in the project, and send it as "Authorization: Bearer TOKEN"`,
	)
	ErrUnknown = errors.New(`the token is unknown or was revoked; "aura token create NAME" makes a new one`)
)

// ExpiredError says when a token ran out. It counts as [ErrUnknown].
type ExpiredError struct{ At time.Time }

func (e *ExpiredError) Error() string {
	return fmt.Sprintf(
		`the token expired at %s; "aura token create NAME" makes a new one`,
		e.At.UTC().Format(time.RFC3339),
	)
}

// Is implements [errors.Is].
func (e *ExpiredError) Is(target error) bool { return target == ErrUnknown }

// Challenge sets the header that goes with a 401 for err, and returns the status to answer with.
// With any status but 500, the error is for the caller to read.
func Challenge(w http.ResponseWriter, err error) (status int) {
	refusal, isRefusal := errors.AsType[*Refusal](err)
	_, expired := errors.AsType[*ExpiredError](err)
	switch {
	case expired:
		const challenge = `Bearer realm="aura", error="invalid_token", error_description="the token expired"`
		w.Header().Set("WWW-Authenticate", challenge)
	case isRefusal && refusal.Status != http.StatusUnauthorized:
		return refusal.Status
	case errors.Is(err, ErrMissing), errors.Is(err, errNotSignedIn):
		w.Header().Set("WWW-Authenticate", `Bearer realm="aura"`)
	case isRefusal, errors.Is(err, ErrUnknown):
		w.Header().Set("WWW-Authenticate", `Bearer realm="aura", error="invalid_token"`)
	default:
		return http.StatusInternalServerError
	}
	return http.StatusUnauthorized
}

type contextKey struct{}

type outcome struct {
	who Identity
	err error
}

// With returns a context that carries the outcome of authenticating a request.
func With(ctx context.Context, who Identity, err error) context.Context {
	return context.WithValue(ctx, contextKey{}, outcome{who, err})
}

// From returns what [With] stored.
func From(ctx context.Context) (Identity, error) {
	found, ok := ctx.Value(contextKey{}).(outcome)
	if !ok {
		return Identity{}, ErrMissing
	}
	return found.who, found.err
}
