// Package gate is the one function that every tool call passes before dispatch. It joins the policy,
// a person's approval and the audit.
package gate

import (
	"cmp"
	"sync"
	"time"

	"aura/config/home"
	"aura/resolver"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/toolhash"
	"aura/runtime/secret"
)

// DefaultWait is how long a call waits for a person. Clients commonly give up at 60 s.
const DefaultWait = 50 * time.Second

// Options are what a gate needs.
type Options struct {
	Dirs   home.Dirs
	Masker *secret.Masker // nil means one of its own
	Notify func(Request)  // tells the user that a call waits; nil means nothing does
	Wait   time.Duration  // zero means DefaultWait
	// Plan, if set, reads a folder's files now. An approval is held to them, even if no session has reloaded yet.
	Plan func(dir string, env home.Env) *resolver.Plan
}

// Gate is shared by all projects and clients of one process.
type Gate struct {
	masker     *secret.Masker
	notify     func(Request)
	wait       time.Duration
	plan       func(dir string, env home.Env) *resolver.Plan
	log        *audit.Log
	pins       *toolhash.Store
	remembered *Approvals
	shared     sharedTools
	allowances allowances

	pending sync.WaitGroup // counts each Pending until its outcome is in the audit

	mu       sync.Mutex
	closed   bool
	waiting  []*waiter
	declined []*declined
	settled  []settled     // the latest, oldest first
	approved []*Ticket     // calls in flight that a person has approved
	changed  chan struct{} // closed and replaced when waiting or declined changes
}

// New returns a gate. It touches the disk only once it is used.
func New(options Options) *Gate {
	if options.Masker == nil {
		options.Masker = secret.NewMasker()
	}
	return &Gate{
		masker:     options.Masker,
		notify:     options.Notify,
		wait:       cmp.Or(options.Wait, DefaultWait),
		plan:       options.Plan,
		log:        audit.New(audit.Dir(options.Dirs), options.Masker),
		pins:       toolhash.Open(options.Dirs),
		remembered: OpenApprovals(options.Dirs),
		changed:    make(chan struct{}),
	}
}

// Masker knows the user's logins and well-known shapes. Its For method gives a project's masker.
func (g *Gate) Masker() *secret.Masker { return g.masker }

// Close refuses the calls that wait and all further ones. Those in flight can still finish.
func (g *Gate) Close() error {
	g.mu.Lock()
	g.closed = true
	for len(g.waiting) > 0 {
		g.settleLocked(g.waiting[0], reply{answer: cancelled})
	}
	g.mu.Unlock()
	g.pending.Wait()
	return g.log.Close()
}
