package host

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/runtime/gate"
)

// lookEvery catches what nothing announces, such as a new secret in the keyring.
const lookEvery = time.Second

// A Lookout tells someone who shows a folder when to read it again. It is for one goroutine.
type Lookout struct {
	host  *Host
	dir   string
	env   home.Env
	files *watch.Set
	saved chan struct{}

	last   sighting
	events <-chan struct{} // the host's, from before the last look
}

// A sighting is how a folder stood at one look. It differs after a change that has been undone, too, since the
// folder may have been read while that held.
type sighting struct {
	saved     time.Time       // when one of its files last changed
	turns     uint64          // see Host.turns
	approvals <-chan struct{} // the gate makes a new one at each change
	declined  int             // these also expire, unannounced
	status    string
}

// Lookout returns a lookout for a folder, which must be closed.
func (h *Host) Lookout(dir string, env home.Env) *Lookout {
	l := &Lookout{host: h, dir: dir, env: env, saved: make(chan struct{}, 1)}
	l.files = h.watcher.NewSet(func() {
		select {
		case l.saved <- struct{}{}:
		default:
		}
	})
	return l
}

// Changed reports whether anything has changed since it was last asked. Reading the folder is no change.
func (l *Lookout) Changed(ctx context.Context) bool {
	h := l.host
	l.events = h.Changed()
	snapshot := h.Look(ctx, l.dir, l.env)
	remembered := watch.Literal(gate.OpenApprovals(h.options.Dirs).Path())
	_ = l.files.Watch(append([]string{remembered}, snapshot.watch...), snapshot.read) // after an error, it polls

	status := h.StatusOf(snapshot)
	status.Clients = nil // a reader's own requests are among them
	text, _ := json.Marshal(status, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	before := l.last
	l.last = sighting{
		saved:     l.files.LastChange(),
		turns:     h.turns.Load(),
		approvals: h.Gate.Changed(),
		declined:  len(h.Gate.Declined()),
		status:    string(text),
	}
	return l.last != before
}

// Wait returns nil when it is time to ask Changed again, or the context's error.
func (l *Lookout) Wait(ctx context.Context) error {
	select {
	case <-l.saved:
	case <-l.events:
	case <-l.last.approvals:
	case <-time.After(lookEvery):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Close stops watching the folder's files.
func (l *Lookout) Close() { l.files.Close() }
