package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/control"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

func lockCommands() []command {
	return []command{
		{
			name:    "mcp install",
			args:    "[ENTRY…] [-- ARG…]",
			summary: "Install marketplace entries or packages, and lock them",
			details: "An entry is NAME, MARKETPLACE/NAME, npm:NAME, pypi:NAME, go:PATH or oci:IMAGE, with an optional @RANGE. A secret input goes to the secret store, " +
				"never into the config. A package that no entry describes gets a home of its own, the network, and none of your files. " +
				"With no entry, it installs what the config and the lock state.",
			examples: []string{
				"aura mcp install memory", "aura mcp install postgres --input 'DATABASE_URL={env:DATABASE_URL}'",
				"aura mcp install npm:@upstash/context7-mcp@^4 --as docs", "aura mcp install --locked",
				"aura mcp install npm:notes-mcp --write ./notes --network none -- ./notes",
			},
			flags: append([]cli.Flag{
				&cli.StringSliceFlag{Name: "input", Usage: "give an input, as `NAME=VALUE`"},
				&cli.StringFlag{Name: "as", Usage: "call the server `NAME`"},
				switchFlag("locked", "fail if aura.lock is missing or stale, and never write it"),
				yesFlag("accept what is shown without asking"),
				envFlag(),
			}, accessFlags()...),
			edits: true,
			json:  true,
			run:   install,
		},
		{
			name:     "mcp update",
			args:     "[SERVER…]",
			summary:  "Move pins to the newest releases that their ranges allow",
			details:  "Shows what each update changes in access, risk and tools before it is made. To leave a range, install the server with a new one.",
			examples: []string{"aura mcp update", "aura mcp update memory --yes"},
			flags: []cli.Flag{
				yesFlag("accept what is shown without asking, if the servers' tests pass"),
				switchFlag("no-test", "do not run the servers' tests on the new versions first"),
				&cli.StringSliceFlag{Name: "input", Usage: "give an input that a new release adds, as `NAME=VALUE`"},
			},
			edits: true,
			json:  true,
			run:   update,
		},
		{
			name:     "mcp outdated",
			summary:  "List the servers that have a newer release, inside or outside their range",
			examples: []string{"aura mcp outdated"},
			json:     true,
			run:      outdated,
		},
		{
			name:    "lock",
			args:    "[SERVER…]",
			summary: "Resolve the config and write aura.lock, starting no server",
			details: "Pins what has no pin, moves a pin only if its range no longer allows it, and drops the pins that nothing uses. " +
				"It merges both sides of a conflicted lock, and also locks the projects below this one. " +
				"A server that is named has its command, such as npx -y PACKAGE, turned into a locked entry.",
			examples: []string{"aura lock", "aura lock notes"},
			edits:    true,
			run:      lockProject,
		},
	}
}

// lockCommandsOf turns the commands of the named servers into locked entries.
func (c *invocation) lockCommandsOf(servers []string) error {
	for _, server := range servers {
		locked, err := perform(
			c,
			c.ops.Packages.LockCommand,
			control.LockCommandInput{Target: c.target(), Server: server},
		)
		if err != nil {
			return err
		}
		for _, step := range locked.Steps {
			c.notef("Locked %s", headline(step))
		}
		c.noteLocked(locked)
	}
	return nil
}

func lockProject(c *invocation) error {
	if len(c.args) > 0 {
		return c.lockCommandsOf(c.args)
	}
	var below []string
	if c.target().Layer != config.Global {
		var err error
		below, err = perform(c, c.ops.Packages.ProjectsBelow, struct{}{})
		if err != nil {
			return err
		}
	}
	var faults []error
	written := 0
	for _, folder := range append([]string{c.dir}, below...) {
		locked, err := c.relock(folder)
		if errors.Is(err, project.ErrNoConfig) && len(below) > 0 {
			continue // a monorepo's root need not be a project
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		faults = append(faults, locked.Unpinned...)
		written += len(locked.Written)
		c.noteLocked(locked)
	}
	if written == 0 && len(faults) == 0 {
		c.notef("Nothing to lock: every server that needs a pin has one.")
	}
	return joinDistinct(faults)
}

func (c *invocation) noteLocked(locked control.Locked) {
	for _, path := range locked.Written {
		c.notef("Updated %s.", c.relative(path))
	}
	for _, step := range locked.Steps {
		server := locked.Project.Plan.Server(step.Server)
		if server != nil && server.Standing == resolver.Untrusted {
			c.notef("%s runs once you have reviewed it with `aura trust`.", step.Server)
		}
	}
}

// joinDistinct joins errors, each once. A fault in a monorepo's root is met again in every project below it.
func joinDistinct(faults []error) error {
	var distinct []error
	for _, fault := range faults {
		if !slices.ContainsFunc(distinct, func(other error) bool { return other.Error() == fault.Error() }) {
			distinct = append(distinct, fault)
		}
	}
	if len(distinct) == 1 {
		return distinct[0]
	}
	return errors.Join(distinct...)
}

// relock locks a folder's project, and names each new pin.
func (c *invocation) relock(folder string) (control.Locked, error) {
	locked, err := perform(c.in(folder), c.ops.Packages.Lock, c.target())
	for _, step := range locked.Steps {
		c.notef("Pinned %s", headline(step))
	}
	return locked, err
}

// in returns the invocation as if it were run in another folder.
func (c *invocation) in(folder string) *invocation {
	moved := *c
	moved.dir = folder
	return &moved
}

func headline(step edit.Step) string {
	if step.From != "" && step.From != step.To {
		return diag.Escape(fmt.Sprintf("%s %s → %s", step.Server, step.From, step.To))
	}
	return diag.Escape(step.Server + " " + step.To)
}

func outdated(c *invocation) error {
	out, err := perform(c, c.ops.Packages.Outdated, control.OutdatedInput{})
	if err != nil {
		return err
	}
	var rows [][]string
	var hints []string
	var failure error
	for _, v := range out.Servers {
		if v.Problem != "" {
			c.warnf("%s could not be looked up: %s", v.Server, v.Problem)
			failure = exitStatus(exitFailure)
			continue
		}
		current := v.Current
		if v.Yanked != "" {
			current += " (yanked: " + v.Yanked + ")"
		}
		row := []string{v.Server, current, cmp.Or(v.Range, "*"), cmp.Or(v.Wanted, "-"), cmp.Or(v.Latest, "-")}
		rows = append(rows, row)
		layer := map[config.Scope]string{config.Global: " --global", config.Personal: " --local"}[v.Scope]
		if v.Wanted != v.Current && v.Wanted != "" {
			hints = append(hints, fmt.Sprintf("Within its range: aura mcp update %s", v.Server))
		}
		install := fmt.Sprintf("aura mcp install '%s@^%s'%s", v.Server, v.Latest, layer)
		if v.MovedTo != "" {
			hints = append(hints, fmt.Sprintf("%s has moved to %s. %s", v.Server, v.MovedTo, v.Former))
			hints = append(hints, "To follow it: "+install)
		} else if v.Latest != v.Wanted && v.Latest != "" {
			hints = append(hints, "Outside its range: "+install)
		}
	}
	switch {
	case c.wantsJSON():
		if err := c.printJSON(out); err != nil {
			return err
		}
		return failure
	case len(rows) > 0:
		c.printTable([]string{"SERVER", "CURRENT", "RANGE", "WANTED", "LATEST"}, rows)
		for _, hint := range hints {
			c.notef("%s", diag.Escape(hint))
		}
	case failure == nil:
		c.notef("Every server is at its newest release.")
	}
	return failure
}
