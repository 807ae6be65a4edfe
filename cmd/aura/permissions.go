package main

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/diag"
	"aura/runtime/control"
	"aura/runtime/daemon/socket"
	"aura/runtime/router"
	"aura/runtime/wire"
)

// permissionCommands are the commands that show what the gate does with each tool.
func permissionCommands() []command {
	return []command{
		{
			name:     "permissions",
			summary:  "Show each tool's outcome and the rule behind it",
			details:  "It lists denied and withheld tools too, the rules on arguments that can change an outcome, and remembered approvals.",
			examples: []string{"aura permissions"},
			json:     true,
			run:      showPermissions,
		},
		{
			name:     "permissions explain",
			args:     "TOOL [ARGUMENT…]",
			summary:  "Give the outcome of a call without making it",
			details:  "It takes arguments as `aura call` does, and exits 0 whatever the outcome.",
			examples: []string{"aura permissions explain file_read path=.env"},
			json:     true,
			run:      explainCall,
		},
	}
}

func showPermissions(c *invocation) error {
	permissions, err := perform(c, c.ops.Permissions.Show, struct{}{})
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(permissions)
	}
	mode := c.paint(bold, string(permissions.Mode))
	if permissions.LoosestMode == permissions.Mode {
		mode += ", the loosest that the policy allows"
	}
	c.printf("mode: %s\n", mode)
	var rows [][]string
	for _, tool := range permissions.Tools {
		rows = append(rows, []string{tool.Name, string(tool.Action), c.ruleText(tool.Rule, tool.Reason)})
		for _, rule := range tool.Unless {
			rows = append(rows, []string{"", "", "unless " + c.ruleText(rule, "")})
		}
		for _, limit := range tool.Limits {
			rows = append(rows, []string{"", "", c.ruleText(limit, "")})
		}
	}
	if len(rows) == 0 {
		c.notef("No tools are served here.")
	} else {
		c.printTable([]string{"TOOL", "OUTCOME", "WHY"}, rows)
	}
	c.printRemembered(permissions.Approvals)
	for _, warning := range permissions.Warnings {
		c.warnf("%s", warning)
	}
	return nil
}

func (c *invocation) printRemembered(approvals []control.Remembered) {
	if len(approvals) == 0 {
		return
	}
	var rows [][]string
	for _, approval := range approvals {
		covers := "this tool"
		switch {
		case approval.Lapsed:
			covers = "nothing: the server has changed since"
		case approval.Tool == "":
			covers = "all of its tools"
		}
		if approval.User != "" && !approval.Lapsed {
			covers += ", for " + approval.User
		}
		rows = append(rows, []string{approval.Name, approval.Time.Local().Format(time.DateTime), covers})
	}
	c.printf("")
	c.printTable([]string{"ALWAYS APPROVED", "SINCE", "COVERS"}, rows)
	c.notef("`aura permissions forget NAME` removes one.")
}

// ruleText names a rule's file from the current folder, and adds its reason.
func (c *invocation) ruleText(rule, reason string) string {
	rule = strings.Replace(rule, " ("+config.Canonical(c.dir)+"/", " (", 1)
	if reason != "" {
		rule += ": " + reason
	}
	return rule
}

func explainCall(c *invocation) error {
	given, err := c.toolArguments(c.args[1:])
	if err != nil {
		return err
	}
	arguments, err := given(func() jsontext.Value { return c.definitionOf(c.arg(0)) })
	if err != nil {
		return err
	}
	outcome, err := perform(c, c.ops.Permissions.Explain, control.ToolCall{Tool: c.arg(0), Arguments: arguments})
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(outcome)
	}
	c.printf(
		"%s\n  why: %s",
		c.paint(styleOf(string(outcome.Action)), string(outcome.Action)),
		diag.Escape(c.ruleText(outcome.Rule, outcome.Reason)),
	)
	for _, limit := range outcome.Limits {
		c.printf("  %s", diag.Escape(c.ruleText(limit, "")))
	}
	return nil
}

// definitionOf returns nil where a tool has none, and leaves it to the operation that follows to say why.
func (c *invocation) definitionOf(tool string) jsontext.Value {
	s, err := c.openSession(socket.Hello{})
	if err != nil {
		return nil
	}
	defer s.close()
	definition, _ := s.do(router.Describe, wire.Object{}.With("name", wire.Quote(tool)))
	return definition
}
