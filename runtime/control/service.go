package control

import (
	"aura/config/home"
	"aura/runtime/host"
)

// Service carries the operations out.
type Service struct {
	Dirs    home.Dirs
	Version string
	Host    *host.Host // nil for the operations that need no live state
	Daemon  *Daemon    // nil outside the daemon

	runs   runs
	passes passes
}

// Daemon describes the process that serves the user.
type Daemon struct {
	PID     int    `json:"pid"`
	URL     string `json:"url"`              // of its HTTP side; empty if that could not start
	Problem string `json:"problem,omitzero"` // why not
}
