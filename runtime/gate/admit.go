package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/policy"
	"aura/runtime/wire"
)

// Call is one request to run a tool.
type Call struct {
	Tool       *Tool
	Client     string
	Arguments  jsontext.Value // empty for none
	Yes        bool           // the user has answered any ask beforehand
	Unattended bool           // nobody can answer `aura approve`, so only the client can be asked
	Elicit     Elicit         // nil when the client cannot ask its user
	// Current, if set, gives the tool as it is screened now, or nil if it has gone.
	// The gate calls it after a person's approval, since the rules may have changed while the call waited.
	Current func() *Tool
}

// Refusal says why a call was not dispatched, in words for whoever made it. It never quotes a rule.
type Refusal struct {
	Message string
	// RetryAfter is set for a call that is over a rate limit. It is in whole seconds.
	RetryAfter time.Duration

	unapproved bool // a person could have allowed the call, and did not
}

func (r *Refusal) Error() string { return r.Message }

// The members of a result's _meta that Mark sets.
const (
	needsApprovalKey = "aura/needsApproval"
	retryAfterKey    = "aura/retryAfterSeconds"
)

// Mark adds to the tool result that carries the refusal when to try again, or what [NeedsApproval] looks for.
func (r *Refusal) Mark(result wire.Object) wire.Object {
	meta := result.Object("_meta")
	switch {
	case r.RetryAfter > 0:
		return result.WithMeta(meta.With(retryAfterKey, wire.Encode(r.RetryAfter.Seconds())))
	case r.unapproved:
		return result.WithMeta(meta.With(needsApprovalKey, jsontext.Value("true")))
	}
	return result
}

// NeedsApproval reports whether a tool result says that the call was refused for want of the user's approval.
func NeedsApproval(result wire.Object) bool { return result.Object("_meta").Has(needsApprovalKey) }

// Ticket is a call that may be dispatched, and is in the audit already.
type Ticket struct {
	gate     *Gate
	begun    audit.Begun
	approved *Request // what a person was shown, if one was
	giveBack func()   // returns what the call has used of its rate limits; nil if it has none
}

// Admission is what the gate says to a call at once. Exactly one of its fields is set.
type Admission struct {
	Ticket  *Ticket
	Refusal *Refusal
	Pending *Pending // a person must answer; the caller must call its Wait
}

// Wait returns the ticket or the refusal, once any person who is asked has answered.
func (a Admission) Wait(ctx context.Context) (*Ticket, *Refusal) {
	if a.Pending != nil {
		return a.Pending.Wait(ctx)
	}
	return a.Ticket, a.Refusal
}

// Admit decides on a call and records it, without waiting. If a person must be asked, it keeps a copy of the
// arguments, and the caller must dispatch the same.
func (c *Checkpoint) Admit(call Call) Admission {
	tool := call.Tool
	verdict := tool.ruling.Decide(call.Arguments)
	outcome := c.outcome(tool, verdict)
	record := c.record(call.Client, tool.Server, tool.Served, outcome.Rule, call.Arguments)
	if verdict.Credential {
		record.Redacted = tool.ruling.Redact(call.Arguments)
	} else if tool.repeatsResult {
		record.Redacted = call.Arguments.Clone()
	}
	switch {
	case outcome.Action == config.Allow:
		return c.beginWithin(verdict.Limits, &record)
	case outcome.Action == config.Deny:
		return c.refuse(&record, denial(tool, outcome, verdict.Doubt), 0)
	case call.Yes && outcome.Policy == "":
		record.Answer = answeredByFlag
		return c.beginWithin(verdict.Limits, &record)
	}
	if short := c.shortOf(verdict.Limits); short.limit != nil { // nobody is asked about a call that cannot run
		return c.refuseOver(short, &record)
	}
	record.Arguments = call.Arguments.Clone()
	return c.ask(&question{
		record:     record,
		tool:       tool,
		limits:     verdict.Limits,
		current:    call.Current,
		reason:     outcome.Reason,
		explicit:   asksEveryTime(verdict, outcome),
		policy:     outcome.Policy,
		sensitive:  verdict.Sensitive,
		elicit:     call.Elicit,
		unattended: call.Unattended,
	})
}

