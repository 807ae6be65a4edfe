package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"aura/config/home"
	"aura/runtime/hook"
	"aura/runtime/link"
	"aura/runtime/project"
)

const (
	warmFlag = "--warm"
	// warmLimit keeps a daemon that hangs from collecting one process for each cd.
	warmLimit = 30 * time.Second
)

func hookCommand() command {
	return command{
		name: "hook", args: "bash|zsh|fish", run: printHook,
		summary: "Print the shell code that warms a project's servers on cd",
		details: "Entering a trusted project prints one line and starts its servers in the background, so that the first call " +
			"finds them running. Entering an untrusted one says how to review it, and runs nothing.\n\n" +
			"Put the example for your shell in ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish.",
		examples: []string{`eval "$(aura hook bash)"`, `eval "$(aura hook zsh)"`, "aura hook fish | source"},
	}
}

func printHook(c *invocation) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	// A package manager's symlink outlives an upgrade, and the file behind it does not.
	if named, err := exec.LookPath(os.Args[0]); err == nil && filepath.IsAbs(named) && sameFile(named, executable) {
		executable = named
	}
	script, err := hook.Script(c.arg(0), executable)
	if err != nil {
		return c.usagef("%v", err)
	}
	_, err = c.stdout.Write([]byte(script))
	return err
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// enter is run by a shell that has entered a project. All that could keep the prompt waiting is left to a second
// process, run with warmFlag.
func enter(args []string) {
	env := home.ParseEnv(os.Environ())
	c := &invocation{console: newConsole(os.Stdin, os.Stdout, os.Stderr, env), ctx: context.Background(), env: env}
	var err error
	if c.dirs, err = home.Find(env); err == nil {
		c.dir, err = os.Getwd()
	}
	switch {
	case err != nil:
	case len(args) > 0 && args[0] == warmFlag:
		err = warm(c)
	default:
		err = greet(c)
	}
	if err != nil {
		c.notef("aura: %s", err)
	}
}

func greet(c *invocation) error {
	p, err := project.Load(c.ctx, c.service().Request(c.caller()))
	if err != nil {
		return err
	}
	entry := hook.Enter(p)
	if entry.Line != "" {
		c.notef("%s %s", c.paintNote(faint, "aura:"), entry.Line)
	}
	if len(entry.Warm) == 0 {
		return nil
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(executable, hook.EnterCommand, warmFlag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

func warm(c *invocation) error {
	client, err := c.link()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, warmLimit)
	defer cancel()
	conn, err := client.Dial(ctx, link.Hello{Kind: link.Warm})
	if err != nil {
		return err
	}
	return conn.Close()
}
