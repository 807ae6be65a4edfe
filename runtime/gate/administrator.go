package gate

import (
	"fmt"

	"aura/config"
	"aura/resolver"
	"aura/runtime/gate/policy"
)

// fixedAt returns the place in the administrator's policy that has decided a deny or an ask, or "" if none has.
// Only a person answers such an ask, each time: no flag does, and no remembered approval.
func (c *Checkpoint) fixedAt(verdict policy.Verdict) string {
	administrator := c.plan.Policy
	var at config.Position
	switch {
	case administrator == nil:
		return ""
	case verdict.Rule != nil && verdict.Rule.Scope == config.Administrator:
		at = verdict.Rule.At
	case verdict.Action == config.Ask && administrator.Mode == config.ModeAsk:
		at = administrator.Where("mode")
	default:
		return ""
	}
	return fmt.Sprintf("%s:%d", at.File, at.Line)
}

// LoosestMode is the mode that the administrator's policy holds every call to, or "" if it sets none.
func (c *Checkpoint) LoosestMode() config.Mode {
	if c.plan.Policy == nil {
		return ""
	}
	return c.plan.Policy.Mode
}

// Loosest returns the loosest outcome that the administrator's policy lets a user give a tool, and where it says so.
// Both are empty if the tool may be allowed.
func (c *Checkpoint) Loosest(tool *Tool) (config.Action, config.Position) {
	if rule := tool.ruling.Fixed(); rule != nil {
		return rule.Action, rule.At
	}
	if c.LoosestMode() == config.ModeAsk {
		return config.Ask, c.plan.Policy.Where("mode")
	}
	return "", config.Position{}
}

// entryName returns the name of the marketplace entry that a server uses, or "".
func entryName(server *resolver.Server) string {
	if server.Manifest == nil {
		return ""
	}
	return server.Manifest.Name
}
