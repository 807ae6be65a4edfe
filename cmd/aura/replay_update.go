package main

import (
	"errors"
	"fmt"
	"slices"

	"aura/runtime/project/edit"
	"aura/runtime/replay"
)

// testUpdate offers to run the tests of an accepted update's servers on their new versions, while the lock still
// holds the old ones. An error means that the update must not be made.
func (c *invocation) testUpdate(installation *edit.Installation) error {
	plan := installation.After.Plan
	if c.flags.Bool("no-test") || plan == nil || plan.Project == "" {
		return nil
	}
	folder := replay.Folder{Project: plan.Project}
	all, err := folder.Read()
	if err != nil {
		return err
	}
	tests := replay.Calling(installation.Runnable(), plan, all)
	if later := len(replay.Calling(installation.Servers(), plan, all)) - len(tests); later > 0 {
		c.warnf("%s can run only after the update, which builds their server: run `aura test`", counted(later, "test"))
	}
	if len(tests) == 0 {
		return nil
	}
	wanted, err := c.confirm(fmt.Sprintf("Run %s on the new version first?", counted(len(tests), "test")))
	if err != nil || !wanted {
		return err
	}
	outcomes, err := c.runOnUpdate(installation, folder, tests)
	if err != nil {
		return fmt.Errorf("no pin was moved, since the tests could not run (--no-test skips them): %w", err)
	}
	if !slices.ContainsFunc(outcomes, replay.Outcome.Failed) {
		return nil
	}
	if c.flags.Bool("yes") {
		return errors.New("the new version fails its tests, so no pin was moved; --no-test updates all the same")
	}
	return c.mustConfirm("Update all the same?")
}

func (c *invocation) runOnUpdate(
	installation *edit.Installation,
	folder replay.Folder,
	tests []replay.Test,
) ([]replay.Outcome, error) {
	updated, err := installation.AsUpdated(c.ctx)
	if err != nil {
		return nil, err
	}
	// --yes accepts the update that was shown, and not the calls, which were not.
	r, err := c.openReplayer(folder, updated, false)
	if err != nil {
		return nil, err
	}
	defer r.close()
	notes := *c.console // stdout is for the update's own result
	notes.stdout = c.stderr
	notes.colourOutput = c.colourNotes
	return r.runAll(tests, false, &notes)
}
