package project

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/textfile"
	"aura/config/runner"
	"aura/marketplace/store"
)

// Floating is a command that fetches what it runs, which no lock covers.
type Floating struct {
	Runner string // such as "pnpm dlx"
	// Obstacle says why no locked entry can stand in for the command, and what to do. Without one, the rest is that entry.
	Obstacle    string
	Package     store.Request
	Args        []string
	Environment map[string]string // to add to the server's own
}

// FloatingOf reports whether a server's command floats, and if so how to lock it.
func FloatingOf(server *config.Server) (Floating, bool) {
	floating, floats := readCommand(wordsOf(server.Command), server)
	argsElsewhere := server.States("args") && server.Where("args").File != server.At.File
	if floats && floating.Obstacle == "" && argsElsewhere {
		floating.Obstacle = `another file states its "args"; move them beside the command`
	}
	return floating, floats
}

func readCommand(words []string, server *config.Server) (Floating, bool) {
	if len(words) == 0 {
		return Floating{}, false
	}
	words = slices.Concat([]string{filepath.Base(words[0])}, words[1:])
	if inner := wrapped(words); inner != nil {
		floating, floats := readCommand(inner, server)
		floating.Obstacle = "it runs through " + words[0] + `; state it directly, with its variables in "environment"`
		return floating, floats
	}
	line, isRunner := runner.Parse(words)
	if !isRunner {
		return Floating{}, false
	}
	return readLine(line, server)
}

// wrapped returns the command that env or a shell is given, or nil.
func wrapped(words []string) []string {
	isShell := slices.Contains([]string{"sh", "bash", "zsh"}, words[0])
	if isShell && len(words) > 2 && strings.HasSuffix(words[1], "c") {
		return strings.Fields(strings.TrimPrefix(words[2], "exec "))
	}
	isProgram := func(word string) bool { return !strings.Contains(word, "=") }
	if at := slices.IndexFunc(words[1:], isProgram); words[0] == "env" && at >= 0 {
		return words[1+at:]
	}
	return nil
}

func readLine(line runner.Line, server *config.Server) (Floating, bool) {
	f := Floating{Runner: line.Runner, Args: line.Args, Environment: map[string]string{}}
	isImage := line.Source == store.OCI
	var kept string // an option that a locked entry has no place for
	for _, option := range line.Options {
		switch name := option.Name; {
		case name == "--no" || name == "--no-install":
			return f, false // it runs only what the project has installed
		case isImage && (name == "-e" || name == "--env") && f.passVariable(option.Value, server):
		case isImage && name == "--pull":
		default:
			kept = name
		}
	}
	f.Package, _ = store.ParseRequest(line.Source + ":" + line.Spec)
	if !fetches(line, f.Package, server) {
		return f, false
	}

	switch {
	case f.Package.Check() != nil:
		f.Obstacle = "it names no package of a registry; " + remedy(line)
	case kept != "":
		f.Obstacle = "a locked entry has no place for " + kept + "; " + remedy(line)
	case !line.RunsOwnProgram(f.Package.Name):
		f.Obstacle = "only a marketplace entry can pick one of a package's programs; " + remedy(line)
	}
	return f, true
}

func remedy(line runner.Line) string {
	if line.Source == store.OCI {
		return "name the image by its digest, as IMAGE@sha256:…"
	}
	return "use a marketplace entry, or install it with the project's own dependencies and run that copy"
}

// passVariable takes the value of an engine's -e. A locked image is given its server's variables.
func (f Floating) passVariable(option string, server *config.Server) bool {
	name, value, assigns := strings.Cut(option, "=")
	if own, stated := server.Environment[name]; stated {
		return !assigns || own.Value == value
	}
	if assigns {
		f.Environment[name] = value
	}
	return assigns || len(server.EnvFiles) > 0
}

// fetches reports whether what the runner is given may differ from one start to the next.
func fetches(line runner.Line, request store.Request, server *config.Server) bool {
	spec := line.Spec
	isPath := strings.IndexAny(spec, "./~") == 0 || strings.HasPrefix(spec, "file:") ||
		strings.HasPrefix(spec, "{project}") || strings.HasPrefix(spec, "{home}")
	switch {
	case isPath:
		return false
	case line.Source == store.Go:
		return request.Version != "" // without one, the project's go.sum decides
	case line.Source == store.OCI:
		return !strings.Contains(spec, "sha256:")
	case request.Version == "" && line.Source == "npm" && !strings.HasSuffix(line.Runner, "dlx"):
		return !isDependency(request.Name, server.Cwd)
	}
	return true
}

// isDependency reports whether a package or a program is among those of the npm project that a server starts in.
func isDependency(name string, cwd config.Text) bool {
	dir := filepath.Join(cwd.Dir, strings.TrimPrefix(cwd.Value, "{project}"))
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		var manifest struct {
			Dependencies    map[string]string `json:"dependencies"`
			DevDependencies map[string]string `json:"devDependencies"`
		}
		data, _ := textfile.Read(filepath.Join(dir, "package.json"), config.MaxSize)
		text, _ := textfile.Decode(data)
		_ = json.Unmarshal(text, &manifest) // one that is missing or broken declares nothing
		_, err := os.Stat(filepath.Join(dir, "node_modules", ".bin", name))
		if err == nil || manifest.Dependencies[name] != "" || manifest.DevDependencies[name] != "" {
			return true
		}
	}
	return false
}

// floatingWarnings warns of each command that floats. Its hints are for someone in the folder typedIn.
func floatingWarnings(c *config.Config, typedIn string) diag.List {
	var warnings diag.List
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		server := c.Servers[name]
		floating, floats := FloatingOf(server)
		if !floats || server.Disabled {
			continue
		}
		hint := floating.Obstacle
		if hint == "" {
			hint = lockHint(name, server, typedIn)
		}
		const message = "server %q floats: no lock covers what %s fetches"
		warning := diag.Warningf(server.Where("command"), "floating", message, name, floating.Runner)
		warnings = append(warnings, warning.WithHint(hint))
	}
	return warnings
}

func lockHint(name string, server *config.Server, typedIn string) string {
	command := "aura lock " + name
	switch server.Scope {
	case config.Global:
		return "run `" + command + " --global`"
	case config.Personal:
		command += " --local"
	case config.Project:
	}
	if folder := filepath.Dir(server.At.File); folder != typedIn {
		command += " -C '" + strings.ReplaceAll(diag.Relative(typedIn, folder), "'", `'\''`) + "'"
	}
	file := strings.TrimSuffix(filepath.Base(server.At.File), "c") + "c"
	if file != config.FileName && file != config.PersonalName {
		return "name this file " + config.FileName + ", then run `" + command + "`"
	}
	return "run `" + command + "`"
}

func wordsOf(texts []config.Text) []string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = text.Value
	}
	return words
}
