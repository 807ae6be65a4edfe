// Package runner reads the command lines of programs that fetch a package and run it, such as npx, uvx and docker.
package runner

import (
	"path/filepath"
	"slices"
	"strings"
)

// Line is such a command line, taken apart.
type Line struct {
	Runner   string   // its first words, such as "pnpm dlx"
	Source   string   // as in "use": npm, pypi, go or oci
	Switches []string // the options that a locked package can do without, such as -y
	Options  []Option // all others, but the one that names the package
	Spec     string   // the package, perhaps with a version
	Program  string   // which of its programs runs, if an option names the package
	Args     []string // the program's own
	Operand  int      // the index of the first word that is neither the runner's nor an option

	words  []string
	specAt int // the index of the word that ends with Spec
}

// Option is one of a runner's options. Value is empty for one that takes none.
type Option struct{ Name, Value string }

// A syntax is what must be known of a runner to find where its options end. Each list has a space between its items.
type syntax struct {
	command  string // its first words
	source   string
	switches string // the options with no value that a locked package can do without
	others   string // the other options with no value
	from     string // the options that name the package, where the operand is then its program
}

func syntaxes() []syntax {
	const (
		npx      = "-y --yes -q --quiet -s --silent --prefer-online --prefer-offline --ignore-existing"
		uvx      = "-q --quiet -n --no-cache --isolated --refresh --native-tls --no-progress"
		uvxOther = "--offline -U --upgrade -v"
		engine   = "-i --interactive --rm --init -q --quiet"
		terminal = "-t -it -ti --tty -d --read-only --privileged -P"
	)
	return []syntax{
		{command: "npx", source: "npm", switches: npx, others: "--no --no-install --offline", from: "-p --package"},
		{command: "npm exec", source: "npm", switches: npx, others: "--no --offline", from: "--package"},
		{command: "bunx", source: "npm", switches: npx, others: "--bun --no-install", from: "-p --package"},
		{command: "bun x", source: "npm", switches: npx, others: "--bun --no-install", from: "-p --package"},
		{command: "pnpm dlx", source: "npm", switches: npx, from: "--package"},
		{command: "pnpx", source: "npm", switches: npx, from: "--package"},
		{command: "yarn dlx", source: "npm", switches: npx, from: "-p --package"},
		{command: "uvx", source: "pypi", switches: uvx, others: uvxOther, from: "--from"},
		{command: "uv tool run", source: "pypi", switches: uvx, others: uvxOther, from: "--from"},
		{command: "pipx run", source: "pypi", switches: "-q --quiet --no-cache", others: "-v", from: "--spec"},
		{command: "go run", source: "go", switches: "-trimpath -v", others: "-race -a -x"},
		{command: "docker run", source: "oci", switches: engine, others: terminal},
		{command: "docker container run", source: "oci", switches: engine, others: terminal},
		{command: "podman run", source: "oci", switches: engine, others: terminal},
	}
}

// Parse reads a command. It reports false for one that is no runner's, or that gives it nothing to run.
func Parse(words []string) (Line, bool) {
	if len(words) == 0 {
		return Line{}, false
	}
	named := slices.Concat([]string{filepath.Base(words[0])}, words[1:])
	for _, s := range syntaxes() {
		start := strings.Fields(s.command)
		if len(words) > len(start) && slices.Equal(named[:len(start)], start) {
			return s.parse(words, len(start))
		}
	}
	return Line{}, false
}

// parse reads the words from the index of the first that follows the runner's own.
func (s syntax) parse(words []string, at int) (Line, bool) {
	line := Line{Runner: s.command, Source: s.source, words: words}
	for ; at < len(words) && strings.HasPrefix(words[at], "-"); at++ {
		if words[at] == "--" {
			at++
			break
		}
		name, value, joined := strings.Cut(words[at], "=")
		if among(s.switches, name) {
			line.Switches = append(line.Switches, name)
			continue
		}
		if !joined && !among(s.others, name) && at+1 < len(words) {
			at++
			value = words[at]
		}
		if among(s.from, name) && line.Spec == "" && value != "" {
			line.Spec, line.specAt = value, at
		} else {
			line.Options = append(line.Options, Option{name, value})
		}
	}
	if at == len(words) {
		return Line{}, false
	}
	line.Operand = at
	if line.Spec == "" {
		line.Spec, line.specAt = words[at], at
	} else {
		line.Program = words[at]
	}
	line.Args = words[at+1:]
	if s.command == "npm exec" && len(line.Args) > 0 && line.Args[0] == "--" {
		line.Args = line.Args[1:]
	}
	return line, true
}

func among(list, option string) bool { return slices.Contains(strings.Fields(list), option) }

// WithSpec returns the command with another package or version in place of Spec.
func (l Line) WithSpec(spec string) []string {
	words := slices.Clone(l.words)
	words[l.specAt] = strings.TrimSuffix(words[l.specAt], l.Spec) + spec
	return words
}

// RunsOwnProgram reports whether the line runs the program that has its package's name, which is given with no version.
func (l Line) RunsOwnProgram(name string) bool {
	own, _, _ := strings.Cut(filepath.Base(name), "[")
	return l.Program == "" || l.Program == own
}
