// Command aura declares, locks, runs and routes a project's MCP servers. This package holds flags and printing only.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"aura/config/diag"
	"aura/config/home"
)

// version is a variable so that a release build can set it with -ldflags -X.
var version = "0.2.0"

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	for _, fast := range []fastPath{sandboxFastPath, daemonFastPath, extractFastPath} {
		if status, handled := fast(os.Args[1:]); handled {
			os.Exit(status)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends a command that does not watch its context
	env := callerEnv()
	os.Exit(run(ctx, os.Args[1:], env, newConsole(os.Stdin, os.Stdout, os.Stderr, env)))
}

// commands lists every command. A new one goes in its subject's file, and if it is a top-level word, in sections.
func commands() []command {
	return slices.Concat(
		configCommands(),
		serverCommands(),
		importCommands(),
		connectCommands(),
		validateCommands(),
		[]command{diffCommand()},
		trustCommands(),
		lockCommands(),
		scanCommands(),
		entryCommands(),
		marketplaceCommands(),
		trialCommands(),
		secretCommands(),
		callCommands(),
		resourceCommands(),
		serveCommands(),
		processCommands(),
		dataCommands(),
		doctorCommands(),
		hookCommands(),
		daemonCommands(),
		approvalCommands(),
		permissionCommands(),
		policyCommands(),
		ruleCommands(),
		auditCommands(),
		loginCommands(),
		tokenCommands(),
		dashboardCommands(),
		completionCommands(),
	)
}

// run carries out one command line and returns its exit status.
func run(ctx context.Context, args []string, env home.Env, out *console) int {
	err := dispatch(ctx, commands(), args, env, out)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if failure, ok := errors.AsType[*diag.Failure](err); ok {
		out.noteDiagnostics(failure.Diagnostics)
		return exitFailure
	}
	out.notef("%s %s", out.paintNote(red, "error:"), err)
	if wrong, ok := errors.AsType[*usageError](err); ok {
		if wrong.usage != "" {
			out.notef("  usage: %s", wrong.usage)
		}
		out.notef("  hint: run \"%s --help\"", wrong.command)
		return exitUsage
	}
	return exitFailure
}

// An exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A usageError is a wrong call, as opposed to a failure.
type usageError struct {
	message, command, usage string
}

func (e *usageError) Error() string { return e.message }
