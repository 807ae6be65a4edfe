package gate

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// mostWaiting is for one client of one project, so that one that floods the queue keeps no other out.
const mostWaiting = 256

// Answer is what became of an ask.
type Answer string

// The answers that a person can give.
const (
	Once         Answer = "once"
	AlwaysTool   Answer = "tool"
	AlwaysServer Answer = "server"
	No           Answer = "no"
)

// The ways in which an ask ends without one.
const (
	dismissed  Answer = "declined" // by the client, which may have shown it to nobody
	timedOut   Answer = "timeout"
	cancelled  Answer = "cancelled"
	inCI       Answer = "ci"
	unattended Answer = "unattended"
	crowded    Answer = "too many"
	unshowable Answer = "unshowable"
)

// answeredByFlag is the audit's answer for a call that the user allowed beforehand.
const answeredByFlag = "--yes"

func (a Answer) approves() bool { return a == Once || a.always() }

func (a Answer) always() bool { return a == AlwaysTool || a == AlwaysServer }

// Request is a call that waits for a person.
type Request struct {
	ID        string         `json:"id"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Project   string         `json:"project"`
	Client    string         `json:"client"`
	Server    string         `json:"server"`
	Rule      string         `json:"rule"`
	Reason    string         `json:"reason,omitempty"`
	OnlyOnce  bool           `json:"onlyOnce"` // it asks every time, so "always" is no answer
	Expires   time.Time      `json:"expires"`

	user user
}

func (r *Request) sameCall(other Request) bool {
	return r.user.key == other.user.key && r.Project == other.Project && r.Tool == other.Tool &&
		bytes.Equal(ordered(r.Arguments), ordered(other.Arguments))
}

// ordered sorts the members of arguments. It leaves numbers as written, since rounding would make two calls one.
func ordered(arguments jsontext.Value) jsontext.Value {
	formatted := arguments.Clone()
	if err := formatted.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return arguments
	}
	return formatted
}

// waiter is a request in the queue.
type waiter struct {
	Request

	checkpoint *Checkpoint
	tool       *Tool
	reply      chan reply // takes the one that settles it

	concluded chan struct{} // closed once the call has its ticket or its refusal
	stoppedBy string        // what refused it, if anything did; read it only after concluded
}

// reply is an answer, and where it came from.
type reply struct {
	answer     Answer
	fromClient bool
	implied    bool // by "always" for another call, so nobody saw this one
}

// Pending lists the calls that wait, oldest first.
func (g *Gate) Pending() []Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	pending := make([]Request, len(g.waiting))
	for i, w := range g.waiting {
		pending[i] = w.Request
	}
	return pending
}

// Changed returns a channel that is closed at the next change of Pending or Declined.
func (g *Gate) Changed() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}

// enqueue lists the call as waiting and returns "", or returns why it cannot wait.
func (g *Gate) enqueue(w *waiter) Answer {
	var id [3]byte
	_, _ = rand.Read(id[:]) // never fails
	w.ID = hex.EncodeToString(id[:])
	w.Expires = time.Now().Add(g.wait)
	g.mu.Lock()
	defer g.mu.Unlock()
	others := 0
	for _, other := range g.waiting {
		if other.user.key == w.user.key && other.Client == w.Client && other.Project == w.Project {
			others++
		}
		if other.ID == w.ID {
			w.ID += rand.Text()[:4]
		}
	}
	switch {
	case g.closed:
		return cancelled
	case others >= mostWaiting:
		return crowded
	}
	g.pending.Add(1)
	g.waiting = append(g.waiting, w)
	g.announce()
	return ""
}

func (g *Gate) settle(w *waiter, with reply) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settleLocked(w, with)
}

// settleLocked reports whether this was the first answer, which is the one that counts.
func (g *Gate) settleLocked(w *waiter, with reply) bool {
	at := slices.Index(g.waiting, w)
	if at < 0 {
		return false
	}
	g.waiting = slices.Delete(g.waiting, at, at+1)
	w.reply <- with
	g.keepSettled(w, with.answer)
	g.announce()
	return true
}

// announce wakes those who wait on Changed. The caller holds g.mu.
func (g *Gate) announce() {
	close(g.changed)
	g.changed = make(chan struct{})
}

// remember stores a client's answer of "always" as its user's, and lets through the waiting calls that it covers.
func (g *Gate) remember(w *waiter, answer Answer) error {
	if err := g.store(w.user, w, answer); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.approveCovered(w.user, w, answer)
	return nil
}

func (g *Gate) store(by user, w *waiter, answer Answer) error {
	if !answer.always() {
		return nil
	}
	return g.remembered.remember(by, w.tool, answer == AlwaysServer)
}

// approveCovered lets through the waiting calls that an "always" for w covers. The caller holds g.mu.
func (g *Gate) approveCovered(by user, w *waiter, answer Answer) {
	if !answer.always() {
		return
	}
	for _, other := range slices.Clone(g.waiting) {
		if other.OnlyOnce || other.tool.owner != w.tool.owner || !other.user.goesBy(by.key) {
			continue
		}
		if answer == AlwaysServer || other.tool.Name == w.tool.Name {
			g.settleLocked(other, reply{answer: answer, implied: true})
		}
	}
}
