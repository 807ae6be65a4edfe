package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"aura/config/atomicfile"
	"aura/config/diag"
	"aura/marketplace"
)

// marketplaceCommands are the commands that read marketplaces, and those for the cache and secrets.
func marketplaceCommands() []command {
	return []command{
		{
			name: "marketplace build", args: "[FILE]", summary: "Build a marketplace.json from a folder of entries",
			details: "The folder holds mcp/NAME.json, skills/NAME.json and plugins/NAME.json, and gets the marketplace.json. " +
				"It is ./registry if there is one, else the current folder.",
			examples: []string{"aura marketplace build registry", "aura marketplace build --check"},
			flags: []cli.Flag{
				switchFlag("check", "write nothing, and fail if the built file is out of date"),
				&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` instead", TakesFile: true},
			},
			run: buildMarketplace,
		},
	}
}

func buildMarketplace(c *invocation) error {
	dir := c.path(c.arg(0))
	if info, err := os.Stat(c.path("registry")); c.arg(0) == "" && err == nil && info.IsDir() {
		dir = c.path("registry")
	}
	built, err := marketplace.Build(dir)
	if err != nil {
		return err
	}
	if c.noteDiagnostics(built.Faults); built.Faults.HasErrors() {
		return exitStatus(1)
	}
	path := c.path(cmp.Or(c.flags.String("output"), filepath.Join(dir, marketplace.BuiltFile)))
	name := diag.Relative(c.dir, path)
	// git may have checked the file out with CRLF.
	if old, _ := os.ReadFile(path); bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), built.Data) {
		c.notef("%s is up to date", name)
		return nil
	}
	if c.flags.Bool("check") {
		return fmt.Errorf("%s differs from its entries; run `aura marketplace build`", name)
	}
	if err := atomicfile.Write(path, built.Data, 0o644); err != nil {
		return err
	}
	c.notef("Wrote %s (entries: %d)", name, built.Entries)
	return nil
}
