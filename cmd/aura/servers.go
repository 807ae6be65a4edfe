package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"

	"aura/config"
	"aura/config/clients"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/control"
)

// serverCommands are the commands that edit and list the entries under "mcp".
func serverCommands() []command {
	const which = "With no flag it edits the project's file, or the personal one if that has the last word on the server."
	return []command{
		{
			name:    "mcp add",
			args:    "[NAME] [-- COMMAND…]",
			summary: "Add a server by hand",
			details: "Give a command after --, or --url, --spec or --json. A command is confined to what --read, --write and --network state, if any is given. " +
				"NAME may be left out when the JSON has one. " +
				"A secret that is written out goes to the secret store, and the file gets {secret:NAME}.",
			examples: []string{
				"aura mcp add db --env 'DATABASE_URL={env:DATABASE_URL}' -- node ./tools/db.js",
				"aura mcp add analytics --url https://example.com/mcp --header 'Authorization: Bearer {secret:analytics}'",
				`aura mcp add --json '{"name": "db", "command": "node", "args": ["db.js"], "env": {"PORT": 5432}}'`,
			},
			flags: append([]cli.Flag{
				&cli.StringFlag{Name: "url", Usage: "reach a remote server at `URL`"},
				&cli.StringFlag{
					Name:      "spec",
					Usage:     "serve the OpenAPI document in `FILE`, or at a URL",
					TakesFile: true,
				},
				&cli.StringFlag{Name: "json", Usage: "take the entry from `JSON`, or from stdin with -"},
				envFlag(),
				&cli.StringSliceFlag{
					Name:    "header",
					Aliases: []string{"H"},
					Usage:   "send a header to the URL, as `'NAME: VALUE'`",
				},
			}, accessFlags()...),
			edits: true,
			run:   addServer,
		},
		{
			name:     "mcp remove",
			args:     "SERVER",
			summary:  "Remove a server from the file that defines it",
			details:  "Its pin and its place in that file's toolsets go too. Permissions stay, so that a deny outlives a reinstall.",
			examples: []string{"aura mcp remove db", "aura mcp remove memory --global"},
			edits:    true,
			json:     true,
			run:      func(c *invocation) error { return c.editServer(c.ops.Servers.Remove, "") },
		},
		{
			name:     "mcp enable",
			args:     "SERVER",
			summary:  "Turn a server on",
			details:  which,
			examples: []string{"aura mcp enable db"},
			edits:    true,
			json:     true,
			run:      func(c *invocation) error { return c.editServer(c.ops.Servers.Enable, resolver.Ready) },
		},
		{
			name:     "mcp disable",
			args:     "SERVER",
			summary:  "Turn a server off, and keep its entry",
			details:  which,
			examples: []string{"aura mcp disable db --local"},
			edits:    true,
			json:     true,
			run:      func(c *invocation) error { return c.editServer(c.ops.Servers.Disable, resolver.Disabled) },
		},
		grantCommand(),
		{
			name:     "mcp list",
			summary:  "List the configured servers, and start none",
			examples: []string{"aura mcp list"},
			json:     true,
			run:      listServers,
		},
	}
}

func addServer(c *invocation) error {
	definition, err := c.typedServer()
	if err != nil {
		return err
	}
	out, err := perform(
		c,
		c.ops.Servers.Add,
		control.AddServerInput{Name: c.arg(0), Definition: definition, Target: c.target()},
	)
	if err != nil {
		return err
	}
	c.notef("Added %s to %s.", out.Server, c.relative(out.File))
	if out.Overridden != nil {
		c.warnf("%s has a server of that name too, which is the one in effect here.", c.relative(out.Overridden.File))
	}
	for _, name := range out.Secrets {
		c.notef("Moved a secret to the secret store; the file has {secret:%s}.", name)
	}
	return c.noteStanding(out)
}

// typedServer returns the entry that the command line states.
func (c *invocation) typedServer() (definition jsontext.Value, err error) {
	entry := struct {
		Command     []string          `json:"command,omitempty"`
		URL         string            `json:"url,omitzero"`
		Spec        string            `json:"spec,omitzero"`
		Cwd         string            `json:"cwd,omitzero"`
		Environment map[string]string `json:"environment,omitempty"`
		Headers     map[string]string `json:"headers,omitempty"`
		Access      *clients.Access   `json:"access,omitzero"`
	}{Command: c.rest, URL: c.flags.String("url"), Spec: c.flags.String("spec")}
	access, err := c.typedAccess()
	if err != nil {
		return nil, err
	}
	remote := entry.URL != "" || entry.Spec != ""
	text := c.flags.String("json")
	forms := 0
	for _, given := range []bool{len(c.rest) > 0, remote, text != ""} {
		if given {
			forms++
		}
	}
	switch {
	case forms != 1:
		return nil, c.usagef("give one of: a command after --, --url, --spec or --json")
	case c.flags.IsSet("env") && len(c.rest) == 0, c.flags.IsSet("header") && !remote:
		return nil, c.usagef("--env goes with a command after --, and --header with --url or --spec")
	case (access.Confines() || access.Unconfined) && len(c.rest) == 0:
		return nil, c.usagef("--read, --write, --network and --unconfined go with a command after --")
	case text == "-":
		return io.ReadAll(io.LimitReader(c.stdin, config.MaxSize+1))
	case text != "":
		return jsontext.Value(text), nil
	case c.arg(0) == "":
		return nil, c.usagef("missing NAME")
	}
	if entry.Environment, err = c.pairs("env", "="); err != nil {
		return nil, err
	}
	if entry.Headers, err = c.pairs("header", ":"); err != nil {
		return nil, err
	}
	if access.Confines() {
		entry.Access = new(access.Members(nil))
	}
	if !strings.Contains(entry.Spec, "://") {
		entry.Spec = c.pathInTarget(entry.Spec)
	}
	// A whole command line in quotes is one word that names no file.
	if len(c.rest) == 1 && !c.isHere(c.rest[0]) && !filepath.IsAbs(c.rest[0]) {
		if words, err := config.SplitCommand(c.rest[0]); err == nil {
			entry.Command = words
		}
	}
	if slices.ContainsFunc(entry.Command, c.isHere) {
		entry.Cwd = c.seenFromTarget()
	}
	return json.Marshal(entry, json.Deterministic(true))
}

