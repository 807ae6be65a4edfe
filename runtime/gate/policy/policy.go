// Package policy decides whether a call runs, waits for a person or is refused.
//
// Compile turns permissions into a Policy, Policy.For picks one tool's rules as a Ruling, and Ruling.Decide judges
// a call's arguments. The kinds of condition that a rule can have are listed in compileTest.
package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/fsys"
)

// Policy is a plan's permissions, compiled. It is safe for concurrent use.
type Policy struct {
	mode   config.Mode
	rules  []*Rule // denies, then asks, then allows
	limits []*Rule
	home   string
}

// Rule is a compiled rule.
type Rule struct {
	config.Rule

	// Label says what the rule is and where it stands, for the user and never for a model.
	Label string
	// Key is the same for a limit wherever it moves in its file, so that an edit gives nobody a new allowance.
	Key string

	name       namePattern
	conditions []condition
}

// Compile prepares permissions for use. A condition whose operand has no value is one that cannot be decided.
func Compile(permissions config.Permissions, values config.Values) *Policy {
	p := &Policy{mode: cmp.Or(permissions.Mode, config.ModeSafe), home: values.Home}
	for _, action := range []config.Action{config.Deny, config.Ask, config.Allow} {
		for _, stated := range permissions.Rules {
			if stated.Action == action {
				p.rules = append(p.rules, compileRule(stated, values))
			}
		}
	}
	for _, stated := range permissions.Rules {
		if stated.Action == config.Limit {
			p.addLimit(compileRule(stated, values))
		}
	}
	return p
}

func compileRule(stated config.Rule, values config.Values) *Rule {
	rule := &Rule{Rule: stated, Label: Label(stated), name: newNamePattern(stated.Tool)}
	for _, when := range stated.When {
		rule.conditions = append(rule.conditions, compileCondition(when, stated.Action != config.Allow, values))
	}
	return rule
}

// addLimit leaves out a limit that its file has stated already, which would count each call twice.
func (p *Policy) addLimit(limit *Rule) {
	anywhere := limit.Rule
	anywhere.At.Line = 0
	limit.Key = Label(anywhere)
	if !slices.ContainsFunc(p.limits, func(other *Rule) bool { return other.Key == limit.Key }) {
		p.limits = append(p.limits, limit)
	}
}

// Mode is the mode in effect.
func (p *Policy) Mode() config.Mode { return p.mode }

// Label says what a rule is and where it stands.
func Label(rule config.Rule) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", rule.Action, rule.Tool)
	if rule.Action == config.Limit {
		fmt.Fprintf(&text, " to %s", rule.Rate)
	}
	joint := "when"
	for _, when := range rule.When {
		fmt.Fprintf(&text, " %s %s %s %s", joint, when.Path, when.Test, when.Operand.Value)
		joint = "and"
	}
	if rule.At.File != "" {
		fmt.Fprintf(&text, " (%s:%d)", rule.At.File, rule.At.Line)
	}
	return text.String()
}

// Place is where a server may take a path to lead.
type Place struct {
	home    string
	folders []string // each that a relative path may start at
	anchors []string // the same, and again with symlinks followed
}

// Place describes a server that resolves a relative path against one of folders: its own, or the project's.
func (p *Policy) Place(folders ...string) *Place {
	place := &Place{home: p.home}
	for _, folder := range folders {
		if filepath.IsAbs(folder) {
			place.folders = appendNew(place.folders, folder)
			place.anchors = appendNew(place.anchors, folder)
			place.anchors = appendNew(place.anchors, fsys.Resolve(folder))
		}
	}
	return place
}

func (p *Place) equal(other *Place) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.home == other.home && slices.Equal(p.folders, other.folders) && slices.Equal(p.anchors, other.anchors)
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Tool is what rules can know about a tool.
type Tool struct {
	Server   string
	Entry    string // the marketplace entry that the server uses, if any
	Name     string // as the server gives it
	Full     string // after rename and prefix
	Served   string // Full, made safe and short
	ReadOnly bool
	Relays   bool // it only makes another call, which is judged itself
	Place    *Place
	// Routes are other tools that lead to the same files, so that their denies on a path hold for this one too.
	Routes []Tool
	// SharesAsks says of a route that its asks on a path hold as its denies do.
	SharesAsks bool
}

// Ruling is the part of a policy that bears on one tool.
type Ruling struct {
	mode     config.Mode
	readOnly bool
	relays   bool
	place    *Place
	rules    []*Rule
	limits   []*Rule
}

