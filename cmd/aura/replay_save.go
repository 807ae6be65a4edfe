package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"

	"aura/config"
	"aura/runtime/replay"
)

// saveFlags are the flags of `aura call` that record a test.
func saveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "save", Usage: "record the call as the test `NAME`, and print its file"},
		&cli.StringFlag{Name: "contains", Usage: "with --save, expect only this `TEXT` in the result"},
		switchFlag("decision", "with --save, expect only what the rules decide, and do not make the call"),
	}
}

// wantsSave reports whether any of saveFlags was given.
func (c *invocation) wantsSave() bool {
	return c.flags.IsSet("save") || c.flags.IsSet("contains") || c.flags.Bool("decision")
}

// saveCall makes the call of `aura call`, and records it as a test.
func (c *invocation) saveCall(given func(definition func() jsontext.Value) (jsontext.Value, error)) error {
	test := replay.Test{Name: c.flags.String("save"), Tool: c.arg(0)}
	folder, err := c.prepareSave(test.Name)
	if err != nil {
		return err
	}
	r, err := c.openReplayer(folder, nil, c.flags.Bool("yes"))
	if err != nil {
		return err
	}
	defer r.close()
	arguments, err := given(func() jsontext.Value { return r.describe(test.Tool) })
	if err != nil {
		return err
	}
	if test.Arguments, err = r.Machine.Arguments(arguments); err != nil {
		return err
	}
	if test.Expect, err = r.record(test); err != nil {
		return err
	}
	if test.Expect.Decision != "" {
		if test.Arguments, err = r.withoutCredentials(test); err != nil {
			return err
		}
	}
	text, err := folder.Write(test)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		c.printRaw(text[:len(text)-1])
	} else {
		c.printf("%s", strings.TrimSpace(string(text)))
	}
	if test.Expect.Decision != "" {
		c.notef("The rules say %q, which is all that this test checks. The call did not run.", test.Expect.Decision)
	}
	c.notef("Saved %s. Read it before you commit it; `aura test` replays it.", c.relative(folder.Path(test.Name)))
	return nil
}

// prepareSave finds all that stands in the way of saving a test, before its call has any effect.
func (c *invocation) prepareSave(name string) (replay.Folder, error) {
	if !c.flags.IsSet("save") {
		return replay.Folder{}, c.usagef("--contains and --decision go with --save NAME")
	}
	if c.flags.IsSet("contains") && c.flags.Bool("decision") {
		return replay.Folder{}, c.usagef("give --contains or --decision, not both")
	}
	if err := replay.CheckName(name); err != nil {
		return replay.Folder{}, c.usagef("%v", err)
	}
	folder, err := c.testFolder()
	if err != nil {
		return folder, err
	}
	if _, err := os.Lstat(folder.Path(name)); err == nil {
		return folder, c.mustConfirm(fmt.Sprintf("Replace the test %s?", name))
	}
	return folder, nil
}

// record returns what a new test is to expect.
func (r *replayer) record(test replay.Test) (replay.Expectation, error) {
	if r.c.flags.Bool("decision") {
		test.Expect.Decision = config.Ask // any decision keeps the call from being sent
	}
	actual, err := r.Observe(test)
	if errors.Is(err, replay.ErrUnapproved) {
		advice := "approve it or pass --yes"
		if errors.Is(err, replay.ErrPolicyAsks) {
			advice = "approve it: the policy asks for a person"
		}
		r.c.notef("The call needs approval, and got none. To record its result, %s.", advice)
		actual, err = replay.Expectation{Decision: config.Ask}, nil
	}
	part := r.Machine.Text(r.c.flags.String("contains"))
	if err != nil || part == "" {
		return actual, err
	}
	expected := actual.Containing(part)
	if !expected.MetBy(actual) {
		difference := strings.Join(replay.Diff(expected, expected.Accepting(actual)), "\n")
		return actual, fmt.Errorf("the result does not contain %q, so nothing was saved\n%s", part, difference)
	}
	return expected, nil
}

// withoutCredentials returns the arguments of a test of a decision, less what was typed for a credential file.
func (r *replayer) withoutCredentials(test replay.Test) (jsontext.Value, error) {
	typed, err := r.Decide(test)
	if err != nil || typed.Redacted == nil {
		return test.Arguments, err
	}
	test.Arguments = r.Machine.Result(typed.Redacted)
	redacted, err := r.Decide(test)
	if err != nil {
		return nil, err
	}
	if redacted.Action != typed.Action {
		return nil, errors.New("the rules decide this call by text that is meant for a credential file, " +
			"which a test must not hold, so nothing was saved")
	}
	return test.Arguments, nil
}