// asksEveryTime reports whether a call that asks does so whatever is remembered.
func asksEveryTime(verdict policy.Verdict, outcome Outcome) bool {
	return verdict.Rule != nil || verdict.Sensitive || outcome.Policy != ""
}

// Pass is Admit for a caller that can wait.
func (c *Checkpoint) Pass(ctx context.Context, call Call) (*Ticket, *Refusal) {
	return c.Admit(call).Wait(ctx)
}

// Refuse records a call that names no tool that its caller can reach.
func (c *Checkpoint) Refuse(client, name string, arguments jsontext.Value, why string) {
	c.refuseUnscreened(audit.NoSuchTool, client, name, arguments, why)
}

// Forbid records a call that its caller's capabilities or toolsets do not reach.
func (c *Checkpoint) Forbid(client, name string, arguments jsontext.Value, why string) {
	c.refuseUnscreened(audit.NoAccess, client, name, arguments, why)
}

// refuseUnscreened records a call that no rule has seen, whose name is only what the client sent.
func (c *Checkpoint) refuseUnscreened(rule, client, name string, arguments jsontext.Value, why string) {
	server, _, prefixed := strings.Cut(name, "__")
	if !prefixed {
		server = ""
	}
	mask := c.Masker().String
	if sent := name + " " + string(arguments); mask(sent) != sent {
		why = c.Masker().Message(why) // it may quote them
	}
	ruling := c.policy.For(policy.Tool{Place: c.policy.Place(c.project)})
	record := c.record(client, mask(server), mask(name), rule, arguments)
	record.Redacted = ruling.Redact(arguments)
	c.refuse(&record, why, 0)
}

// record returns what the audit keeps of a call in this checkpoint's project.
func (c *Checkpoint) record(client, server, tool, rule string, arguments jsontext.Value) audit.Call {
	return audit.Call{
		Project:    c.project,
		ProjectKey: c.key,
		Client:     client,
		User:       c.user.name,
		UserKey:    c.user.key,
		SignedIn:   c.user.signedIn,
		Server:     server,
		Tool:       tool,
		Rule:       rule,
		Arguments:  arguments,
		Observer:   c.observer,
	}
}

// begin records that a call is about to run. If that fails, the call is refused.
func (c *Checkpoint) begin(record *audit.Call) Admission {
	begun, err := c.gate.log.Begin(record)
	if err != nil {
		return Admission{Refusal: &Refusal{Message: unrecorded(record.Tool, err)}}
	}
	return Admission{Ticket: &Ticket{gate: c.gate, begun: begun}}
}

// refuse records that a call will not run.
func (c *Checkpoint) refuse(record *audit.Call, message string, waited time.Duration) Admission {
	message = c.gate.masker.String(message)
	if err := c.gate.log.Refuse(record, message, waited); err != nil {
		message += " The audit could not record this: " + err.Error() + "."
	}
	return Admission{Refusal: &Refusal{Message: message}}
}

// Approved reports whether a person has allowed this very call.
func (t *Ticket) Approved() bool { return t.approved != nil }

// Finish records how the call ended, and must be called once. result is the JSON result or error.
func (t *Ticket) Finish(result []byte, failed bool) {
	// The call has run, so its result is owed to the client. If the audit is failing, the next call is refused.
	_ = t.gate.log.End(t.begun, result, failed)
	if t.approved != nil {
		t.gate.mu.Lock()
		defer t.gate.mu.Unlock()
		t.gate.approved = slices.DeleteFunc(t.gate.approved, func(other *Ticket) bool { return other == t })
	}
}

// Fail is Finish for a call that got no answer from its server.
func (t *Ticket) Fail(err error) {
	failure := struct {
		Message string `json:"message"`
	}{err.Error()}
	result, _ := json.Marshal(failure, jsontext.AllowInvalidUTF8(true)) // any string can be encoded
	t.Finish(result, true)
}

// Withdraw is Fail for a call that was never sent, which therefore counts against no limit.
func (t *Ticket) Withdraw(err error) {
	if t.giveBack != nil {
		t.giveBack()
	}
	t.Fail(err)
}
