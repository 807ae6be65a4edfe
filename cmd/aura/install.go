package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"aura/config/diag"
	"aura/runtime/control"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

func install(c *invocation) error {
	in := control.InstallInput{Names: c.args, As: c.flags.String("as"), Target: c.target()}
	var err error
	in.Inputs, err = c.pairs("input", "=")
	if err != nil {
		return err
	}
	in.Settings, err = c.typedSettings()
	if err != nil {
		return err
	}
	switch {
	case len(in.Names) == 0 && (len(in.Inputs) > 0 || in.As != ""):
		return c.usagef("--input and --as need an entry to install")
	case len(in.Names) == 0 && in.IsSet():
		return c.usagef("arguments, variables and access need an entry to install")
	case len(in.Names) == 0:
		return installProject(c)
	case c.flags.Bool("locked"):
		return c.usagef("--locked never changes the lock, so it takes no entry")
	}
	in.AskPaths = c.interactive && !c.flags.Bool("yes")
	installation, err := perform(c, c.ops.Packages.PlanInstall, in)
	if missing, ok := errors.AsType[*edit.InputsError](err); ok && c.interactive {
		if err := c.askInputs(missing.Wanted, in.Inputs); err != nil {
			return err
		}
		installation, err = perform(c, c.ops.Packages.PlanInstall, in)
	}
	if named, ok := errors.AsType[*edit.PathsError](err); ok {
		if err := c.askPaths(named.Paths, &in.Access); err != nil {
			return err
		}
		in.AskPaths = false
		installation, err = perform(c, c.ops.Packages.PlanInstall, in)
	}
	if control.KindOf(err) == control.Invalid {
		return c.usagef("%v", err)
	}
	if err != nil {
		return err
	}
	for _, note := range installation.Notes {
		c.notef("%s", diag.Escape(note))
	}
	for _, path := range installation.Ungranted {
		c.warnf("the server is given %s, and may not open it; --read or --write lets it", diag.Escape(path))
	}
	return c.finishInstall(installation)
}

// typedSettings returns the arguments, variables and access that the command line states.
func (c *invocation) typedSettings() (settings edit.Settings, err error) {
	settings.Args = c.rest
	if slices.ContainsFunc(c.rest, c.isHere) {
		settings.Cwd = c.seenFromTarget()
	}
	settings.Environment, err = c.pairs("env", "=")
	if err != nil {
		return settings, err
	}
	settings.Access, err = c.typedAccess()
	return settings, err
}

// installProject installs what the config and the lock state: it asks for trust, locks, then downloads.
func installProject(c *invocation) error {
	locked := c.flags.Bool("locked")
	if locked {
		report, err := perform(c, c.ops.Config.ValidateFiles, project.Check{Locked: true, Here: true})
		if err != nil {
			return err
		}
		if err := report.Diagnostics.Err(); err != nil {
			return err
		}
	}
	p, err := c.trustedProject()
	if err != nil {
		return err
	}
	var unpinned []error
	if !locked {
		relocked, err := c.relock(c.dir)
		if err != nil {
			return err
		}
		p = relocked.Project
		unpinned = relocked.Unpinned
	}
	out, err := perform(c, c.ops.Packages.InstallLocked, p)
	if err != nil {
		return err
	}
	c.warnOfBlocked(p)
	c.notef("Installed %s.", counted(len(out.Steps), "server"))
	if err := c.reportInstalled(p, out); err != nil {
		return err
	}
	return joinDistinct(unpinned)
}

// trustedProject returns the project once the user has accepted all that waits for trust.
func (c *invocation) trustedProject() (*project.Project, error) {
	review, err := perform(c, c.ops.Trust.Review, struct{}{})
	if err != nil {
		return nil, err
	}
	if len(review.Items) == 0 {
		return review.Project(), nil
	}
	review, err = c.acceptReviews(c.dir, review, false)
	canAnswer := c.interactive || c.flags.Bool("yes")
	if err != nil && !canAnswer {
		return nil, errors.New("the project is not trusted; run `aura trust`, or pass --yes to accept what is shown")
	}
	if err != nil {
		return nil, err
	}
	return review.Project(), nil
}

