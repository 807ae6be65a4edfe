package clients

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/credential"
	"aura/config/jsonc"
)

func (c *converter) local() {
	words := c.words()
	if len(words) == 0 {
		return
	}
	c.Environment = c.texts(c.field("command", "env"), c.field("env"), c.field("environment"))
	if c.Client.ID == "gemini" { // it takes an unset variable as empty here, and nowhere else
		for name, text := range c.Environment {
			c.Environment[name] = optionalVariables(text)
		}
	}
	own := maps.Clone(c.Environment)
	forward := func(name string) {
		_, set := c.Environment[name]
		alwaysPassed := name == "PATH" || name == "HOME" || name == "PWD"
		if !set && !alwaysPassed && name != "" && name == leadingName(name) {
			c.Environment[name] = config.PassedOn(name)
		}
	}
	for _, variable := range c.field("env_vars").Items() {
		forward(cmp.Or(variable.Str(), variable.Get("name").Str()))
	}
	program := filepath.Base(words[0])
	shell := slices.Contains([]string{"sh", "bash", "zsh", "dash", "fish"}, program)
	for i, word := range words {
		flag := credential.Flag(words, i)
		if (program == "docker" || program == "podman") && (flag == "-e" || flag == "--env") {
			forward(word)
		}
		// A script fills in its own variables, and so do bridges such as mcp-remote, from the entry's environment.
		script := shell && strings.HasSuffix(flag, "c")
		c.Command = append(c.Command, c.text(word, func(name string) bool {
			if script && name == strings.ToUpper(name) {
				forward(name)
			}
			_, set := own[name]
			return script || set && i > 0
		}))
		if strings.Index(word, `:\`) == 1 {
			c.notef("%s is a Windows path", word)
		}
	}
	c.EnvFile = c.path(c.field("envFile").Str())
	for _, glob := range c.field("dev", "watch").Strings() {
		c.Watch = append(c.Watch, c.path(glob))
	}
	c.workingFolder()
	c.inherited(words)
}

// words returns the program and its arguments.
func (c *converter) words() []string {
	command, args := c.entry.Get("command"), c.field("args")
	if command.Is(jsonc.Object) { // older Zed
		command, args = c.field("command", "path"), c.field("command", "args")
	} else {
		c.field("command")
	}
	words := command.Strings()
	if c.isCommandLine(command.Str()) {
		if split, err := config.SplitCommand(command.Text); err == nil {
			words = split
		}
	}
	if len(words) == 0 {
		return nil
	}
	words = append(words, args.Strings()...)
	return c.withoutCmd(words)
}

// isCommandLine reports whether a "command" holds arguments too. A space is often part of a path,
// so it ends the program only if what comes before it is one.
func (c *converter) isCommandLine(command string) bool {
	first, _, spaced := strings.Cut(command, " ")
	if !spaced || exists(command) || exists(under(c.root, command)) {
		return false
	}
	return !strings.ContainsAny(first, `/\`) || first[0] == '"' || isFile(first) || isFile(under(c.root, first))
}

// withoutCmd returns the command that `cmd /c` runs, and any other command as it is.
func (c *converter) withoutCmd(words []string) []string {
	program := strings.TrimSuffix(strings.ToLower(words[0]), ".exe")
	if len(words) <= 2 || program != "cmd" || !strings.EqualFold(words[1], "/c") {
		return words
	}
	c.notef(`dropped "cmd /c", which only Windows needs`)
	words = words[2:]
	if len(words) == 1 {
		if split, err := config.SplitCommand(words[0]); err == nil {
			return split
		}
	}
	return words
}

// path converts a path that starts at the client's project folder.
func (c *converter) path(stated string) string {
	path := c.text(stated, nil)
	if path == "" || strings.IndexAny(path, "/~{") == 0 {
		return path
	}
	if c.Scope == config.Global {
		return filepath.Join(cmp.Or(c.root, "{project}"), path)
	}
	return filepath.Join(c.rebased("."), path)
}

// workingFolder keeps relative paths right. Clients start a server in the project, and aura beside the file that defines it.
func (c *converter) workingFolder() {
	relative := func(word string) bool {
		return word == "." || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") ||
			strings.HasSuffix(word, "-cwd") ||
			c.root != "" && filepath.IsLocal(word) && isFile(filepath.Join(c.root, word))
	}
	c.Cwd = c.path(c.field("cwd").Str())
	if c.Cwd != "" {
		return
	}
	needsCwd := c.rebased(".") != "."
	if c.Scope == config.Global {
		needsCwd = slices.ContainsFunc(c.Command, relative)
	}
	if needsCwd {
		c.Cwd = c.path(".")
	}
}

// isAura reports whether a command is the one that `aura connect` writes.
func isAura(command []string) bool {
	return len(command) > 1 && filepath.Base(command[0]) == "aura" && slices.Contains(command, "serve")
}
