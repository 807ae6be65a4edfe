package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"aura/config"
	"aura/config/diag"
	"aura/runtime/project"
)

func validateCommands() []command {
	return []command{
		{
			name:    "validate",
			args:    "[FILE…]",
			summary: "Check the project's config files and lock, and run nothing",
			details: "Checks the project's layers and every aura.jsonc below it that git does not ignore, or the files named. " +
				"It needs no trust, network or secrets.",
			examples: []string{"aura validate", "aura validate --locked --strict --format github"},
			flags: []cli.Flag{
				&cli.StringFlag{Name: "format", Usage: "print as `FORMAT`: text, json, github or sarif"},
				switchFlag("strict", "fail on warnings too"),
				switchFlag("locked", "fail if aura.lock is missing or stale; only committed files count"),
				&cli.StringFlag{Name: "policy", Usage: "also check against the policy in `FILE`, whoever owns it"},
			},
			json: true,
			run:  validate,
		},
	}
}

// diagnosticFormat returns the format that --format or --json asks for.
func (c *invocation) diagnosticFormat() (diag.Format, error) {
	format, err := diag.ParseFormat(cmp.Or(c.flags.String("format"), string(diag.Text)))
	if err != nil {
		return "", c.usagef("%v", err)
	}
	if c.wantsJSON() {
		return diag.JSON, nil
	}
	return format, nil
}

func validate(c *invocation) error {
	format, err := c.diagnosticFormat()
	if err != nil {
		return err
	}
	check := project.Check{Locked: c.flags.Bool("locked")}
	if policy := c.flags.String("policy"); policy != "" {
		check.Policy = c.path(policy)
	}
	for _, file := range c.args {
		check.Files = append(check.Files, c.path(file))
	}
	report, err := perform(c, c.ops.Config.ValidateFiles, check)
	if err != nil {
		return err
	}
	printer := diag.Printer{Format: format, Base: config.Canonical(c.dir), Color: c.colourOutput, Version: version}
	if format == diag.GitHub || format == diag.SARIF {
		printer.Base = report.Top
	}
	if err := printer.Print(c.stdout, report.Diagnostics); err != nil {
		return err
	}
	errs, warnings := report.Diagnostics.Count(diag.Error), report.Diagnostics.Count(diag.Warning)
	switch {
	case format == diag.JSON || format == diag.SARIF:
	case errs+warnings > 0:
		c.notef(
			"%s and %s in %s.",
			counted(errs, "error"),
			counted(warnings, "warning"),
			counted(len(report.Files), "file"),
		)
	case len(report.Files) == 1:
		c.notef("%s is valid.", diag.Relative(printer.Base, report.Files[0]))
	default:
		c.notef("%s are valid.", counted(len(report.Files), "file"))
	}
	if errs > 0 || warnings > 0 && c.flags.Bool("strict") {
		return exitStatus(exitFailure)
	}
	return nil
}