func (c *invocation) askInputs(wanted []edit.Wanted, inputs map[string]string) error {
	for i, input := range wanted {
		if i == 0 || wanted[i-1].Server != input.Server {
			level := string(input.Risk.Level)
			c.notef(
				"%s is of %s risk: %s",
				input.Server,
				c.paintNote(styleOf(level), level),
				diag.Escape(strings.Join(input.Risk.Reasons, "; ")),
			)
		}
		ask, question := c.ask, input.String()
		if input.Secret {
			ask, question = c.askSecret, question+", or Enter to set it later"
		} else if len(input.Choices) > 0 {
			question += ", " + diag.OneOf(input.Choices)
		}
		value, err := ask(diag.Escape(question)+":", "--input")
		switch {
		case err != nil:
			return err
		case value != "":
			inputs[input.Name] = value
		case input.Secret:
			inputs[input.Name] = input.Later
		}
	}
	return nil
}

func update(c *invocation) error {
	inputs, err := c.pairs("input", "=")
	if err != nil {
		return err
	}
	in := control.UpdateInput{Names: c.args, Inputs: inputs, Target: c.target()}
	installation, err := perform(c, c.ops.Packages.PlanUpdate, in)
	if missing, ok := errors.AsType[*edit.InputsError](err); ok && c.interactive {
		if err := c.askInputs(missing.Wanted, in.Inputs); err != nil {
			return err
		}
		installation, err = perform(c, c.ops.Packages.PlanUpdate, in)
	}
	switch {
	case err != nil:
		return err
	case installation.Changes():
		return c.finishUpdate(installation)
	case c.wantsJSON():
		return c.printJSON(control.Installed{Digest: installation.Digest()})
	}
	c.notef("Nothing newer lies within the ranges. `aura mcp outdated` also looks outside them.")
	return nil
}

// finishInstall shows an install, and makes it once the user agrees.
func (c *invocation) finishInstall(installation *edit.Installation) error {
	if !installation.Changes() {
		return c.finishAccepted(installation, "Already installed:")
	}
	c.noteSteps(installation.Steps)
	if err := c.mustConfirm("Install this?"); err != nil {
		return err
	}
	return c.finishAccepted(installation, "Installed")
}

// finishUpdate shows an update, and makes it once the user agrees and its servers' tests have had their turn.
func (c *invocation) finishUpdate(installation *edit.Installation) error {
	c.noteSteps(installation.Steps)
	if err := c.mustConfirm("Update?"); err != nil {
		return err
	}
	if err := c.testUpdate(installation); err != nil {
		return err
	}
	return c.finishAccepted(installation, "Updated")
}

func (c *invocation) finishAccepted(installation *edit.Installation, done string) error {
	out, err := perform(c, c.ops.Packages.Finish, installation)
	if err != nil {
		return err
	}
	for _, step := range out.Steps {
		c.notef("%s %s", done, headline(step))
	}
	return c.reportInstalled(installation.After, out)
}

func (c *invocation) reportInstalled(p *project.Project, out control.Installed) error {
	for _, name := range slices.Sorted(maps.Keys(out.Failures)) {
		c.warnf("%s is installed, but did not start: %s", name, out.Failures[name])
	}
	if c.wantsJSON() {
		return c.printJSON(out)
	}
	c.noteCost(out.Steps)
	return c.askForMissing(p, out.Lacking)
}

func (c *invocation) noteSteps(steps []edit.Step) {
	for _, step := range steps {
		level := string(step.Risk.Level)
		c.notef("%s (%s risk)", c.paintNote(bold, headline(step)), c.paintNote(styleOf(level), level))
		lines := step.Diff
		if len(step.ToolsRemoved) > 0 {
			lines = append(lines, diag.Escape("- tools: "+strings.Join(step.ToolsRemoved, ", ")))
		}
		if len(step.ToolsAdded) > 0 {
			lines = append(lines, diag.Escape("+ tools: "+strings.Join(step.ToolsAdded, ", ")))
		}
		for _, line := range lines {
			c.notef("  %s", c.paintNote(diffStyle(line), line))
		}
		if step.MovesTo != "" {
			c.notef("  It becomes another server: %s", diag.Escape(step.MovesTo))
		}
		for _, lapse := range step.Lapses {
			c.warnf("%s", lapse)
		}
		c.notef("")
	}
}
