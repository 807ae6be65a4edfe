// Package config finds, parses, checks, merges and edits aura.jsonc files. It uses no network and starts no process.
package config

import (
	"time"

	"aura/config/diag"
	"aura/config/git"
	"aura/config/identity"
	"aura/config/jsonc"
)

// Scope says whose a layer is.
type Scope string

// The scopes, lowest first.
const (
	Global   Scope = "global"
	Project  Scope = "project"
	Personal Scope = "personal"
)

// Administrator is the scope of the policy, which stands apart from the others.
const Administrator Scope = "policy"

// Position is a place in a file, with the source line that a diagnostic quotes.
type Position = diag.Position

// Config is what a list of layers adds up to. It is complete only when Diagnostics holds no error.
type Config struct {
	Dir     string    // the folder that it was loaded for, with symlinks resolved
	Project string    // the nearest project file's folder; empty when there is none
	Folder  string    // what {project} means in the global file; empty where that is refused
	Repo    *git.Repo // nil outside git
	Layers  []*Layer  // lowest first
	Policy  *Policy   // nil when there is none; the fields below do not take it into account
	Looked  []string  // every path whose coming, going or change would change the config

	Identity identity.Identity // of Repo, or outside git of Project or else Dir

	Servers          map[string]*Server
	Marketplaces     map[string]Setting
	Toolsets         map[string][]string
	Roles            map[string]Role
	Permissions      Permissions
	Requires         []Setting // every layer's range must hold
	Sandbox          Setting   // "on", "off" or "required"; empty when no layer states it
	SandboxOff       bool
	ForbidUnconfined bool
	MinimumAge       time.Duration // a new pin skips younger releases; zero skips none
	MaxResult        *int          // how many bytes of a result's text a model gets; zero is all of them

	Diagnostics diag.List

	merged *jsonc.Node
}

// Text is a string that may hold placeholders or a relative path, with what is needed to resolve them.
type Text struct {
	Value  string
	Dir    string // the folder of the file that states it
	Global bool   // stated in the global file, where {project} is the caller's project
}

// Server is one entry under "mcp", merged across layers, with placeholders unexpanded.
type Server struct {
	At    Position // the entry that states its command, url, use or spec
	Scope Scope    // the scope of that entry's file

	Command     []Text // already split; for a server with a command, args is already appended
	Args        []Text // for a server with use: appended to the marketplace entry's arguments
	Environment map[string]Text
	EnvFiles    []Text
	Cwd         Text // Dir is always set; an empty Value means Dir itself

	URL       Text
	Headers   map[string]Text
	Transport string // "http", "sse", or empty to find out
	OAuth     OAuth
	TLS       TLS
	// HeadersCommand prints more headers. It is already split.
	HeadersCommand []Text

	Use     string
	Version string
	Inputs  map[string]Text
	Spec    Text

	Disabled bool
	Eager    bool
	Shared   *bool
	Serial   *bool
	Timeout  time.Duration // zero means the default
	Tools    ToolFilter
	Prefix   *bool
	Pin      *bool
	Watch    []Text // nil means the default
	Access   *Access
	// MaxResult takes the place of the config's.
	MaxResult *int

	entry *jsonc.Node // as merged, nulls included
}

// Where returns the place of the value at path in the entry, such as "version", or At if no layer states it.
func (s *Server) Where(path ...string) Position {
	if value := s.entry.Get(path...); value != nil {
		return value.Position()
	}
	return s.At
}

// Removes reports whether the last word on path, such as "access", is null, which removes a marketplace entry's default too.
func (s *Server) Removes(path ...string) bool { return s.entry.Get(path...).Is(jsonc.Null) }

// States reports whether some layer gives path a value, where the zero value of a field cannot tell.
func (s *Server) States(path ...string) bool { return s.entry.Get(path...).Set() }

// Setting is one value of the config, and who states it.
type Setting struct {
	Text
	At    Position
	Scope Scope
}

// OAuth holds what a remote server's login cannot discover.
type OAuth struct {
	Disabled          bool // "oauth": false
	ClientID          Text
	ClientSecret      Text
	ClientMetadataURL string
	Scopes            []string
	CallbackPort      int
	RedirectURI       string // wins over CallbackPort
	Issuer            string
	Resource          string
	NoResource        bool // "resource": false
	PKCE              bool // the issuer checks it, whatever it advertises
	Parameters        map[string]Text

	ClientCredentials bool // tokens are got with no user
	PrivateKey        Text
}

// TLS holds the paths of a client certificate and its key.
type TLS struct {
	Certificate Text
	Key         Text
}

// ToolFilter picks and renames a server's tools, by the names that the server gives them.
type ToolFilter struct {
	Include []string
	Exclude []string
	Rename  map[string]string
	Omit    []string // arguments that no tool is offered with or sent; only an entry sets it
}

// Mode says what happens to a call that no rule covers.
type Mode string

// The modes, strictest first.
const (
	ModeAsk  Mode = "ask"
	ModeSafe Mode = "safe"
	ModeAuto Mode = "auto"
)

// Action is a rule's outcome.
type Action string

// The actions, strictest first.
const (
	Deny  Action = "deny"
	Ask   Action = "ask"
	Allow Action = "allow"
	// Limit decides nothing, and bounds how often the calls run. A file's rule with a "limit" gives one.
	Limit Action = "limit"
)

// Permissions are the mode and the rules of all layers.
type Permissions struct {
	Mode   Mode // empty when no layer states one
	ModeAt Position
	Rules  []Rule // each member of permissions.tools is a rule with no condition
}

// Rule gives the calls that it matches an outcome.
type Rule struct {
	At     Position
	Scope  Scope
	Tool   string      // a glob
	When   []Condition // all must hold
	Action Action
	Rate   Rate // for Limit
	Reason string
}

// Condition tests one member of a call's arguments.
type Condition struct {
	Path    string // dotted
	Test    string // "glob", "regex", "equals" or "outside"
	Operand Text   // for "equals", Value is JSON
}
