package gate

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fault"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/policy"
)

// question is a call that needs a person.
type question struct {
	record     audit.Call
	tool       *Tool // nil for a Demand
	current    func() *Tool
	limits     []*policy.Rule
	reason     string
	explicit   bool   // a rule asks, so no answer is remembered
	sensitive  bool   // it asks because of a file that it names, and is explicit too
	policy     string // as in Outcome; such a question is explicit too
	elicit     Elicit
	unattended bool
	overruled  bool // it was approved, and then refused by record.Rule
}

func (q *question) request() Request {
	arguments := jsontext.Value(q.record.Arguments)
	if len(arguments) == 0 {
		arguments = jsontext.Value("{}")
	}
	return Request{
		Project:   q.record.Project,
		Client:    q.record.Client,
		Server:    q.record.Server,
		Tool:      q.record.Tool,
		Arguments: arguments,
		Rule:      q.record.Rule,
		Reason:    q.reason,
		OnlyOnce:  q.explicit,
		user:      user{name: q.record.User, key: q.record.UserKey, signedIn: q.record.SignedIn},
	}
}

// Pending is a call that is listed for `aura approve`, and waits for a person.
type Pending struct {
	checkpoint *Checkpoint
	question   *question
	waiter     *waiter
	since      time.Time
}

// ask queues a question for a person, unless its answer is known without one.
func (c *Checkpoint) ask(q *question) Admission {
	w := &waiter{
		Request:    q.request(),
		checkpoint: c,
		tool:       q.tool,
		reply:      make(chan reply, 1),
		concluded:  make(chan struct{}),
	}
	answer := c.answerAtOnce(q, w)
	if answer == "" {
		answer = c.gate.enqueue(w)
	}
	if answer != "" {
		return c.conclude(q, w, reply{answer: answer}, 0)
	}
	return Admission{Pending: &Pending{checkpoint: c, question: q, waiter: w, since: time.Now()}}
}

// answerAtOnce returns why nobody can be asked, or Once if the user has approved this retry, and otherwise "".
func (c *Checkpoint) answerAtOnce(q *question, w *waiter) Answer {
	switch {
	case c.ci:
		return inCI
	case q.unattended && q.elicit == nil:
		return unattended
	case !audit.Plain(w.Arguments):
		return unshowable
	}
	approvedRetry := c.gate.takeRetryApproval(w)
	if approvedRetry {
		return Once
	}
	return ""
}

// Wait prompts the user, and returns the ticket or the refusal. It must be called exactly once.
// The call is settled by the first of the client's answer, `aura approve`, the time limit and the end of ctx.
func (p *Pending) Wait(ctx context.Context) (*Ticket, *Refusal) {
	g, w := p.checkpoint.gate, p.waiter
	defer g.pending.Done()
	defer close(w.concluded)
	asking, stop := context.WithTimeout(ctx, g.wait)
	defer stop()
	go p.prompt(asking)

	var answered reply
	select {
	case answered = <-w.reply:
	case <-asking.Done():
		unanswered := timedOut
		if ctx.Err() != nil {
			unanswered = cancelled
		}
		g.settle(w, reply{answer: unanswered})
		answered = <-w.reply
	}
	stop()
	if ctx.Err() != nil {
		answered = reply{answer: cancelled}
	}
	admission := p.checkpoint.conclude(p.question, w, answered, time.Since(p.since))
	if admission.Refusal != nil {
		w.stoppedBy = p.question.stoppedBy(answered.answer, admission.Refusal)
	}
	return admission.Ticket, admission.Refusal
}

// prompt asks through the client if it can show a form, and otherwise tells the user that a call waits.
func (p *Pending) prompt(ctx context.Context) {
	defer fault.Catch(nil) // `aura approve` can still answer
	g, q, w := p.checkpoint.gate, p.question, p.waiter
	if q.elicit != nil {
		answer, answered := elicit(ctx, q.elicit, w.Request)
		if answered {
			g.settle(w, reply{answer: answer, fromClient: true})
			return
		}
	}
	switch {
	case ctx.Err() != nil:
	case q.unattended:
		g.settle(w, reply{answer: unattended})
	case g.notify != nil:
		g.notify(w.Request)
	}
}

// conclude acts on an answer, and puts it in the audit.
func (c *Checkpoint) conclude(q *question, w *waiter, answered reply, waited time.Duration) Admission {
	g := c.gate
	q.record.Answer = string(answered.answer)
	if !answered.answer.approves() {
		if answered.answer == dismissed && !q.unattended {
			g.keepDeclined(w)
		}
		admission := c.refuse(&q.record, c.unapproved(q, w.ID, answered.answer), waited)
		admission.Refusal.unapproved = true
		return admission
	}
	if answered.fromClient {
		if err := g.remember(w, answered.answer); err != nil {
			q.record.Answer = string(Once) // the call itself was approved, and the next will ask again
		}
	}
	if rule, message := c.recheck(q); message != "" {
		q.record.Rule = rule
		q.overruled = true
		return c.refuse(&q.record, message, waited)
	}
	admission := c.beginWithin(q.limits, &q.record)
	if ticket := admission.Ticket; ticket != nil && q.tool != nil && !answered.implied {
		g.mu.Lock()
		defer g.mu.Unlock()
		ticket.approved = &w.Request
		g.approved = append(g.approved, ticket)
	}
	return admission
}

// Demand is an operation that waits for a person whatever the mode and the rules allow.
type Demand struct {
	Client     string
	Tool       string
	Arguments  jsontext.Value
	Reason     string // shown to the person
	Unattended bool
}

// Confirm returns nil once a person has approved the operation, and otherwise a *Refusal.
// Nobody is asked twice: the approval of a call in flight with the same tool and arguments counts, once.
func (c *Checkpoint) Confirm(ctx context.Context, demand Demand) error {
	q := &question{
		record:     c.record(demand.Client, "aura", demand.Tool, "needs a person", demand.Arguments),
		reason:     demand.Reason,
		explicit:   true,
		unattended: demand.Unattended,
	}
	approvedAlready := c.gate.takeApproval(q.request())
	if approvedAlready {
		return nil
	}
	ticket, refusal := c.ask(q).Wait(ctx)
	if refusal != nil {
		return refusal
	}
	ticket.Finish(nil, false)
	return nil
}

// takeApproval uses up the approval of a call in flight that is the same as this one.
func (g *Gate) takeApproval(request Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := slices.IndexFunc(g.approved, func(t *Ticket) bool { return t.approved.sameCall(request) })
	if at >= 0 {
		g.approved = slices.Delete(g.approved, at, at+1)
	}
	return at >= 0
}
