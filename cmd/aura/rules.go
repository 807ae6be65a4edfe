package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"aura/config"
	"aura/config/diag"
	"aura/runtime/control"
)

// ruleCommands are the commands that change permissions.
func ruleCommands() []command {
	set := func(action config.Action, summary, example string) command {
		name := "permissions " + string(action)
		return command{
			name:    name,
			args:    "TOOL",
			summary: summary,
			edits:   true, examples: []string{"aura " + name + " " + example},
			details: "TOOL is a name or a glob. A matching deny always wins, then a matching ask, then an allow.",
			run:     func(c *invocation) error { return setPermission(c, action) },
		}
	}
	return []command{
		set(config.Allow, "Let a tool run without asking", "'memory__*' --local"),
		set(config.Ask, "Ask before every call to a tool", "db__query"),
		set(config.Deny, "Refuse and hide a tool", "'db__drop_*'"),
		set(control.Unset, "Remove a tool's allow, ask or deny", "'db__drop_*'"),
		{
			name:     "permissions mode",
			args:     "ask|safe|auto",
			summary:  "Set what happens to a call that no rule covers",
			details:  "ask: every call asks. safe: tools that declare themselves read-only run, and others ask. auto: every call runs.",
			examples: []string{"aura permissions mode auto --local"},
			edits:    true,
			run:      setMode,
		},
		{
			name:     "permissions forget",
			args:     "[NAME…]",
			summary:  "Remove remembered approvals",
			details:  "NAME is a server, a tool or a glob, as `aura permissions` lists them.",
			examples: []string{"aura permissions forget db__query", "aura permissions forget --all"},
			flags: []cli.Flag{
				switchFlag("all", "remove every approval that holds in this project"),
			},
			json: true,
			run:  forgetApprovals,
		},
	}
}

func setPermission(c *invocation, action config.Action) error {
	edit, err := perform(
		c,
		c.ops.Permissions.Set,
		control.SetPermissionInput{Target: c.target(), Tool: c.arg(0), Action: action},
	)
	if err != nil {
		return err
	}
	if action == control.Unset {
		c.notePermissionEdit("Removed "+c.arg(0)+" from", edit)
		return nil
	}
	c.notePermissionEdit(fmt.Sprintf("Set %s to %s in", c.arg(0), action), edit)
	mayBeOverridden := action != config.Deny && !strings.ContainsAny(c.arg(0), "*?[{")
	if mayBeOverridden && len(edit.Warnings) == 0 {
		c.warnOfOverride(c.arg(0), action)
	}
	return nil
}

// warnOfOverride reads a tool's outcome back, since only the gate knows all the names that a rule can match it by.
func (c *invocation) warnOfOverride(name string, action config.Action) {
	now, _ := perform(c, c.ops.Permissions.Show, struct{}{}) // the edit is saved, even if this fails
	for _, tool := range now.Tools {
		if tool.Name == name && tool.Action != action {
			c.warnf("the outcome for %s is still %s: %s", name, tool.Action, tool.Rule)
		}
	}
}

func setMode(c *invocation) error {
	mode := config.Mode(c.arg(0))
	if !slices.Contains([]config.Mode{config.ModeAsk, config.ModeSafe, config.ModeAuto}, mode) {
		return c.usagef("%q is not a mode; use ask, safe or auto", mode)
	}
	edit, err := perform(c, c.ops.Permissions.SetMode, control.SetModeInput{Target: c.target(), Mode: mode})
	if err == nil {
		c.notePermissionEdit(fmt.Sprintf("Set the mode to %s in", mode), edit)
	}
	return err
}

func (c *invocation) notePermissionEdit(what string, edit control.PermissionEdit) {
	c.notef("%s %s.", what, diag.Relative(config.Canonical(c.dir), edit.File))
	for _, warning := range edit.Warnings {
		c.warnf("%s", warning)
	}
}

func forgetApprovals(c *invocation) error {
	in := control.ForgetInput{Names: c.args, All: c.flags.Bool("all")}
	if in.All == (len(in.Names) > 0) {
		return c.usagef("give either names or --all")
	}
	out, err := perform(c, c.ops.Approvals.Forget, in)
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(out)
	case len(out.Forgotten) == 0:
		c.notef("No approval is remembered here.")
	}
	for _, approval := range out.Forgotten {
		c.notef("Forgot %s.", diag.Escape(approval.Name))
	}
	return nil
}
