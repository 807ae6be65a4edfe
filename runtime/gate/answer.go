package gate

import (
	"errors"
	"fmt"
	"slices"

	"aura/config"
	"aura/config/diag"
)

// mostSettled is how many calls are remembered after they have left the queue, to explain a late answer.
const mostSettled = 256

// Answered is a request that has been given an answer.
type Answered struct {
	Request

	// Answer is the one that holds: "once" in place of an "always" that a rule would override.
	Answer Answer `json:"answer"`
	// Retry says that the call had ended already, and that the answer holds for when it is made again.
	Retry    bool     `json:"retry"`
	Warnings []string `json:"warnings,omitempty"`
}

// Why an answer is not taken.
var (
	ErrNotWaiting = errors.New("is waiting")
	ErrOnlyOnce   = errors.New("it can only be approved once")
)

// NotWaiting is the error for an id that no call has.
func NotWaiting(id string) error {
	return notWaiting(id, "it may have been answered, have timed out or have been cancelled")
}

func notWaiting(id, why string) error {
	return fmt.Errorf("no call with the id %q %w: %s", id, ErrNotWaiting, why)
}

// Answer settles the request with this id. An approval is an error unless the call, or its retry, is let through.
func (g *Gate) Answer(id string, answer Answer) (Answered, error) {
	if !answer.approves() && answer != No {
		return Answered{}, fmt.Errorf("%q is not an answer; use once, tool, server or no", answer)
	}
	w, ended := g.find(id)
	if w == nil {
		return Answered{}, g.tooLate(id)
	}
	if w.OnlyOnce && answer.always() {
		const format = "%s asks every time (%s), so %w: run `aura approve %s`"
		return Answered{}, fmt.Errorf(format, w.Tool, w.Rule, ErrOnlyOnce, id)
	}
	answered := Answered{Request: w.Request, Answer: answer, Retry: ended != nil}
	var now standing
	if answer.approves() && w.tool != nil {
		now = w.checkpoint.standing(w.tool, w.Arguments)
	}
	switch {
	case ended != nil && now.replaced:
		return Answered{}, fmt.Errorf("%s is not approved: its server has changed since the call", diag.Escape(w.Tool))
	case ended != nil && now.Action == config.Deny:
		return Answered{}, fmt.Errorf("%s is not approved: %s", diag.Escape(w.Tool), refusedBy(now.Rule))
	case answer.always() && (now.onlyOnce || now.replaced || now.Action == config.Deny):
		answered.Answer = Once
		answered.Warnings = []string{"nothing is remembered, since " + now.whyNotAlways()}
	}
	if err := g.store(user{}, w, answered.Answer); err != nil {
		return Answered{}, err
	}
	if !g.deliver(w, ended, answered.Answer) {
		return Answered{}, g.tooLate(id)
	}
	if ended != nil || answer == No {
		return answered, nil
	}
	<-w.concluded
	if w.stoppedBy != "" {
		return Answered{}, fmt.Errorf("the call to %s did not run: %s", diag.Escape(w.Tool), w.stoppedBy)
	}
	return answered, nil
}

func (s standing) whyNotAlways() string {
	if s.replaced {
		return "its server has changed"
	}
	return "it is now decided by " + s.Rule
}

// deliver gives an answer to a call that waits or was declined, and reports whether it came in time.
func (g *Gate) deliver(w *waiter, ended *declined, answer Answer) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := g.settleLocked(w, reply{answer: answer})
	if ended != nil {
		ended.answer = answer
		g.announce()
	}
	g.approveCovered(user{}, w, answer)
	return first || ended != nil
}

// find returns the request with this id, or nil. If its client has declined it, that is returned too.
func (g *Gate) find(id string) (*waiter, *declined) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.waiting {
		if w.ID == id {
			return w, nil
		}
	}
	for _, d := range g.declined {
		if d.ID == id && !d.expired() {
			return d.waiter, d
		}
	}
	return nil, nil
}

// settled is a call that has left the queue.
type settled struct {
	id, tool string
	answer   Answer
}

// keepSettled remembers what became of a call. The caller holds g.mu.
func (g *Gate) keepSettled(w *waiter, answer Answer) {
	if len(g.settled) == mostSettled {
		g.settled = slices.Delete(g.settled, 0, 1)
	}
	g.settled = append(g.settled, settled{w.ID, w.Tool, answer})
}

// tooLate is the error for an answer to a call that does not wait. It says what became of the call, if that is known.
func (g *Gate) tooLate(id string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, call := range slices.Backward(g.settled) {
		if call.id == id {
			return notWaiting(id, "the call to "+diag.Escape(call.tool)+" "+call.answer.fate())
		}
	}
	return NotWaiting(id)
}

// fate ends a sentence about a call that had this answer.
func (a Answer) fate() string {
	switch {
	case a.approves():
		return "has been answered already, with an approval"
	case a == timedOut:
		return "timed out, and did not run"
	case a == cancelled:
		return "was cancelled, and did not run"
	default:
		return "was refused, and did not run"
	}
}

// stoppedBy says why a call that waited was refused, for the user, who may see the rule.
func (q *question) stoppedBy(answer Answer, refusal *Refusal) string {
	switch {
	case !answer.approves():
		return "it was cancelled"
	case refusal.RetryAfter > 0:
		return "it is over the " + q.record.Rule
	case q.overruled:
		return refusedBy(q.record.Rule)
	default:
		return refusal.Message
	}
}

func refusedBy(rule string) string {
	if rule == changedRule {
		return "its tool " + changedRule
	}
	return "it is now refused by " + rule
}
