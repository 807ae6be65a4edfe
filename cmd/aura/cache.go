package main

import (
	"github.com/urfave/cli/v2"

	"aura/runtime/control"
)

func cacheCommands() []command {
	return []command{
		{
			name:     "cache prune",
			summary:  "Free the installed packages that no known project uses",
			details:  "A project is known once it has been trusted, locked or used. What is removed installs again when it is needed.",
			examples: []string{"aura cache prune --dry-run"},
			flags:    []cli.Flag{switchFlag("dry-run", "only say what would be removed")},
			json:     true,
			run:      pruneCache,
		},
		{
			name:     "cache verify",
			summary:  "Check the installed packages of this folder's servers against their locks",
			details:  "It hashes every file, and exits with 1 if one is changed or missing. `aura mcp install` repairs them.",
			examples: []string{"aura cache verify"},
			json:     true,
			run:      verifyCache,
		},
	}
}

func pruneCache(c *invocation) error {
	dryRun := c.flags.Bool("dry-run")
	pruned, err := perform(c, c.ops.Packages.PruneCache, control.PruneInput{DryRun: dryRun})
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.printJSON(pruned)
	}
	for _, tree := range pruned.Trees {
		c.printf("%s", tree)
	}
	for _, dir := range pruned.Kept {
		c.notef("Kept the files that a server made in %s", dir)
	}
	mebibytes := float64(pruned.Bytes) / (1 << 20)
	switch {
	case pruned.Bytes == 0 && len(pruned.Trees) == 0:
		c.notef("Nothing to free")
	case dryRun:
		c.notef("Would free %.1f MiB", mebibytes)
	default:
		c.notef("Freed %.1f MiB", mebibytes)
	}
	return nil
}

func verifyCache(c *invocation) error {
	all, err := perform(c, c.ops.Packages.VerifyCache, struct{}{})
	if err != nil {
		return err
	}
	const mostShown = 10
	whole, damaged := 0, 0
	for _, v := range all {
		switch {
		case v.Dir == "":
			c.notef("%s: %s is not installed", v.Server, v.Package)
		case len(v.Differences) == 0:
			whole++
		default:
			damaged++
		}
		if c.wantsJSON() {
			continue
		}
		for _, difference := range v.Differences[:min(len(v.Differences), mostShown)] {
			c.printf("%s: %s", v.Server, difference)
		}
		if more := len(v.Differences) - mostShown; more > 0 {
			c.printf("%s: and %d more", v.Server, more)
		}
	}
	if c.wantsJSON() {
		if err := c.printJSON(all); err != nil {
			return err
		}
	}
	if damaged > 0 {
		c.notef("The packages of %s differ; run `aura mcp install` to repair them.", counted(damaged, "server"))
		return exitStatus(exitFailure)
	}
	c.notef("Checked the packages of %s, and found no difference.", counted(whole, "server"))
	return nil
}