// pairs reads a repeated flag of names and values. An error does not repeat the text, which may be a secret.
func (c *invocation) pairs(flag, separator string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, pair := range c.flags.StringSlice(flag) {
		name, value, ok := strings.Cut(pair, separator)
		if !ok || name == "" {
			return nil, c.usagef("--%s takes NAME%sVALUE", flag, separator)
		}
		if separator == ":" {
			value = strings.TrimSpace(value)
		}
		pairs[name] = value
	}
	return pairs, nil
}

// isHere reports whether a word is a path that starts at the current folder.
func (c *invocation) isHere(word string) bool {
	_, err := os.Stat(c.path(word))
	return err == nil && !filepath.IsAbs(word) && strings.ContainsAny(word, "./")
}

// seenFromTarget names the current folder for the file that is edited, where a server starts by default.
func (c *invocation) seenFromTarget() string {
	loaded, scope := config.Load(c.dir, c.dirs), cmp.Or(c.target().Layer, config.Project)
	relative, err := filepath.Rel(filepath.Dir(loaded.Target(scope, c.dirs)), loaded.Dir)
	switch {
	case scope == config.Global || err != nil:
		return loaded.Dir
	case relative == ".":
		return ""
	}
	return relative
}

// editServer runs an edit that should leave the server standing as wanted, where empty means gone.
func (c *invocation) editServer(
	op control.Op[control.EditServerInput, control.Edited],
	wanted resolver.Standing,
) error {
	out, err := perform(c, op, control.EditServerInput{Name: c.arg(0), Target: c.target()})
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return c.printJSON(out)
	}
	words := map[resolver.Standing]string{
		"":                "Removed %s from %s.",
		resolver.Ready:    "Enabled %s in %s.",
		resolver.Disabled: "Disabled %s in %s.",
	}
	done := words[wanted]
	switch {
	case !out.Changed:
		done = "Nothing to change for %s in %s."
	case out.Overridden != nil && wanted != "":
		done = "Saved the change to %s in %s."
	}
	c.notef(done, out.Server, c.relative(out.File))
	switch {
	case out.Overridden == nil:
	case wanted == "":
		c.notef("%s still defines it.", c.relative(out.Overridden.File))
	case wanted == resolver.Disabled:
		c.warnf("%s overrides that, so %s is still on.", c.relative(out.Overridden.File), out.Server)
	default:
		c.warnf("%s overrides that, so %s is still off.", c.relative(out.Overridden.File), out.Server)
	}
	return c.noteStanding(out)
}

// noteStanding says what is left to do before a server that was just edited can start.
func (c *invocation) noteStanding(out control.Edited) error {
	for _, warning := range out.Warnings {
		c.warnf("%s", warning)
	}
	if out.Project.Plan == nil {
		c.notef("Run `aura validate` to see them.")
	}
	if out.Problem != "" {
		c.warnf("%s cannot start: %s", out.Server, out.Problem)
	}
	return c.askForMissing(out.Project, out.Lacking)
}

func listServers(c *invocation) error {
	out, err := perform(c, c.ops.Servers.List, struct{}{})
	switch {
	case err != nil:
		return err
	case c.wantsJSON():
		return c.printJSON(out)
	case len(out.Servers) == 0:
		c.notef("There are no servers. Add one with `aura mcp install NAME`, `aura mcp add` or `aura import`.")
		return nil
	}
	var rows [][]string
	for _, server := range out.Servers {
		rows = append(
			rows,
			[]string{
				server.Name,
				string(server.State),
				string(server.Layer),
				server.Type,
				cmp.Or(server.Version, "-"),
				server.Summary,
			},
		)
	}
	c.printTable([]string{"SERVER", "STATE", "LAYER", "TYPE", "VERSION", "RUNS"}, rows)
	for _, server := range out.Servers {
		if server.Problem != "" {
			c.notef("%s: %s", server.Name, diag.Escape(server.Problem))
		}
	}
	return nil
}
