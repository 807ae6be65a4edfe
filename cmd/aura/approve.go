package main

import (
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"aura/config/diag"
	"aura/runtime/control"
	"aura/runtime/daemon/socket"
	"aura/runtime/gate"
)

// approvalCommands are the commands that answer calls which wait for a person.
func approvalCommands() []command {
	return []command{{
		name:    "approve",
		args:    "[APPROVAL]",
		summary: "List the calls that wait for you, or let one run",
		details: "With no id, it lists the calls of every project, each with its whole arguments. " +
			"\"Always\" holds until the server's definition changes, and never overrides an ask rule.",
		examples: []string{"aura approve", "aura approve 3fa9c1", "aura approve 3fa9c1 --always"},
		flags: []cli.Flag{
			switchFlag("always", "stop asking for this tool"),
			switchFlag("server", "with --always: stop asking for all of its server's tools"),
		},
		json: true,
		run:  approveCall,
	}, {
		name:     "deny",
		args:     "APPROVAL",
		summary:  "Refuse a call that waits for you",
		examples: []string{"aura deny 3fa9c1"},
		json:     true,
		run:      denyCall,
	}}
}

func approveCall(c *invocation) error {
	in := control.ApproveInput{ID: c.arg(0)}
	always, server := c.flags.Bool("always"), c.flags.Bool("server")
	switch {
	case server && !always:
		return c.usagef("--server goes with --always")
	case len(c.args) == 0 && always:
		return c.usagef("--always needs the id of a call; `aura approve` lists them")
	case len(c.args) == 0:
		return listApprovals(c)
	case server:
		in.Always = gate.AlwaysServer
	case always:
		in.Always = gate.AlwaysTool
	}
	answered, err := perform(c, c.ops.Approvals.Approve, in)
	reach := map[gate.Answer]string{
		gate.Once:         " once",
		gate.AlwaysTool:   " always",
		gate.AlwaysServer: " and every tool of " + answered.Server + " always",
	}
	err = c.reportAnswer(answered, err, "Approved "+answered.Tool+reach[answered.Answer])
	if err == nil && answered.Retry {
		c.notef("Its client had declined it, so it runs when it is made again. `aura deny %s` takes that back.", in.ID)
	}
	return err
}

func denyCall(c *invocation) error {
	answered, err := perform(c, c.ops.Approvals.Deny, control.DenyInput{ID: c.arg(0)})
	return c.reportAnswer(answered, err, "Denied "+answered.Tool)
}

func (c *invocation) reportAnswer(answered gate.Answered, err error, what string) error {
	switch {
	case errors.Is(err, socket.ErrNoDaemon):
		return gate.NotWaiting(c.arg(0))
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(answered)
	}
	c.notef("%s: %s", diag.Escape(what), gate.ShowArguments(answered.Arguments))
	for _, warning := range answered.Warnings {
		c.warnf("%s", warning)
	}
	return nil
}

func listApprovals(c *invocation) error {
	list, err := perform(c, c.ops.Approvals.List, struct{}{})
	switch {
	case err != nil && !errors.Is(err, socket.ErrNoDaemon):
		return err
	case c.wantsJSON():
		return c.printJSON(list)
	case len(list.Pending)+len(list.Declined) == 0:
		c.notef("No call is waiting.")
		return nil
	}
	for _, request := range list.Declined {
		c.printRequest(request, "declined by its client, and can be approved for a retry for")
	}
	for _, request := range list.Pending {
		c.printRequest(request, "waits for")
	}
	c.notef("Answer with `aura approve ID [--always]` or `aura deny ID`.")
	return nil
}

// printRequest cuts nothing, since an approval covers exactly the arguments shown.
func (c *invocation) printRequest(request gate.Request, state string) {
	c.printf(
		"%s  %s  %s %v more",
		c.paint(cyan, request.ID),
		c.paint(bold, diag.Escape(request.Tool)),
		state,
		time.Until(request.Expires).Round(time.Second),
	)
	for _, detail := range [][2]string{{"client", request.Client}, {"project", request.Project}, {"rule", request.Rule}, {"reason", request.Reason}} {
		if detail[1] != "" {
			c.printf("  %s %s", c.paint(faint, detail[0]+":"), diag.Escape(detail[1]))
		}
	}
	c.printf("  %s\n", strings.ReplaceAll(gate.ShowArguments(request.Arguments), "\n", "\n  "))
}
