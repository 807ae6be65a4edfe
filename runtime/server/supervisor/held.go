package supervisor

import (
	"fmt"

	"aura/runtime/server/upstream"
)

// Held is the error of a Dial that starts nothing until the user has accepted some commits.
// It is no failure: the server is idle, and is dialled again whenever it is next needed.
type Held struct {
	Commits  []string
	Accept   func() error
	Accepted func() bool // by now, in whichever process
}

func (h *Held) Error() string {
	return fmt.Sprintf(
		"it waits, since commit %.12s brings code that was not made here and is not on the default branch; "+
			"the first call asks%s",
		h.Commits[0],
		h.Advice(),
	)
}

// Advice is the end of the message that is for a terminal.
func (*Held) Advice() string { return ", or run `aura trust`" }

// hold ends a run whose server may not start yet.
func (r *run) hold(why *Held) {
	standIn := r.supervisor.LastListed(r.spec)
	r.supervisor.mu.Lock()
	defer r.supervisor.mu.Unlock()
	if r.attached() {
		r.slot.standIn.CompareAndSwap(nil, standIn)
		r.slot.endRun(why)
	}
}

// StandIn returns what a held server listed when it last ran, at whichever commit; nil if that is not known.
func (l *Lease) StandIn() *upstream.Catalogue { return l.slot.standIn.Load() }
