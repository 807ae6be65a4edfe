package control

import (
	"slices"

	"aura/config"
	"aura/resolver"
	"aura/runtime/gate/policy"
)

// StatedRule is a rule, and the place that states it.
type StatedRule struct {
	Label  string        `json:"label"` // as an outcome names it
	Text   string        `json:"text"`  // the label without its place
	Tool   string        `json:"tool"`
	Action config.Action `json:"action"`
	Reason string        `json:"reason,omitzero"`
	Layer  config.Scope  `json:"layer"`
	File   string        `json:"file"`
	Line   int           `json:"line"`
	// Entry says that it is a member of permissions.tools, which the action unset removes.
	Entry bool `json:"entry"`
}

// statedRules lists a plan's rules, with the allows that the administrator's policy leaves without effect.
func statedRules(plan *resolver.Plan, files *config.Config) []StatedRule {
	rules := plan.Permissions.Rules
	if plan.Policy != nil {
		rules = slices.Concat(plan.Policy.Rules, rules)
	}
	var stated []StatedRule
	for _, rule := range rules {
		anywhere := rule
		anywhere.At = config.Position{}
		plain := rule.Action != config.Limit && len(rule.When) == 0
		hasEntry := func(l *config.Layer) bool { return l.Path == rule.At.File && l.HasToolEntry(rule.Tool) }
		stated = append(stated, StatedRule{
			Label:  policy.Label(rule),
			Text:   policy.Label(anywhere),
			Tool:   rule.Tool,
			Action: rule.Action,
			Reason: rule.Reason,
			Layer:  rule.Scope,
			File:   rule.At.File,
			Line:   rule.At.Line,
			Entry:  plain && slices.ContainsFunc(files.Layers, hasEntry),
		})
	}
	return stated
}