// For picks the rules whose glob names the tool.
func (p *Policy) For(tool Tool) Ruling {
	ruling := Ruling{mode: p.mode, readOnly: tool.ReadOnly, relays: tool.Relays, place: tool.Place}
	if len(p.rules)+len(p.limits) == 0 {
		return ruling
	}
	owned, all := tool.names()
	onPath := map[config.Action][]string{config.Deny: all, config.Ask: all}
	for _, route := range tool.Routes {
		_, names := route.names()
		onPath[config.Deny] = slices.Concat(onPath[config.Deny], names)
		if route.SharesAsks {
			onPath[config.Ask] = slices.Concat(onPath[config.Ask], names)
		}
	}
	for _, rule := range p.rules {
		names := all
		if rule.Action == config.Allow {
			names = owned
		} else if rule.testsPath() {
			names = onPath[rule.Action]
		}
		if slices.ContainsFunc(names, rule.name.match) || rule.namesEntryOf(tool) {
			ruling.rules = append(ruling.rules, rule)
		}
	}
	for _, limit := range p.limits {
		if slices.ContainsFunc(all, limit.name.match) || limit.namesEntryOf(tool) {
			ruling.limits = append(ruling.limits, limit)
		}
	}
	return ruling
}

// Equal reports whether two rulings are sure to decide every call alike. The rules of two policies never count as
// the same, since their operands may have been filled in differently.
func (r *Ruling) Equal(other *Ruling) bool {
	sameDefault := r.mode == other.mode && r.readOnly == other.readOnly && r.relays == other.relays
	sameRules := slices.Equal(r.rules, other.rules) && slices.Equal(r.limits, other.limits)
	return sameDefault && r.place.equal(other.place) && sameRules
}

// Verdict is the outcome for one call.
type Verdict struct {
	Action config.Action
	Rule   *Rule // nil when the mode decided
	// Doubt is the member on which a deny or an ask could not be decided, and so held.
	Doubt string
	// Sensitive says that the call asks because of a file that it names, whatever allows its tool.
	Sensitive bool
	// Credential says that the call names a credential file, so that it or its result may hold secrets.
	Credential bool
	// Limits are all those that the call counts against, if it runs.
	Limits []*Rule

	why string
}

// Why names the rule or the mode behind the verdict.
func (v Verdict) Why() string {
	switch {
	case v.Rule == nil:
		return v.why
	case v.Doubt != "":
		return v.Rule.Label + ", since " + v.Doubt + " could not be checked"
	default:
		return v.Rule.Label
	}
}

// Decide gives the outcome for a call with these arguments, which are JSON or empty.
func (r *Ruling) Decide(arguments []byte) Verdict {
	call := newCall(arguments, r.place)
	defer call.release()
	verdict := r.byRules(call)
	mentions := call.mentions()
	byRule := verdict.Rule != nil && verdict.Action != config.Allow
	if why := r.sensitiveReason(mentions, call); why != "" && !byRule {
		verdict = Verdict{Action: config.Ask, Sensitive: true, why: why}
	}
	verdict.Credential = namesCredential(mentions)
	for _, limit := range r.limits {
		if holds, _ := limit.holds(call); holds {
			verdict.Limits = append(verdict.Limits, limit)
		}
	}
	return verdict
}

func (r *Ruling) byRules(call *call) Verdict {
	for _, rule := range r.rules {
		if holds, doubt := rule.holds(call); holds {
			return Verdict{Action: rule.Action, Rule: rule, Doubt: doubt}
		}
	}
	return r.byMode()
}

// Usual gives the outcome for a call that meets no condition, and the rules that can make it another.
func (r *Ruling) Usual() (Verdict, []*Rule) {
	for i, rule := range r.rules {
		if len(rule.conditions) == 0 {
			return Verdict{Action: rule.Action, Rule: rule}, r.rules[:i]
		}
	}
	return r.byMode(), r.rules
}

// Fixed returns the strictest of the administrator's rules that hold for every call of the tool, or nil.
func (r *Ruling) Fixed() *Rule {
	for _, rule := range r.rules {
		if rule.Scope == config.Administrator && len(rule.conditions) == 0 {
			return rule
		}
	}
	return nil
}

// Place is where the tool's server takes a path to lead.
func (r *Ruling) Place() *Place { return r.place }

// Limits returns those that some call of the tool counts against.
func (r *Ruling) Limits() []*Rule { return r.limits }

func (r *Ruling) byMode() Verdict {
	switch {
	case r.mode == config.ModeAuto:
		return Verdict{Action: config.Allow, why: "mode auto"}
	case r.mode != config.ModeSafe:
		return Verdict{Action: config.Ask, why: "mode ask"}
	case r.readOnly:
		return Verdict{Action: config.Allow, why: "mode safe: read-only"}
	default:
		return Verdict{Action: config.Ask, why: "mode safe: not read-only"}
	}
}

// holds reports whether all conditions hold. One that cannot be decided holds for a deny or an ask, and not for an allow.
func (r *Rule) holds(call *call) (holds bool, doubt string) {
	for i := range r.conditions {
		c := &r.conditions[i]
		result := c.check(call)
		switch {
		case result == no, result == undecided && !c.strict:
			return false, ""
		case result == undecided:
			doubt = c.path
		}
	}
	return true, doubt
}
