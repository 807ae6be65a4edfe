package main

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v2"

	"aura/runtime/control"
	"aura/runtime/link"
	"aura/runtime/serverlog"
)

// processCommands start, stop and show a project's servers.
func processCommands() []command {
	return []command{
		{
			name: "down", run: down,
			summary:  "Stop this project's servers",
			details:  "A client that is still connected starts a server again with its next call.",
			flags:    []cli.Flag{switchFlag("all", "stop every project's, and end the daemon")},
			examples: []string{"aura down", "aura down --all"},
		},
		{
			name: "status", json: true, run: showStatus,
			summary:  "Show what each server is doing",
			details:  "It also lists the connected clients, and says where PATH and each variable that the config names came from. It starts nothing.",
			examples: []string{"aura status", "aura status --json"},
		},
		{
			name: "logs", args: "[SERVER]", json: true, run: showLogs,
			summary: "Show what servers printed, and when they started and ended",
			flags: []cli.Flag{
				switchFlag("follow", "go on printing new lines", "f"),
				&cli.IntFlag{Name: "lines", Aliases: []string{"n"}, Value: 200, Usage: "show the last `N` lines"},
			},
			examples: []string{"aura logs", "aura logs db -f"},
		},
	}
}

func down(c *invocation) error {
	client, err := c.link()
	if err != nil {
		return err
	}
	if err = client.Stop(c.ctx); errors.Is(err, link.ErrNoDaemon) {
		c.notef("Nothing is running.")
		return nil
	}
	return err
}

func showLogs(c *invocation) error {
	lines := c.flags.Int("lines")
	if lines < 0 {
		return c.usagef("--lines cannot be negative")
	}
	// The daemon says which files, since it knows the servers of a config that is broken at present.
	out, err := askEither(c, "logs", (*control.Service).Logs, control.LogsInput{Server: c.arg(0), Lines: 1})
	if err != nil {
		return err
	}
	show := func(line serverlog.Line) {
		if c.wantsJSON() {
			data, _ := json.Marshal(line) // its text is valid UTF-8
			_, _ = c.stdout.Write(append(data, '\n'))
		} else {
			c.printf("%s %s %s", c.paint(faint, line.Time.Local().Format("Jan _2 15:04:05")), c.paint(cyan, line.Server), line.Text)
		}
	}
	reader := serverlog.NewReader(out.Files)
	for _, line := range reader.Next(lines) {
		show(line)
	}
	if c.flags.Bool("follow") {
		reader.Follow(c.ctx, show)
	} else if len(out.Lines) == 0 {
		c.notef("Nothing is logged yet.")
	}
	return nil
}
