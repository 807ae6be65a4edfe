package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"aura/runtime/host"
	"aura/runtime/server/launch/shellenv"
)

func showStatus(c *invocation) error {
	status, err := perform(c, c.ops.Processes.Status, struct{}{})
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.printJSON(status)
	}
	c.printf("project  %s", cmp.Or(status.Project, "none"))
	if status.Policy != "" {
		c.printf("policy   %s", status.Policy)
	}
	if d := status.Daemon; d == nil {
		c.printf("daemon   not running")
	} else {
		c.printf("daemon   pid %d, %s", d.PID, cmp.Or(d.URL, "no HTTP: "+d.Problem))
	}
	c.printf("here     %s", describeOrigins(status.Variables))
	for _, client := range status.Clients {
		c.printf("client   %s: %s", client.Name, describeOrigins(client.Variables))
	}
	if len(status.Servers) > 0 {
		c.printf("")
	}
	c.printServers(status.Status)
	return nil
}

// describeOrigins groups variables by where they came from.
func describeOrigins(origins map[string]shellenv.Origin) string {
	var parts []string
	for _, origin := range []shellenv.Origin{shellenv.FromClient, shellenv.FromBoth, shellenv.FromShell, shellenv.Unset} {
		names := slices.DeleteFunc(
			slices.Sorted(maps.Keys(origins)),
			func(name string) bool { return origins[name] != origin },
		)
		switch {
		case len(names) == 0:
		case origin == shellenv.Unset:
			parts = append(parts, strings.Join(names, ", ")+" unset")
		default:
			parts = append(parts, strings.Join(names, ", ")+" from the "+string(origin))
		}
	}
	return strings.Join(parts, "; ")
}

// printServers writes a table of the servers, and then all that is amiss.
func (c *console) printServers(status host.Status) {
	var rows [][]string
	for _, s := range status.Servers {
		var notes []string
		if s.Scope != "project" {
			notes = append(notes, string(s.Scope))
		}
		if s.Unconfined {
			notes = append(notes, "unconfined")
		}
		if s.Tools > 0 {
			notes = append(notes, counted(s.Tools, "tool"))
		}
		pids := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.PIDs), "[]"), " ", ",")
		row := []string{s.Name, string(s.State), cmp.Or(pids, "-"), cmp.Or(s.Version, "-"), strings.Join(notes, ", ")}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		c.printTable([]string{"SERVER", "STATE", "PIDS", "VERSION", "NOTES"}, rows)
	} else if status.Problem == "" && !status.Diagnostics.HasErrors() {
		c.notef("No servers. `aura mcp install NAME` adds one, and `aura import` takes those of your clients.")
	}
	for _, s := range status.Servers {
		for _, text := range append([]string{s.Problem}, s.Warnings...) {
			if text != "" {
				c.printf("\n%s: %s", c.paint(bold, s.Name), strings.ReplaceAll(text, "\n", "\n  "))
			}
		}
	}
	c.noteDiagnostics(status.Diagnostics)
	if status.Problem != "" {
		c.notef("%s %s", c.paintNote(red, "error:"), status.Problem)
	}
	if status.Stale {
		c.warnf("the last good config stays in use until this is fixed")
	}
	for _, notice := range status.Notices {
		c.warnf("%s", notice)
	}
}
