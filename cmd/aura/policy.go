package main

import (
	"strconv"
	"strings"
)

func policyCommands() []command {
	return []command{
		{
			name:     "policy",
			summary:  "Show what the administrator's policy fixes",
			details:  "It gives each setting and rule with its line, and exits 1 if the policy is broken.",
			examples: []string{"aura policy"},
			json:     true,
			run:      showPolicy,
		},
	}
}

func showPolicy(c *invocation) error {
	terms, err := perform(c, c.ops.Policy.Show, struct{}{})
	if err != nil {
		return err
	}
	switch {
	case c.wantsJSON():
		if err := c.printJSON(terms); err != nil {
			return err
		}
	case !terms.InForce:
		c.notef("No policy is in force. An administrator can put one at %s.", terms.File)
	case terms.Broken:
		c.noteDiagnostics(terms.Diagnostics)
		c.notef("No server runs until this is mended.")
	default:
		var rows [][]string
		for _, setting := range terms.Settings {
			rows = append(rows, []string{strconv.Itoa(setting.Line), setting.Name, strings.Join(setting.Values, ", ")})
		}
		for _, rule := range terms.Rules {
			text, _, _ := strings.Cut(rule.Label, " ("+terms.File)
			rows = append(rows, []string{strconv.Itoa(rule.Line), "rule", text})
		}
		c.printf("%s\n", terms.File)
		c.printTable([]string{"LINE", "SETTING", "VALUE"}, rows)
	}
	if terms.Broken {
		return exitStatus(exitFailure)
	}
	return nil
}
