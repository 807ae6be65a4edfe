package main

import (
	"bufio"
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"aura/runtime/control"
	"aura/runtime/server/upstream/oauth"
)

// loginCommands are the commands for the logins of remote servers.
func loginCommands() []command {
	return []command{
		{
			name:    "mcp login",
			args:    "SERVER",
			run:     logIn,
			summary: "Log in to a remote server with OAuth",
			details: "The login is kept in the secret store and refreshed as needed. Run this again when a server asks for more scopes.\n\n" +
				"If the browser is on another machine, it ends on a page that does not load: paste that page's address here.",
			flags:    []cli.Flag{switchFlag("no-browser", "print the login page's address, and do not open it")},
			examples: []string{"aura mcp login analytics", "aura mcp login analytics --no-browser"},
		},
		{
			name:     "mcp logout",
			args:     "SERVER",
			run:      logOut,
			summary:  "Revoke and forget the login to a remote server",
			examples: []string{"aura mcp logout analytics"},
		},
	}
}

func logIn(c *invocation) error {
	server := c.arg(0)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()

	pasted := make(chan string)
	open := func(page string) {
		c.notef("To log in to %s, open:\n\n  %s\n", server, page)
		if !c.flags.Bool("no-browser") {
			_ = c.openBrowser(page) // the address is on the screen
		}
		c.notef(`If the page refuses the redirect, set the registered one as the "redirectUri" of "oauth".`)
		c.notef("Waiting for the browser. If it is on another machine, paste the address that it ends on.")
		go c.readLines(ctx, pasted)
	}
	in := control.LoginInput{Server: server, Browser: oauth.Browser{Pasted: pasted, Open: open}}
	if _, err := perform(c, c.ops.Logins.Login, in); err != nil {
		return err
	}
	c.reconnect(server)
	c.notef("Logged in to %s.", server)
	return nil
}

// reconnect has a running daemon drop a server's sessions and failures, which belong to the earlier login.
func (c *invocation) reconnect(server string) {
	restart := c.ops.Processes.Restart
	restart.Runs = control.InRunningDaemon
	_, _ = perform(c, restart, control.RestartInput{Name: server}) // status shows how that went
}

func (c *invocation) readLines(ctx context.Context, into chan<- string) {
	for lines := bufio.NewScanner(c.stdin); lines.Scan(); {
		select {
		case into <- strings.TrimSpace(lines.Text()):
		case <-ctx.Done():
			return
		}
	}
}

func logOut(c *invocation) error {
	out, err := perform(c, c.ops.Logins.Logout, control.LogoutInput{Server: c.arg(0)})
	switch {
	case err != nil:
		return err
	case out.Had:
		c.reconnect(c.arg(0))
		c.notef("Logged out of %s.", c.arg(0))
		if out.NotRevoked != "" {
			c.notef("Its tokens may be valid until they expire: %s.", out.NotRevoked)
		}
	default:
		c.notef("There was no login to %s.", c.arg(0))
	}
	return nil
}
