package token

import (
	"context"
	"errors"
)

var errNotSignedIn = errors.New(`sign in, and send the access token as "Authorization: Bearer TOKEN"`)

// People knows the tokens that an OpenID provider has issued.
type People interface {
	// Identify returns who a token speaks for, given its text and its hash. Its errors are a [Refusal].
	Identify(ctx context.Context, text, hash string) (Identity, error)
	// Holds reports whether a person may still do what an identity says, whether or not their token has expired.
	Holds(who Identity) bool
}

// Admit makes the set accept people's tokens beside its own. It must be called before the set is in use.
func (set *Set) Admit(people People) { set.people = people }

// Refusal is why a person is not let in, in words that a stranger may read.
type Refusal struct {
	Status int // of HTTP
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }
