// Package resolver turns a config, marketplaces, locks and what is trusted into a plan and new locks.
// It is pure: all that it needs is passed in.
package resolver

import "aura/config"

// Plan is everything that the runtime needs to serve one folder. It never changes once made.
type Plan struct {
	Project     string    // the nearest project file's folder; empty when there is none
	Folder      string    // what {project} means in the global file; empty where that is refused
	Repository  string    // what secrets and trust belong to; the same for all worktrees
	Servers     []*Server // by name, including those that will not run
	Toolsets    map[string][]string
	Permissions config.Permissions // those in effect: without loosening that is not trusted
	SandboxOff  bool               // the user has turned the sandbox off
	Notices     []string           // what else waits for the user, each with the command that settles it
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

	Entry   string // the marketplace entry that it uses, if any
	Release string // that entry's exact version
	Builtin string // "files", "knowledge", "macos" or "skill" for a server that runs in process
	Prompt  string // a skill's text
	Summary string // a skill's description
}
