// Package resolver turns a config, marketplaces, locks and what is trusted into a plan and new locks.
// It is pure: all that it needs is passed in.
package resolver

import (
	"maps"
	"slices"
	"strings"

	"aura/config"
	"aura/config/identity"
	"aura/marketplace"
	"aura/marketplace/store"
)

// Plan is everything that the runtime needs to serve one folder. It never changes once made.
type Plan struct {
	Project     string    // the nearest project file's folder; empty when there is none
	Folder      string    // what {project} means in the global file; empty where that is refused
	Repository  string    // the key that trust and secrets are stored under; not a path
	Servers     []*Server // by name, including those that will not run
	Toolsets    map[string][]string
	Roles       map[string]config.Role // those in effect: without widening that is not trusted
	Permissions config.Permissions     // those in effect: without loosening that is not trusted
	SandboxOff  bool                   // the user has turned the sandbox off
	MaxResult   *int                   // nil if no layer states it; a server may have its own
	Policy      *config.Policy         // the administrator's; nil when there is none
	Notices     []string               // what else waits for the user, each with the command that settles it

	Identity identity.Identity // gives the keys of the repository's projects, and its path
}

// Server returns the server of that name, or nil.
func (p *Plan) Server(name string) *Server {
	byName := func(s *Server, name string) int { return strings.Compare(s.Name, name) }
	at, found := slices.BinarySearchFunc(p.Servers, name, byName)
	if !found {
		return nil
	}
	return p.Servers[at]
}

// Standing says whether a server may run.
type Standing string

// The standings.
const (
	Ready     Standing = "ready"
	Disabled  Standing = "disabled"
	Untrusted Standing = "untrusted"
	Broken    Standing = "broken"
)

// Server is a resolved definition: the user's entry over its marketplace entry, with placeholders unexpanded.
type Server struct {
	config.Server

	Name     string
	Digest   string // of the resolved definition; the same in every checkout with the same content
	Standing Standing
	Problem  string // when Untrusted or Broken: why, and the command that fixes it
	Refused  bool   // the policy does not allow it, or cannot be checked for it
	// RefusedBy is the policy's refusal, where it has one.
	RefusedBy *config.Refusal

	Entry    string // the marketplace entry that it uses, if any
	Release  string // that entry's exact version
	Manifest *marketplace.Manifest
	Marks    marketplace.Marks // those of the manifest that hold as the user has set it up
	Package  *store.Tree       // the locked npm tree, whose script follows Command[0]
	Unpinned bool              // no lock holds it yet: edit.Pin must run before it starts
	Builtin  string            // "files", "knowledge", "macos" or "skill" for a server that runs in process
	Prompt   string            // a skill's text
	Summary  string            // a skill's description
}

// Handwritten reports whether the server runs a command that no lock covers, and so perhaps the project's own code.
func (s *Server) Handwritten() bool {
	return s.RunsHeadersCommand() || len(s.Command) > 0 && (s.Manifest == nil || s.Manifest.Package == nil)
}

// RequiredNode returns the range of Node.js that the server's entry asks for, if any.
func (s *Server) RequiredNode() string {
	if s.Manifest == nil {
		return ""
	}
	return s.Manifest.Requires.Node
}

// Unconfined reports whether the server runs a process that the sandbox does not hold.
func (s *Server) Unconfined() bool {
	return s.RunsHeadersCommand() || len(s.Command) > 0 && s.Access == nil
}

// RunsHeadersCommand reports whether the server is remote, and has its headers printed by a command on this machine.
func (s *Server) RunsHeadersCommand() bool {
	return len(s.HeadersCommand) > 0 && s.URL.Value != "" && s.Spec.Value == ""
}

// Texts lists all of a definition that may hold placeholders, in a fixed order.
func Texts(s *config.Server) []config.Text {
	texts := slices.Concat(s.Command, s.Args, s.EnvFiles, s.Watch, s.HeadersCommand)
	texts = append(texts, s.Cwd, s.URL, s.Spec, s.OAuth.ClientID, s.OAuth.ClientSecret)
	texts = append(texts, s.OAuth.PrivateKey, s.TLS.Certificate, s.TLS.Key)
	for _, table := range []map[string]config.Text{s.Environment, s.Headers, s.Inputs, s.OAuth.Parameters} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			texts = append(texts, table[name])
		}
	}
	if s.Access != nil {
		texts = slices.Concat(texts, s.Access.Read, s.Access.Write)
		for _, host := range s.Access.Hosts {
			texts = append(texts, host.Text)
		}
	}
	return texts
}
