package main

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v2"

	"aura/runtime/control"
	"aura/runtime/daemon/socket"
	"aura/runtime/host"
	"aura/runtime/server/serverlog"
)

// processCommands start, stop and show a project's servers.
func processCommands() []command {
	return []command{
		{
			name:    "up",
			json:    true,
			run:     up,
			summary: "Start all of this project's servers now, and report on each",
			details: "Servers start by themselves at their first call, so this is for checking them, or having them ready. " +
				"It exits 1 if one fails or is not trusted.",
			examples: []string{"aura up"},
		},
		{
			name:     "mcp restart",
			args:     "SERVER",
			json:     true,
			run:      restart,
			summary:  "Replace a server's processes, and forget its failures",
			details:  "Its calls in flight finish first. A server that is not running is started.",
			examples: []string{"aura mcp restart db"},
		},
		{
			name:     "down",
			run:      down,
			summary:  "Stop this project's servers",
			details:  "A client that is still connected starts a server again with its next call.",
			flags:    []cli.Flag{switchFlag("all", "stop every project's, and end the daemon")},
			examples: []string{"aura down", "aura down --all"},
		},
		{
			name:     "status",
			json:     true,
			run:      showStatus,
			summary:  "Show what each server is doing",
			details:  "It also lists the connected clients, and says where PATH and each variable that the config names came from. It starts nothing.",
			examples: []string{"aura status", "aura status --json"},
		},
		{
			name:    "logs",
			args:    "[SERVER]",
			json:    true,
			run:     showLogs,
			summary: "Show what servers printed, and when they started and ended",
			flags: []cli.Flag{
				switchFlag("follow", "go on printing new lines", "f"),
				&cli.IntFlag{Name: "lines", Aliases: []string{"n"}, Value: 200, Usage: "show the last `N` lines"},
			},
			examples: []string{"aura logs", "aura logs db -f"},
		},
	}
}

func up(c *invocation) error {
	stopReports := c.reportSlowStarts()
	status, err := perform(c, c.ops.Processes.Up, struct{}{})
	stopReports()
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		if err := c.printJSON(status); err != nil {
			return err
		}
	} else {
		c.printServers(status.Status)
		if status.Daemon.Problem != "" {
			c.warnf("HTTP and the dashboard do not work: %s", status.Daemon.Problem)
		}
	}
	someFailed := slices.ContainsFunc(status.Servers, func(s host.Server) bool { return s.Problem != "" })
	if status.Stale || someFailed {
		return exitStatus(exitFailure)
	}
	return nil
}

// reportSlowStarts shows which of the daemon's servers a command is waiting for, until stop is called.
func (c *invocation) reportSlowStarts() (stop func()) {
	look := func(ctx context.Context) control.Starts {
		asker := *c
		asker.ctx = ctx
		// A daemon that does not answer is the command's own error to report.
		status, _ := performInDaemon(&asker, c.ops.Processes.Status, struct{}{})
		logs, _ := performInDaemon(&asker, c.ops.Processes.Logs, control.LogsInput{Lines: 1})
		return control.Starts{Servers: status.Servers, Logs: logs.Files}
	}
	return control.ReportSlowStarts(c.ctx, look, c.service.Progress)
}

func restart(c *invocation) error {
	stopReports := c.reportSlowStarts()
	server, err := perform(c, c.ops.Processes.Restart, control.RestartInput{Name: c.arg(0)})
	stopReports()
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(server)
	}
	c.notef("Restarted %s.", server.Name)
	for _, warning := range server.Warnings {
		c.warnf("%s", warning)
	}
	return nil
}

func down(c *invocation) error {
	stop := stopProject
	if c.flags.Bool("all") {
		stop = stopDaemon
	}
	done, err := stop(c)
	if errors.Is(err, socket.ErrNoDaemon) {
		done, err = "Nothing is running.", nil
	}
	if err == nil {
		c.notef("%s", done)
	}
	return err
}

func stopProject(c *invocation) (string, error) {
	stopped, err := perform(c, c.ops.Processes.Down, struct{}{})
	return "Stopped " + counted(stopped.Servers, "server") + ".", err
}

func stopDaemon(c *invocation) (string, error) {
	client, err := c.daemonClient()
	if err != nil {
		return "", err
	}
	return "Stopped the daemon and all its servers.", client.Stop(c.ctx)
}

func showLogs(c *invocation) error {
	lines := c.flags.Int("lines")
	if lines < 0 {
		return c.usagef("--lines cannot be negative")
	}
	// The daemon says which files, since it knows the servers of a config that is broken at present.
	out, err := perform(c, c.ops.Processes.Logs, control.LogsInput{Server: c.arg(0), Lines: 1})
	if err != nil {
		return err
	}
	show := func(line serverlog.Line) {
		if c.wantsJSON() {
			data, _ := json.Marshal(line) // its text is valid UTF-8
			_, _ = c.stdout.Write(append(data, '\n'))
		} else {
			c.printf(
				"%s %s %s",
				c.paint(faint, line.Time.Local().Format("Jan _2 15:04:05")),
				c.paint(cyan, line.Server),
				line.Text,
			)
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
