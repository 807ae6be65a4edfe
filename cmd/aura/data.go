package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"aura/runtime/control"
)

func dataCommands() []command {
	return []command{
		{
			name:     "data list",
			json:     true,
			run:      listOrphans,
			summary:  "List what is stored for projects that are gone",
			details:  "A repository that has only moved leaves this list once aura is used in its new place.",
			examples: []string{"aura data list"},
		},
		{
			name:    "data adopt",
			args:    "PATH",
			json:    true,
			run:     adoptData,
			summary: "Give this clone all that is stored for a project that is gone",
			details: "That is its trust, approvals, secrets, tokens, knowledge, servers' data and audit. " +
				"What this clone had stored is set aside, and `aura data list` names it.",
			examples: []string{"aura data adopt ~/work/shop"},
		},
		{
			name:     "data free",
			args:     "[PATH…]",
			json:     true,
			run:      freeData,
			summary:  "Delete what is stored for projects that are gone",
			details:  "With no path, it is that of all such projects. Their calls stay in the audit.",
			flags:    []cli.Flag{yesFlag("delete without asking")},
			examples: []string{"aura data free ~/work/shop", "aura data free --yes"},
		},
	}
}

type orphanList struct {
	Projects []control.Orphan `json:"projects"`
}

func listOrphans(c *invocation) error {
	orphans, err := perform(c, c.ops.Data.List, nil)
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(orphanList{orphans})
	case len(orphans) == 0:
		c.notef("Nothing is stored for a project that is gone.")
		return nil
	}
	var rows [][]string
	for _, orphan := range orphans {
		rows = append(rows, []string{orphan.Name, holdings(orphan)})
	}
	c.printTable([]string{"PATH", "STORED"}, rows)
	return nil
}

func holdings(orphan control.Orphan) string { return strings.Join(orphan.Holds(), ", ") }

func adoptData(c *invocation) error {
	out, err := perform(c, c.ops.Data.Adopt, c.arg(0))
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.printJSON(out)
	}
	c.notef("%s now has what was stored for %s: %s.", out.Repository, out.Adopted.Name, holdings(out.Adopted))
	if out.SetAside != nil {
		c.notef("What it had before is set aside as %s: %s.", out.SetAside.Name, holdings(*out.SetAside))
	}
	return nil
}

func freeData(c *invocation) error {
	orphans, err := perform(c, c.ops.Data.List, c.args)
	if err != nil {
		return err
	}
	for _, orphan := range orphans {
		c.notef("%s: %s", orphan.Name, holdings(orphan))
	}
	if len(orphans) > 0 {
		agreed, err := c.confirm("Delete this for good?")
		if err != nil {
			return err
		}
		if !agreed {
			c.notef("Nothing was deleted.")
			return exitStatus(exitFailure)
		}
		if _, err := perform(c, c.ops.Data.Free, orphans); err != nil {
			return err
		}
	}
	if c.wantsJSON() {
		return c.printJSON(orphanList{orphans})
	}
	c.notef("Projects freed: %d.", len(orphans))
	return nil
}
