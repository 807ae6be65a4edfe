package resolver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"aura/config"
)

// PolicyGrant is the permissions that one file stated when they were accepted.
type PolicyGrant struct {
	Mode  config.Mode `json:"mode,omitzero"`
	Rules []RuleGrant `json:"rules,omitempty"`
	// Servers are those that were trusted under it. Older permissions do not vouch for a server that came later.
	Servers []string `json:"servers,omitempty"`
}

// RuleGrant is a rule with no folder in it, so that it can go on holding in any checkout after its file drops it.
type RuleGrant struct {
	Action config.Action    `json:"action"`
	Tool   string           `json:"tool"`
	When   []ConditionGrant `json:"when,omitempty"`
	Limit  string           `json:"limit,omitzero"` // a [config.Rate]
	Reason string           `json:"reason,omitzero"`
}

// ConditionGrant is a condition of a RuleGrant.
type ConditionGrant struct {
	Path    string `json:"path"`
	Test    string `json:"test"`
	Operand string `json:"operand"`
}

func ruleGrant(rule config.Rule) RuleGrant {
	grant := RuleGrant{Action: rule.Action, Tool: rule.Tool, Reason: rule.Reason}
	if rule.Action == config.Limit {
		grant.Limit = rule.Rate.String()
	}
	for _, c := range rule.When {
		grant.When = append(grant.When, ConditionGrant{c.Path, c.Test, c.Operand.Value})
	}
	slices.SortFunc(grant.When, func(a, b ConditionGrant) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Test, b.Test))
	})
	return grant
}

// String is the rule's identity, which leaves out its reason.
func (r RuleGrant) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%s: %s", r.Action, quote(r.Tool))
	if r.Limit != "" {
		line.WriteString(" to " + r.Limit)
	}
	joint := "when"
	for _, c := range r.When {
		fmt.Fprintf(&line, " %s %s %s %s", joint, quote(c.Path), c.Test, quote(c.Operand))
		joint = "and"
	}
	return line.String()
}

func (p PolicyGrant) ruleSet() map[string]bool {
	set := make(map[string]bool, len(p.Rules))
	for _, rule := range p.Rules {
		set[rule.String()] = true
	}
	return set
}

func (p PolicyGrant) lines() []string {
	var lines []string
	for _, rule := range p.Rules {
		lines = append(lines, rule.String())
	}
	lines = sorted(lines)
	if p.Mode != "" {
		lines = slices.Insert(lines, 0, "mode: "+string(p.Mode))
	}
	return lines
}

// admits reports whether other is at least as strict as p, where below is the mode that lower layers leave.
func (p PolicyGrant) admits(other PolicyGrant, below config.Mode) bool {
	if looseness(cmp.Or(other.Mode, below)) > looseness(cmp.Or(p.Mode, below)) {
		return false
	}
	accepted := p.ruleSet()
	allowsMore := slices.ContainsFunc(other.Rules, func(r RuleGrant) bool {
		return r.Action == config.Allow && !accepted[r.String()]
	})
	return !allowsMore && p.survivesIn(other, below)
}

// survivesIn reports whether other keeps each deny, ask and limit of p, and is as strict as a mode that p states.
func (p PolicyGrant) survivesIn(other PolicyGrant, below config.Mode) bool {
	if p.Mode != "" && looseness(cmp.Or(other.Mode, below)) > looseness(p.Mode) {
		return false
	}
	stated := other.ruleSet()
	return !slices.ContainsFunc(p.Rules, func(r RuleGrant) bool { return r.lostFrom(other, stated) })
}

// lostFrom reports whether r is a deny, an ask or a limit that a policy has dropped, given the policy's ruleSet.
// A deny stands for the others, a lower limit for a higher, and a rule with no condition for one that has some.
func (r RuleGrant) lostFrom(policy PolicyGrant, rules map[string]bool) bool {
	if r.Action == config.Limit && slices.ContainsFunc(policy.Rules, r.isLimitedBy) {
		return false
	}
	for _, action := range []config.Action{r.Action, config.Deny} {
		if rules[RuleGrant{Action: action, Tool: r.Tool, When: r.When}.String()] ||
			rules[RuleGrant{Action: action, Tool: r.Tool}.String()] {
			return false
		}
	}
	return r.Action != config.Allow
}

// isLimitedBy reports whether other is a limit that is no looser than r, on at least the same calls.
func (r RuleGrant) isLimitedBy(other RuleGrant) bool {
	sameCalls := other.Tool == r.Tool && (len(other.When) == 0 || slices.Equal(other.When, r.When))
	return other.Action == config.Limit && sameCalls && other.rate().Within(r.rate())
}

// rate is the zero one for a rule that is no limit.
func (r RuleGrant) rate() config.Rate {
	rate, _ := config.ParseRate(r.Limit)
	return rate
}

func looseness(mode config.Mode) int {
	return cmp.Or(mode, config.ModeSafe).Looseness()
}

// A policyFile is the permissions of one project or personal file, which may since have been deleted.
type policyFile struct {
	key    string // its path from the repository's root
	path   string
	dir    string
	scope  config.Scope
	stated config.Permissions
	plan   *Plan // with its servers filled in
}

