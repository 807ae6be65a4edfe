package marketplace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aura/config/runner"
	"aura/marketplace/store"
)

// fillNPX turns an npx command into a package to lock. The item's version says nothing of the package's.
func (in install) fillNPX(m *Manifest) error {
	line, named := m.runnerLine()
	if !named {
		return errors.New("its npx command names no package")
	}
	if len(line.Options) > 0 {
		return fmt.Errorf("npx with %s cannot be locked", line.Options[0].Name)
	}
	m.Args = line.Args
	in.Bin = cmp.Or(line.Program, in.Bin)
	name, version := store.Split(line.Spec)
	return in.fillNPM(m, name, version)
}

func (m *Manifest) runnerLine() (runner.Line, bool) {
	return runner.Parse(slices.Concat([]string{m.Command}, m.Args))
}

// fillUVX turns a uvx command into a package to lock. One that cannot be locked runs at an exact version.
func (in install) fillUVX(m *Manifest) {
	line, named := m.runnerLine()
	if named && in.lockPyPI(m, line) {
		return
	}
	m.Unlocked = PyPI
	if named {
		m.Args = line.WithSpec(exactPyPI(line.Spec, m.Version))[1:]
	}
}

// lockPyPI makes a manifest run a locked PyPI package, as a uvx command would.
// It reports false if one of the options cannot be locked, such as another index.
func (in install) lockPyPI(m *Manifest, line runner.Line) bool {
	request := store.Request{Bin: cmp.Or(line.Program, in.Bin), Scripts: in.Scripts, Python: in.Python}
	with := slices.Clone(in.With)
	for _, option := range line.Options {
		switch option.Name {
		case "--offline": // a locked package starts with no download
		case "--python", "-p":
			request.Python = option.Value
		case "--with", "-w":
			with = append(with, option.Value)
		default:
			return false
		}
	}
	for i := range with {
		with[i] = strings.ReplaceAll(with[i], " ", "")
	}
	named, _ := store.ParseRequest(PyPI + ":" + exactPyPI(line.Spec, m.Version))
	request.Source = PyPI
	request.Name = named.Name
	request.Version = named.Version
	request.With = strings.Join(with, " ")
	if request.Check() != nil {
		return false
	}
	m.Command = ""
	m.Package = &request
	m.Args = line.Args
	return true
}

// lockImage makes a manifest run a locked image. It reports false for a name that is no image's, such as an input.
func lockImage(m *Manifest, image string, options, args []string) bool {
	request, _ := store.ParseRequest(OCI + ":" + exactImage(image, m.Version))
	request.Bin = m.Command
	if request.Check() != nil {
		return false
	}
	m.Command = ""
	m.Package = &request
	m.Args = slices.Concat(options, []string{request.Name}, args)
	return true
}

// fillEngine turns a `docker run` command into an image to lock.
func fillEngine(m *Manifest) {
	if len(m.Args) == 0 || m.Args[0] != "run" {
		return
	}
	line, named := m.runnerLine()
	if named && lockImage(m, line.Spec, m.Args[1:line.Operand-1], line.Args) {
		return
	}
	m.Unlocked = OCI
	if named {
		m.Args = line.WithSpec(exactImage(line.Spec, m.Version))[1:]
	}
}

// launcher returns the program that a package's command starts with, until the store has the package's own.
func launcher(request *store.Request) string {
	switch request.Source {
	case PyPI:
		return "uv"
	case store.Go:
		return "go"
	case OCI:
		return cmp.Or(request.Bin, "docker")
	}
	return "node"
}

// runsContainer reports whether a manifest gives a container engine options of its own, which may reach anything.
func (m *Manifest) runsContainer() bool {
	isImage := m.Package != nil && m.Package.Source == OCI
	return m.Unlocked == OCI || isImage && slices.Index(m.Args, m.Package.Name) != 0
}
