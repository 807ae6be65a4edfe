package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"aura/runtime/control"
)

func grantCommand() command {
	return command{
		name:    "mcp grant",
		args:    "SERVER",
		summary: "Let a confined server read, write or reach more",
		details: `It adds to the server's "access", in the file that has the last word on it. ` +
			"The server restarts, and stays trusted if it was.",
		examples: []string{
			"aura mcp grant db --read ./schema",
			"aura mcp grant github --network github.acme.example --local",
		},
		flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "read", Usage: "let it read `PATH`"},
			&cli.StringSliceFlag{Name: "write", Usage: "let it read and write `PATH`"},
			&cli.StringSliceFlag{
				Name:  "network",
				Usage: "let it reach `ITEM`: a host, HOST:PORT, a URL, a port, or any",
			},
		},
		edits: true,
		json:  true,
		run:   grantAccess,
	}
}

func grantAccess(c *invocation) error {
	in := control.GrantInput{
		Name:    c.arg(0),
		Read:    c.flags.StringSlice("read"),
		Write:   c.flags.StringSlice("write"),
		Network: c.flags.StringSlice("network"),
		Target:  c.target(),
	}
	if items := slices.Concat(in.Read, in.Write, in.Network); len(items) == 0 || slices.Contains(items, "") {
		return c.usagef("give a path to --read or --write, or a host to --network")
	}
	out, err := perform(c, c.ops.Sandbox.Grant, in)
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(out)
	case out.Changed:
		c.notef("Widened the access of %s in %s.", out.Server, c.relative(out.File))
	default:
		c.notef("%s has that access already.", out.Server)
	}
	return c.noteStanding(out.Edited)
}
