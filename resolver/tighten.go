package resolver

import (
	"slices"

	"aura/config"
	"aura/config/diag"
)

// Tighten adds to the permissions in effect each deny, ask, limit and stricter mode that a config with errors has.
func Tighten(effect config.Permissions, broken *config.Config) config.Permissions {
	inEffect := map[string]bool{}
	for _, rule := range effect.Rules {
		inEffect[rule.At.File+ruleGrant(rule).String()] = true
	}
	effect.Rules = slices.Clip(effect.Rules)
	for _, rule := range broken.Permissions.Rules {
		restricts := rule.Action == config.Deny || rule.Action == config.Ask || rule.Action == config.Limit
		if restricts && !inEffect[rule.At.File+ruleGrant(rule).String()] && wellFormed(rule, broken.Diagnostics) {
			effect.Rules = append(effect.Rules, rule)
		}
	}

	height := func(at config.Position) int {
		return slices.IndexFunc(broken.Layers, func(l *config.Layer) bool { return l.Path == at.File })
	}
	stated := broken.Permissions
	valid := stated.Mode != "" && looseness(stated.Mode) >= 0
	overridden := height(effect.ModeAt) > height(stated.ModeAt)
	if valid && !overridden && looseness(stated.Mode) < looseness(effect.Mode) {
		effect.Mode, effect.ModeAt = stated.Mode, stated.ModeAt
	}
	return effect
}

// wellFormed reports whether a rule has no condition that may be half written.
func wellFormed(rule config.Rule, faults diag.List) bool {
	return len(rule.When) == 0 || !slices.ContainsFunc(faults, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error && d.InRule && d.File == rule.At.File
	})
}

// PermissionsOf returns the permissions that one file states, whatever is wrong with the others.
// The global file's need no trust, and are not found.
func PermissionsOf(c *config.Config, path string) (subject Subject, found bool) {
	r := newRun(Input{Config: c})
	for _, file := range r.policyFiles(runningSums(c)) {
		if file.path == path {
			return file.apply(&config.Permissions{}, &r.Grants, nil), true
		}
	}
	return Subject{}, false
}

// runningSums returns, for each layer, what it adds up to with those below it.
func runningSums(c *config.Config) []*config.Config {
	sums := make([]*config.Config, len(c.Layers))
	for i := range c.Layers {
		sums[i] = c
		if i < len(c.Layers)-1 {
			sums[i] = config.Merge(c.Layers[:i+1])
		}
	}
	return sums
}
