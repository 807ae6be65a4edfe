package gate

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/resolver"
)

// changedRule is the audit's rule for a call whose tool is no longer the one that a person was asked about.
const changedRule = "changed while it waited"

// recheck says why an approved call must be refused after all: while it waited, its tool changed, a deny was added,
// or a symlink moved. The message is empty if it may run, and q then has the limits that hold now.
func (c *Checkpoint) recheck(q *question) (rule, message string) {
	tool := q.tool
	if tool == nil {
		return "", ""
	}
	if q.current != nil {
		tool = q.current()
	}
	if tool == nil || tool.owner != q.tool.owner || tool.Name != q.tool.Name {
		const changed = " changed or went while this call waited for approval. It did not run; make it again."
		return changedRule, q.record.Tool + changed
	}
	verdict := tool.ruling.Decide(q.record.Arguments)
	q.limits = verdict.Limits
	if outcome := c.outcome(tool, verdict); outcome.Action == config.Deny {
		return outcome.Rule, denial(tool, outcome, verdict.Doubt)
	}
	if now := c.standing(tool, q.record.Arguments); now.Action == config.Deny {
		return now.Rule, denial(tool, now.Outcome, now.doubt)
	}
	return "", ""
}

// standing is what the files say of a call at this moment.
type standing struct {
	Outcome

	doubt    string
	onlyOnce bool // it asks every time
	replaced bool // its server has another definition, or has gone
}

// standing reads the files again, since a session learns of a save only a moment later, and an ended one never.
func (c *Checkpoint) standing(tool *Tool, arguments jsontext.Value) standing {
	current := c.reread()
	stated := c.plan.Server(tool.Server)
	server := cmp.Or(stated, &resolver.Server{Name: tool.Server, Builtin: tool.Server}) // aura's own is in no plan
	ruled := *tool
	ruled.ruling = current.rulingFor(server, tool.Offer, tool.ruling.Place())
	verdict := ruled.ruling.Decide(arguments)
	now := standing{Outcome: current.outcome(&ruled, verdict), doubt: verdict.Doubt}
	now.onlyOnce = now.Action == config.Ask && asksEveryTime(verdict, now.Outcome)
	if stated != nil {
		successor := current.plan.Server(tool.Server)
		now.replaced = successor == nil || ownerOf(current.plan, successor) != ownerOf(c.plan, stated)
	}
	return now
}

// reread returns the same caller's checkpoint under the files as they are now.
func (c *Checkpoint) reread() *Checkpoint {
	if c.gate.plan == nil {
		return c
	}
	plan := c.gate.plan(cmp.Or(c.project, c.env["HOME"]), c.env)
	if plan.Project != c.plan.Project {
		return c
	}
	current := c.gate.Checkpoint(plan, c.env)
	current.user = c.user
	return current
}
