// Package launch fills in a resolved definition with one caller's variables, files and secrets.
package launch

import (
	"aura/resolver"
	"aura/runtime/secret"
)

// Spec is all that is needed to start or reach one server.
type Spec struct {
	Server  *resolver.Server
	Project string // the folder that {project} stands for
	// Key identifies a process: it covers all that follows, values included, and the server's name and package.
	// It leaves out what only the router reads (timeout, tools, prefix), so changing those restarts nothing.
	Key string

	Command []secret.Value
	Env     map[string]secret.Value // the base environment and the entry's own
	Dir     string
	Access  *Access // nil means unconfined
	Watch   []string

	URL          secret.Value
	Headers      map[string]secret.Value
	ClientID     string
	ClientSecret secret.Value

	Document string                  // an OpenAPI document's absolute path, or its URL
	Inputs   map[string]secret.Value // a built-in server's inputs

	Secrets []secret.Value // the values within the above that logs, errors and the audit must mask
}

// Access is a sandbox grant with absolute paths.
type Access struct {
	Read    []string
	Write   []string
	Network bool
	Ports   []int
}
