// Package launch fills in a resolved definition with one caller's variables, files and secrets.
package launch

import (
	"aura/config"
	"aura/config/home"
	"aura/config/identity"
	"aura/config/network"
	"aura/resolver"
	"aura/runtime/secret"
)

// DataVariable names a server's data folder. aura sets it, whatever the caller has.
const DataVariable = "AURA_DATA_DIR"

// Spec is all that is needed to start or reach one server.
type Spec struct {
	Server  *resolver.Server
	Project string // the folder that {project} stands for
	Owner   string // see Owner
	// Key identifies a process: it covers all that follows, values included, what the watched files hold, and the
	// server's name and package. It leaves out what only the router reads (timeout, tools, prefix), so changing
	// those restarts nothing.
	Key string
	// CatalogueKey is Key without the base environment, so that a catalogue cached from a terminal serves any client.
	CatalogueKey string
	Caller       *Caller
	Policy       *config.Policy // the administrator's; nil when there is none

	Command []secret.Value
	Env     map[string]secret.Value // the base environment and the entry's own
	Dir     string
	Data    string   // a folder of its own that outlives updates; empty unless it is confined or names DataVariable
	Sole    bool     // no other process may use Data while this one runs
	Queue   string   // if set, calls go out one at a time among all processes that have the same
	Access  *Access  // nil means unconfined
	Watch   []string // patterns of package watch: when these files change, so may Key

	URL          secret.Value
	Headers      map[string]secret.Value
	ClientID     string
	ClientSecret secret.Value
	PrivateKey   secret.Value            // PEM
	Parameters   map[string]secret.Value // for the issuer

	HeadersCommand []secret.Value
	Certificate    string // the path of a client certificate
	CertificateKey string // and of its key, which may be the same file

	Document string                  // an OpenAPI document's absolute path, or its URL
	Inputs   map[string]secret.Value // a built-in server's inputs

	Secrets []secret.Value // the values within the above that logs, errors and the audit must mask
}

// Caller is what a spec was made from, which pinning and installing its package need. No server gets it.
type Caller struct {
	Plan *resolver.Plan
	Env  home.Env
}

// Access is a sandbox grant with absolute paths.
type Access struct {
	Read    []string
	Write   []string
	Network bool
	Ports   []int
	Hosts   []network.Rule

	StatesHome bool // the definition sets HOME, so the server gets no private one
	// HeldBy is the policy that allows the server its Hosts, and not their ports on any host. It may be nil.
	HeldBy *config.Policy
}

// Kind is how a server is reached.
type Kind string

// The kinds.
const (
	Process Kind = "process" // a command, over its stdin and stdout
	Remote  Kind = "remote"  // a URL
	Builtin Kind = "builtin" // aura's own code, in this process
	OpenAPI Kind = "openapi" // an HTTP API, which aura serves as tools
)

// Kind returns how the server is reached.
func (s *Spec) Kind() Kind {
	switch {
	case s.Server.Builtin != "":
		return Builtin
	case s.Document != "":
		return OpenAPI
	case len(s.Command) > 0:
		return Process
	}
	return Remote
}

// Identity is that of the repository in which the server is used.
func (s *Spec) Identity() identity.Identity {
	if s.Caller == nil {
		return identity.Identity{}
	}
	return s.Caller.Plan.Identity
}

// Environment returns Env as the server gets it.
func (s *Spec) Environment() home.Env {
	env := make(home.Env, len(s.Env))
	for name, value := range s.Env {
		env[name] = value.Reveal()
	}
	return env
}

// Arguments returns Command as the server gets it.
func (s *Spec) Arguments() []string { return Reveal(s.Command) }

// Reveal returns a command as its program gets it.
func Reveal(command []secret.Value) []string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = word.Reveal()
	}
	return words
}
