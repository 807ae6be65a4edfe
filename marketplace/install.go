package marketplace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"aura/config/credential"
	"aura/marketplace/store"
)

// install is an item's "install": how it runs.
type install struct {
	Transport   string            `json:"transport"`
	Package     string            `json:"package"` // npm:NAME, pypi:NAME, go:PATH or oci:IMAGE, at the item's version unless it has its own
	Bin         string            `json:"bin"`
	Scripts     bool              `json:"scripts"`
	Python      string            `json:"python"`
	With        []string          `json:"with"`
	Command     string            `json:"command"`
	Args        []string          `json:"args"`
	Environment map[string]string `json:"environment"`
	Env         map[string]string `json:"env"`
	Cwd         string            `json:"cwd"`
	URL         string            `json:"url"`
	Headers     map[string]string `json:"headers"`
	OAuth       OAuth             `json:"oauth"`
	Builtin     string            `json:"builtin"`
	Prompt      string            `json:"prompt"`
	Tools       Filter            `json:"tools"`

	runtimeArgs []string // for uvx or docker, ahead of the package
}

// The registries whose commands, where they cannot be locked, run at an exact version.
const (
	PyPI = store.PyPI
	OCI  = store.OCI
)

// fill gives a server's manifest what it runs.
func (in install) fill(m *Manifest) error {
	ways := []string{in.Package, in.Command, in.URL, in.Builtin}
	ways = slices.DeleteFunc(ways, func(way string) bool { return way == "" })
	if len(ways) != 1 {
		return errors.New(`"install" needs exactly one of "package", "command", "url" and "builtin"`)
	}
	m.Command = in.Command
	m.Args = in.Args
	m.Cwd = in.Cwd
	m.Builtin = in.Builtin
	m.Serve = in.Tools
	m.URL = in.URL
	m.Headers = in.Headers
	m.OAuth = in.OAuth
	m.Environment = map[string]string{}
	maps.Copy(m.Environment, in.Env)
	maps.Copy(m.Environment, in.Environment)
	if m.Builtin == "" && m.URL == "" {
		m.passUnusedInputs(in.runtimeArgs)
	}
	m.requireUndeclaredInputs()
	switch {
	case in.URL != "":
		m.Access = nil // nothing runs here
		m.Transport = map[string]string{"http": "http", "streamable-http": "http", "sse": "sse"}[in.Transport]
		return m.OAuth.check()
	case in.Package != "":
		return in.fillPackage(m)
	case in.Command == "npx":
		return in.fillNPX(m)
	case in.Command == "uvx":
		in.fillUVX(m)
	case in.Command == "docker" || in.Command == "podman":
		fillEngine(m)
	}
	return nil
}

// passUnusedInputs puts each input that nothing names in the environment, under its own name.
func (m *Manifest) passUnusedInputs(runtimeArgs []string) {
	templates := slices.Concat(
		runtimeArgs,
		m.Args,
		slices.Collect(maps.Values(m.Environment)),
		[]string{m.Command, m.Cwd},
	)
	for _, input := range m.Inputs {
		mark := "[" + input.Name + "]"
		_, set := m.Environment[input.Name]
		if !set && !slices.ContainsFunc(templates, func(text string) bool { return strings.Contains(text, mark) }) {
			m.Environment[input.Name] = mark
		}
	}
}

var inputMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([A-Z][A-Z0-9_]*)\]`) })

// requireUndeclaredInputs makes a required input of each mark such as [ROOT] that no field declares,
// so that the user is asked for it and the server never gets the mark itself.
func (m *Manifest) requireUndeclaredInputs() {
	require := func(givenAs, template string) {
		if !strings.Contains(template, "[") {
			return
		}
		for _, mark := range inputMark().FindAllStringSubmatch(template, -1) {
			name := mark[1]
			if slices.ContainsFunc(m.Inputs, func(input Input) bool { return input.Name == name }) {
				continue
			}
			secret := credential.Sensitive(name) || credential.Sensitive(givenAs)
			m.Inputs = append(m.Inputs, Input{Name: name, Required: true, Secret: secret})
		}
	}
	words := slices.Concat([]string{m.Command, m.Cwd, m.URL}, m.Args)
	for i, word := range words {
		require(credential.Flag(words, i), word)
	}
	require("", m.OAuth.ClientID)
	require("CLIENT_SECRET", m.OAuth.ClientSecret)
	for _, named := range []map[string]string{m.Environment, m.Headers} {
		for _, name := range sortedKeys(named) {
			require(name, named[name])
		}
	}
}

func (in install) fillPackage(m *Manifest) error {
	registry, spec, _ := strings.Cut(in.Package, ":")
	if spec == "" || spec[0] == '-' {
		registry = ""
	}
	switch registry {
	case "npm":
		name, version := store.Split(spec)
		return in.fillNPM(m, name, cmp.Or(version, m.Version))
	case PyPI:
		m.Command = "uvx"
		m.Args = slices.Concat(in.runtimeArgs, []string{spec}, in.Args)
		in.fillUVX(m)
	case store.Go:
		name, version := store.Split(spec)
		m.Package = &store.Request{Source: store.Go, Name: name, Version: cmp.Or(version, m.Version)}
		return m.Package.Check()
	case OCI:
		if !lockImage(m, spec, in.runtimeArgs, in.Args) {
			return fmt.Errorf("%q is not the name of an image", spec)
		}
	default:
		return fmt.Errorf("the package %q must be npm:NAME, pypi:NAME, go:PATH or oci:IMAGE", in.Package)
	}
	return nil
}

func (in install) fillNPM(m *Manifest, name, version string) error {
	if !store.ValidName(name) {
		return fmt.Errorf("%q is not a package of the npm registry, so it cannot be locked", name)
	}
	m.Command = ""
	m.Package = &store.Request{Name: name, Version: version, Bin: in.Bin, Scripts: in.Scripts}
	return nil
}

func exactPyPI(spec, version string) string {
	spec = strings.TrimSuffix(spec, "@latest")
	if strings.Contains(spec, "==") || strings.ContainsAny(spec, "@:/") {
		return spec
	}
	if end := strings.IndexAny(spec, "<>~!"); end >= 0 {
		spec = spec[:end]
	}
	return spec + "==" + version
}

func exactImage(image, version string) string {
	image = strings.TrimSuffix(image, ":latest")
	if strings.ContainsAny(image[strings.LastIndexByte(image, '/')+1:], ":@") {
		return image
	}
	return image + ":" + version
}
