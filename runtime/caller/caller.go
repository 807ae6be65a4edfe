// Package caller says who a session or an operation is for: the user, a model that the user runs, or a token's holder.
package caller

import (
	"cmp"
	"slices"

	"aura/config/home"
	"aura/runtime/secret/token"
)

// Caller is made once, where a request comes in, and passed down unchanged.
type Caller struct {
	Name string   // as the audit shows it; for a session, empty takes the name that the client gives itself
	Dir  string   // the folder that the caller works in
	Env  home.Env // the caller's variables
	Can  []token.Capability
	Held token.Held // the toolsets to which its capabilities are held
	// User names the token or the signed-in person behind a request. It is empty for whoever owns this installation.
	User string
	// Key tells two users of one name apart; see [token.Identity]. It is empty when User is.
	Key string
	// SignedIn is set when User is a person whom an OpenID provider vouches for.
	SignedIn bool
	// DirIsGuess is set when Dir is only where a client happened to start. With no project there, its roots decide.
	DirIsGuess bool
	// Confined is set for a token, which reaches its own project alone: no other project's state, and not the global file.
	Confined bool
	// Unattended is set where nobody can run `aura approve`, so that what needs a person is refused at once.
	Unattended bool
	// OnPage is set for the dashboard, which has a control wherever a terminal is told to run a command.
	OnPage bool
}

// User is the person who owns this installation, at the CLI or the dashboard.
func User(name, dir string, env home.Env) Caller {
	return Caller{Name: name, Dir: dir, Env: env, Can: append(token.Grantable(), token.Owner)}
}

// Assistant is a model that the user's own client runs. It can do all that the user can, except act as the owner.
func Assistant(name, dir string, env home.Env) Caller {
	return Caller{Name: name, Dir: dir, Env: env, Can: token.Grantable()}
}

// Bearer is whoever holds a token.
func Bearer(who token.Identity, env home.Env) Caller {
	return Caller{
		Name:     who.Name,
		Dir:      who.Project,
		Env:      env,
		Can:      who.Can,
		Held:     who.Held,
		User:     who.Name,
		Key:      who.Key,
		SignedIn: who.SignedIn,
		Confined: true,
	}
}

// ID is the same for all of one caller's connections. A person's name may change, so it is no part of theirs.
func (c Caller) ID() string { return cmp.Or(c.Key, "\x00"+c.Name) + "\x00" + c.Dir }

// HasEverywhere reports whether the caller holds a capability that is not held to toolsets.
func (c Caller) HasEverywhere(capability token.Capability) bool {
	_, held := c.Held[capability]
	return c.Has(capability) && !held
}

// Person is the key of a person who has signed in, and empty for any other caller.
func (c Caller) Person() string {
	if !c.SignedIn {
		return ""
	}
	return c.Key
}

// Has reports whether the caller holds a capability.
func (c Caller) Has(capability token.Capability) bool { return slices.Contains(c.Can, capability) }
