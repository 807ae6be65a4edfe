// Package headroom spares a short command its only garbage collection. Importing it is all that is needed.
//
// The libraries' init functions allocate just enough to set one off, which adds about 2 ms to a command.
// That is before main can act, and this package is initialised before them because it imports so little.
package headroom

import (
	"runtime/debug"
	"time"
)

const (
	percent = 400 // the first collection then comes at 16 MiB, not 4
	start   = 200 * time.Millisecond
)

// A process that outlives its start goes back to the usual setting, unless it has chosen its own by then.
var _ = func() *time.Timer {
	usual := debug.SetGCPercent(percent)
	return time.AfterFunc(start, func() {
		if chosen := debug.SetGCPercent(usual); chosen != percent {
			debug.SetGCPercent(chosen)
		}
	})
}()