// stillNeeded leaves out the rules about a server that was accepted with them and has gone, as on another branch.
func (f policyFile) stillNeeded(accepted PolicyGrant) PolicyGrant {
	accepted.Rules = slices.DeleteFunc(slices.Clone(accepted.Rules), func(rule RuleGrant) bool {
		server, _, prefixed := strings.Cut(rule.Tool, "__")
		return prefixed && slices.Contains(accepted.Servers, server) && f.plan.Server(server) == nil
	})
	return accepted
}

// apply adds a file's permissions to those in effect. Until loosening is trusted, what was last accepted holds:
// its denies, asks and limits stay, and nothing new is allowed.
func (f policyFile) apply(effect *config.Permissions, grants *Grants, servers []string) Subject {
	stated := PolicyGrant{Mode: f.stated.Mode}
	for _, rule := range f.stated.Rules {
		stated.Rules = append(stated.Rules, ruleGrant(rule))
	}
	history := grants.Policies[f.key]
	var latest PolicyGrant
	if len(history) > 0 {
		latest = history[len(history)-1]
	}
	// Going back to what was accepted before may allow more again, but a stash or a checkout must not lift a deny.
	acceptedBefore := slices.ContainsFunc(history, func(older PolicyGrant) bool {
		return subset(servers, older.Servers) && older.admits(stated, effect.Mode)
	})
	isReturn := acceptedBefore && f.stillNeeded(latest).survivesIn(stated, effect.Mode)
	subject := Subject{
		Kind:    KindPermissions,
		Name:    f.key,
		File:    f.path,
		Trusted: grants.Always || latest.admits(stated, effect.Mode) || isReturn,
		Lines:   stated.lines,
		Grant:   func(g *Grants) { g.addPolicy(f.key, stated, servers) },
		policy:  stated,
	}
	if subject.Trusted {
		effect.Mode = cmp.Or(stated.Mode, effect.Mode)
		effect.Rules = append(effect.Rules, f.stated.Rules...)
	} else {
		f.applyUntrusted(effect, stated, latest)
	}
	return subject
}

// applyUntrusted adds the stricter of what a file states and what was last accepted of it.
func (f policyFile) applyUntrusted(effect *config.Permissions, stated, latest PolicyGrant) {
	acceptedMode := cmp.Or(latest.Mode, effect.Mode)
	effect.Mode = cmp.Or(stated.Mode, effect.Mode)
	if looseness(acceptedMode) < looseness(effect.Mode) {
		effect.Mode = acceptedMode
	}
	accepted := latest.ruleSet()
	present := stated.ruleSet()
	for i, rule := range f.stated.Rules {
		if rule.Action != config.Allow || accepted[stated.Rules[i].String()] {
			effect.Rules = append(effect.Rules, rule)
		}
	}
	for _, rule := range latest.Rules {
		if rule.lostFrom(stated, present) {
			effect.Rules = append(effect.Rules, f.restore(rule))
		}
	}
}

// restore makes a rule of one that was accepted, and that the file has dropped.
func (f policyFile) restore(grant RuleGrant) config.Rule {
	const note = "(the file no longer has this rule; it holds until you trust its removal)"
	rule := config.Rule{
		At:     config.Position{File: f.path, Line: 1, Column: 1},
		Scope:  f.scope,
		Tool:   grant.Tool,
		Action: grant.Action,
		Rate:   grant.rate(),
		Reason: strings.TrimSpace(grant.Reason + " " + note),
	}
	for _, c := range grant.When {
		operand := config.Text{Value: c.Operand, Dir: f.dir}
		rule.When = append(rule.When, config.Condition{Path: c.Path, Test: c.Test, Operand: operand})
	}
	return rule
}

func (g *Grants) addPolicy(key string, policy PolicyGrant, servers []string) {
	lines := policy.lines()
	history := g.Policies[key]
	at := slices.IndexFunc(history, func(known PolicyGrant) bool { return slices.Equal(known.lines(), lines) })
	if at >= 0 {
		servers = slices.Concat(servers, history[at].Servers)
		history = slices.Delete(history, at, at+1)
	}
	policy.Servers = sorted(servers)
	if g.Policies == nil {
		g.Policies = map[string][]PolicyGrant{}
	}
	g.Policies[key] = append(history, policy)
}

// Amend returns the subject that accepts one edit of a file's permissions, and none of the other loosening that the
// file may hold: what was last accepted, with the difference between before and after.
func (g *Grants) Amend(before, after Subject) Subject {
	var amended PolicyGrant
	if history := g.Policies[after.Name]; len(history) > 0 {
		amended = history[len(history)-1]
	}
	if after.policy.Mode != before.policy.Mode {
		amended.Mode = after.policy.Mode
	}
	was, is := before.policy.ruleSet(), after.policy.ruleSet()
	removed := func(r RuleGrant) bool { return was[r.String()] && !is[r.String()] }
	amended.Rules = slices.DeleteFunc(slices.Clone(amended.Rules), removed)
	for _, rule := range after.policy.Rules {
		if !was[rule.String()] {
			amended.Rules = append(amended.Rules, rule)
		}
	}
	after.Lines = amended.lines
	after.Grant = func(g *Grants) { g.addPolicy(after.Name, amended, amended.Servers) }
	return after
}
