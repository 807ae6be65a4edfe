package clients

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/runner"
)

// Package is a server that runs from npm or PyPI.
type Package struct {
	Use         string // as in npm:NAME
	Version     string
	Args        []string
	Environment map[string]string
	Cwd         string
	EnvFile     bool // it has more variables, in a file
}

// LockedEntry is what stands in for a Package once it is locked.
type LockedEntry struct {
	Use, Version string
	Inputs       map[string]string
	Args         []string
	Environment  map[string]string // to add to the server's own
	Access       *Access
	AllTools     bool   // it lifts the filter that its entry puts on its tools
	Note         string // what changes for the user
}

// Access is a server's "access". What it leaves out stays as the marketplace's entry declares it.
type Access struct {
	Read    []string       `json:"read,omitempty"`
	Write   []string       `json:"write,omitempty"`
	Network jsontext.Value `json:"network,omitzero"` // a boolean, or a list of ports and hosts
}

// Plain returns the entry for the package alone, with no access.
func (p Package) Plain() LockedEntry {
	return LockedEntry{Use: p.Use, Version: p.Version, Args: p.Args}
}

// packageOf reads a server that runs `npx -y PACKAGE` or `uvx PACKAGE`, with text applied to its values.
func packageOf(s *config.Server, text func(config.Text) string) (Package, bool) {
	line, _ := runner.Parse(valuesOf(s.Command, text))
	var name, version string
	var ok bool
	switch line.Runner {
	case "npx":
		name, version, ok = npmPackage(line)
	case "uvx", "uv tool run":
		name, version, ok = pypiPackage(line)
	}
	if !ok || len(line.Options) > 0 || !line.RunsOwnProgram(name) {
		return Package{}, false
	}
	p := Package{
		Use:         line.Source + ":" + name,
		Version:     version,
		Args:        line.Args,
		Environment: tableOf(s.Environment, text),
		Cwd:         text(s.Cwd),
		EnvFile:     len(s.EnvFiles) > 0,
	}
	return p, true
}

// npmPackage reads the package of an npx command. It reports false for one that may not be the registry's.
func npmPackage(line runner.Line) (name, version string, ok bool) {
	agrees := slices.Contains(line.Switches, "-y") || slices.Contains(line.Switches, "--yes")
	if !agrees && !strings.Contains(line.Spec, "@") {
		return "", "", false // without -y, a plain name is as likely the project's own dependency
	}
	name = line.Spec
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name, version = name[:at], strings.TrimPrefix(name[at+1:], "latest")
	}
	_, err := semver.NewConstraint(cmp.Or(version, "*"))
	plain := name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.@/") == "" &&
		strings.IndexAny(name, "-./") != 0
	scoped := strings.HasPrefix(name, "@") == strings.Contains(name, "/")
	return name, version, err == nil && plain && scoped
}

// pypiPackage reads the package of a uvx command. It reports false for a range, a file or an interpreter.
func pypiPackage(line runner.Line) (name, version string, ok bool) {
	form := regexp.MustCompile(`^((\w[\w.-]*)(?:\[[\w.,-]+\])?)(?:@latest|(?:@|==)(\d[\w.!+]*))?$`)
	match := form.FindStringSubmatch(line.Spec)
	if match == nil {
		return "", "", false
	}
	isFile := slices.Contains([]string{".py", ".whl", ".gz", ".zip"}, filepath.Ext(match[2]))
	isInterpreter := strings.TrimRight(match[2], "0123456789.") == "python"
	return match[1], match[3], !isFile && !isInterpreter
}

// lockedDefinition is a definition with a locked entry in place of its command.
func lockedDefinition(text jsontext.Value, entry LockedEntry) (jsontext.Value, error) {
	var d definition
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, err
	}
	d.use(entry)
	return json.Marshal(d, json.Deterministic(true))
}

func (d *definition) use(entry LockedEntry) {
	d.Command = nil
	d.Use = entry.Use
	d.Version = entry.Version
	d.Inputs = entry.Inputs
	d.Args = entry.Args
	d.Access = entry.Access
	if entry.AllTools && d.Tools == nil {
		d.Tools = &toolFilter{Lifted: jsontext.Value(`{"include":null,"exclude":null,"rename":null}`)}
	}
	d.Environment = union(entry.Environment, d.Environment)
}

func union(below, above map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}

func asWritten(t config.Text) string { return t.Value }

func valuesOf(texts []config.Text, text func(config.Text) string) []string {
	var values []string
	for _, t := range texts {
		values = append(values, text(t))
	}
	return values
}

func tableOf(texts map[string]config.Text, text func(config.Text) string) map[string]string {
	table := map[string]string{}
	for name, t := range texts {
		table[name] = text(t)
	}
	return table
}
