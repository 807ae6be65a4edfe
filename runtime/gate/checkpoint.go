package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/caller"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/policy"
	"aura/runtime/secret"
)

// Checkpoint is the gate as one caller meets it: under one plan and one environment. It is safe for concurrent use.
type Checkpoint struct {
	gate    *Gate
	plan    *resolver.Plan
	env     home.Env
	policy  *policy.Policy
	project string
	key     string // the project's
	ci      bool
	badMode string // what AURA_MODE holds, if that is no mode
	user    user

	observer audit.Observer // may be nil
}

// Checkpoint compiles the plan's rules. AURA_MODE in env replaces the plan's mode, within what the policy allows.
// With CI set, nothing waits for a person.
func (g *Gate) Checkpoint(plan *resolver.Plan, env home.Env) *Checkpoint {
	if plan == nil {
		plan = &resolver.Plan{}
	}
	project := cmp.Or(plan.Project, plan.Folder)
	c := &Checkpoint{
		gate:    g,
		plan:    plan,
		env:     env,
		project: project,
		key:     plan.Identity.KeyOf(project),
		ci:      !slices.Contains([]string{"", "0", "false"}, strings.ToLower(env["CI"])),
	}
	permissions := plan.Permissions
	mode := config.Mode(strings.ToLower(strings.TrimSpace(env["AURA_MODE"])))
	switch mode {
	case "":
	case config.ModeAsk, config.ModeSafe, config.ModeAuto:
		permissions.Mode = mode
	default:
		permissions.Mode = config.ModeAsk // a typing mistake must not loosen anything
		c.badMode = env["AURA_MODE"]
	}
	c.policy = policy.Compile(plan.Policy.Tighten(permissions), config.Values{
		Project: plan.Folder,
		Home:    env["HOME"],
		Env: func(name string) (string, bool) {
			value, set := env[name]
			return value, set
		},
	})
	return c
}

// Observed returns a copy of the checkpoint that also gives each of its audit records to an observer.
func (c *Checkpoint) Observed(observer audit.Observer) *Checkpoint {
	observed := *c
	observed.observer = observer
	return &observed
}

// user is the token or the signed-in person whose calls meet a checkpoint. Its zero value is the owner.
type user struct {
	name, key string
	signedIn  bool
}

// As returns the checkpoint for one caller, whose approvals, allowances and records are their own.
func (c *Checkpoint) As(who caller.Caller) *Checkpoint {
	own := *c
	own.user = user{name: who.User, key: who.Key, signedIn: who.SignedIn}
	return &own
}

// Mode is the mode in effect.
func (c *Checkpoint) Mode() config.Mode { return c.policy.Mode() }

// Masker knows the secrets of the project's servers.
func (c *Checkpoint) Masker() *secret.Masker { return c.gate.masker.For(c.project) }

// Outcome is what the gate would do with a call.
type Outcome struct {
	Action config.Action `json:"action"`
	Rule   string        `json:"rule"`             // the rule, approval or mode behind it
	Reason string        `json:"reason,omitempty"` // the rule's own
	// Policy is the file and line of the administrator's policy that decides it, which no user can change.
	Policy string `json:"policy,omitzero"`
	// Unless lists the rules on arguments that can give another outcome.
	Unless []string `json:"unless,omitempty"`
	// Limits lists the rate limits that the call counts against.
	Limits []string `json:"limits,omitempty"`
}

// Explain gives the outcome of a call without making it.
func (c *Checkpoint) Explain(tool *Tool, arguments jsontext.Value) Outcome {
	verdict := tool.ruling.Decide(arguments)
	return c.outcome(tool, verdict).within(verdict.Limits)
}

// within adds limits to the outcome of a call that can run.
func (o Outcome) within(limits []*policy.Rule) Outcome {
	if o.Action == config.Deny {
		return o
	}
	for _, limit := range limits {
		o.Limits = append(o.Limits, limit.Label)
	}
	return o
}

// Usual gives the outcome for a tool, arguments aside.
func (c *Checkpoint) Usual(tool *Tool) Outcome {
	verdict, rules := tool.ruling.Usual()
	outcome := c.outcome(tool, verdict)
	for _, rule := range rules {
		if rule.Action != outcome.Action && outcome.Action != config.Deny {
			outcome.Unless = append(outcome.Unless, rule.Label)
		}
	}
	return outcome.within(tool.ruling.Limits())
}

func (c *Checkpoint) outcome(tool *Tool, verdict policy.Verdict) Outcome {
	fixedAt := c.fixedAt(verdict)
	mayBeRemembered := verdict.Action == config.Ask && !verdict.Sensitive && fixedAt == ""
	switch {
	case verdict.Action != config.Deny && tool.Withheld != "":
		return Outcome{Action: config.Deny, Rule: "withheld", Reason: tool.Withheld}
	case verdict.Rule != nil:
		return Outcome{Action: verdict.Action, Rule: verdict.Why(), Reason: verdict.Rule.Reason, Policy: fixedAt}
	case mayBeRemembered && c.gate.remembered.covers(c.user, tool.owner.Value(), tool.Name):
		return Outcome{Action: config.Allow, Rule: "remembered approval"}
	default:
		return Outcome{Action: verdict.Action, Rule: verdict.Why(), Policy: fixedAt}
	}
}
