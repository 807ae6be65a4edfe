package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"aura/runtime/control"
	"aura/runtime/secret/token"
)

// tokenCommands are the commands for tokens.
func tokenCommands() []command {
	return []command{
		{
			name:    "token create",
			args:    "NAME",
			json:    true,
			run:     createToken,
			summary: "Make a token with which an HTTP client reaches this project",
			details: "The token is printed once, and only its hash is stored. The audit shows its calls under NAME.",
			flags: []cli.Flag{
				&cli.StringSliceFlag{
					Name:  "can",
					Usage: "what it may do, as a `LIST` of read, call, operate and configure (default: read,call)",
				},
				&cli.StringFlag{Name: "expires", Usage: "end it after `TIME`, such as 12h or 30d"},
				&cli.StringSliceFlag{Name: "toolset", Usage: "hold it to a `LIST` of toolsets or servers"},
			},
			examples: []string{
				"aura token create editor",
				"aura token create monitor --can read",
				"aura token create contractor --expires 30d --toolset docs",
			},
		},
		{
			name:     "token list",
			json:     true,
			run:      listTokens,
			summary:  "List this project's tokens",
			flags:    []cli.Flag{switchFlag("all", "list those of every project")},
			examples: []string{"aura token list"},
		},
		{
			name:     "token revoke",
			args:     "TOKEN",
			run:      revokeToken,
			summary:  "End the token of that name, and its sessions",
			flags:    []cli.Flag{switchFlag("all", "in every project, including those whose folder is gone")},
			examples: []string{"aura token revoke editor"},
		},
	}
}

func createToken(c *invocation) error {
	if _, err := token.ParseCapabilities(strings.Join(c.list("can"), ",")); err != nil {
		return c.usagef("--can: %v", err)
	}
	in := control.CreateTokenInput{
		Name:     c.arg(0),
		Can:      c.list("can"),
		Expires:  c.flags.String("expires"),
		Toolsets: c.list("toolset"),
	}
	// An unset variable in a script must not make a token with no limit.
	if c.flags.IsSet("expires") && in.Expires == "" {
		return c.usagef("--expires needs a time, such as 30d")
	}
	if c.flags.IsSet("toolset") && in.Toolsets == nil {
		return c.usagef("--toolset needs a name")
	}
	made, err := perform(c, c.ops.Tokens.Create, in)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.printJSON(made)
	}
	c.printf("%s", made.Token)
	if c.interactive {
		c.notef("This token can %s in %s. It is not shown again.", joinCapabilities(made.Can), made.Project)
		c.notef(`"aura up" starts the daemon, and "aura status" shows its address.`)
	}
	return nil
}

func listTokens(c *invocation) error {
	out, err := perform(c, c.ops.Tokens.List, control.TokensInput{All: c.flags.Bool("all")})
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(out)
	case len(out.Tokens) == 0:
		c.notef(`No tokens. "aura token create NAME" makes one.`)
		return nil
	}
	var rows [][]string
	for _, t := range out.Tokens {
		toolsets := cmp.Or(strings.Join(t.Toolsets, ","), "all")
		created := t.Created.Local().Format(time.DateOnly)
		rows = append(rows, []string{t.Name, joinCapabilities(t.Can), toolsets, created, expiry(t.Identity), t.Project})
	}
	c.printTable([]string{"NAME", "CAN", "TOOLSETS", "CREATED", "EXPIRES", "PROJECT"}, rows)
	return nil
}

// expiry says when a token ends.
func expiry(who token.Identity) string {
	switch {
	case who.Expires.IsZero():
		return "never"
	case who.Expired(time.Now()):
		return "expired"
	}
	return who.Expires.Local().Format("2006-01-02 15:04")
}

func revokeToken(c *invocation) error {
	_, err := perform(c, c.ops.Tokens.Revoke, control.RevokeTokenInput{Name: c.arg(0), All: c.flags.Bool("all")})
	if err == nil {
		c.notef("Revoked %s.", c.arg(0))
	}
	return err
}

func joinCapabilities(can []token.Capability) string {
	var names []string
	for _, capability := range can {
		names = append(names, string(capability))
	}
	return strings.Join(names, ",")
}
