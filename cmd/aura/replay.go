package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"aura/runtime/replay"
)

func testCommand() command {
	return command{
		name:    "test",
		args:    "[NAME…]",
		summary: "Replay the calls that were saved as tests",
		details: "`aura call --save NAME` writes a test into aura.tests. Calls pass the gate, and go to new server processes. " +
			"A call whose test expects a decision of the rules is never sent. It exits 1 if a test fails.",
		examples: []string{"aura test", "aura test list-users --update", "aura test --junit report.xml"},
		flags: []cli.Flag{
			switchFlag("update", "make each failing test expect what happened"),
			&cli.StringFlag{Name: "junit", Usage: "write a JUnit report to `FILE`", TakesFile: true},
			yesFlag("allow the calls that need approval; a deny still holds"),
		},
		run: runTests,
	}
}

func runTests(c *invocation) error {
	folder, err := c.testFolder()
	if err != nil {
		return err
	}
	tests, err := folder.Read(c.args...)
	if err != nil {
		return err
	}
	if len(tests) == 0 {
		return fmt.Errorf("%s has no tests; `aura call TOOL --save NAME` records one", replay.FolderName)
	}
	r, err := c.openReplayer(folder, nil, c.flags.Bool("yes"))
	if err != nil {
		return err
	}
	defer r.close()
	outcomes, err := r.runAll(tests, c.flags.Bool("update"), c.console)
	if err != nil {
		return err
	}
	if path := c.flags.String("junit"); path != "" {
		if err := writeJUnit(c.path(path), outcomes); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
	if slices.ContainsFunc(outcomes, func(o replay.Outcome) bool { return o.Diff != nil && !o.Updated }) {
		c.notef("  hint: if the difference is right, `aura test NAME --update` accepts it")
	}
	if slices.ContainsFunc(outcomes, replay.Outcome.Failed) {
		return exitStatus(exitFailure)
	}
	return nil
}

// runAll runs tests one after another, since one may read what the one before wrote, and reports each on out.
func (r *replayer) runAll(tests []replay.Test, update bool, out *console) ([]replay.Outcome, error) {
	var outcomes []replay.Outcome
	failed := 0
	for _, test := range tests {
		outcome := r.Run(test, update)
		if r.c.ctx.Err() != nil {
			return nil, r.c.ctx.Err()
		}
		if outcome.Failed() {
			failed++
		}
		out.printOutcome(outcome)
		outcomes = append(outcomes, outcome)
	}
	out.notef("%d passed, %d failed.", len(tests)-failed, failed)
	return outcomes, nil
}

func (c *console) printOutcome(outcome replay.Outcome) {
	verdict := c.paint(green, "ok     ")
	switch {
	case outcome.Failed():
		verdict = c.paint(red, "FAIL   ")
	case outcome.Updated:
		verdict = c.paint(yellow, "updated")
	}
	c.printf("%s %s", verdict, outcome.Test.Name)
	for _, line := range outcome.Diff {
		c.printf("  %s", c.paint(diffStyle(line), line))
	}
	if outcome.Problem != "" {
		c.printf("  %s", outcome.Problem)
	}
}

func writeJUnit(path string, outcomes []replay.Outcome) error {
	report, err := replay.JUnit(outcomes)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, report, 0o644)
}
