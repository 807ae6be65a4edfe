package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Request asks for a package.
type Request struct {
	Source  string `json:"source,omitzero"` // PyPI, Go or OCI; empty for npm
	Name    string `json:"name"`
	Version string `json:"version,omitzero"` // a version, an npm range or a tag; empty means the latest
	Bin     string `json:"bin,omitzero"`     // which of its programs to run; empty picks as npx does
	Scripts bool   `json:"scripts,omitzero"` // it needs its install scripts, or on PyPI, to be built from source
	Python  string `json:"python,omitzero"`  // PyPI: the versions of Python that it runs on
	With    string `json:"with,omitzero"`    // PyPI: further requirements, with a space between them

	Before   time.Time `json:"-"` // unless zero, releases after this are skipped, at any depth
	Accepted bool      `json:"-"` // the user has accepted that the package's code runs
}

// LockingRunsCode reports whether the package's code may run while it is resolved: uv builds a source package to
// learn what it needs.
func (r Request) LockingRunsCode() bool { return r.Source == PyPI && r.Scripts }

// ErrNotAccepted is the error for a request whose locking runs code, and that is not Accepted.
var ErrNotAccepted = errors.New("locking it may run its build code; accept it with `aura trust`, then run `aura lock`")

func (r Request) check() error {
	if !ValidName(r.Name) {
		return fmt.Errorf("%q is not the name of an npm package", r.Name)
	}
	if !validRange(r.Version) {
		return fmt.Errorf("%q is not a version or a range of %s", r.Version, r.Name)
	}
	return nil
}

// Resolve finds the tree of a package. It runs none of the packages' code, unless the request is Accepted.
func (s *Store) Resolve(ctx context.Context, request Request) (*Tree, error) {
	if request.LockingRunsCode() && !request.Accepted {
		return nil, ErrNotAccepted
	}
	if request.Source != "" {
		return s.resolveOther(ctx, request)
	}
	if err := request.check(); err != nil {
		return nil, err
	}
	within := cmp.Or(request.Version, "latest")
	var lock struct {
		Packages map[string]Package `json:"packages"`
	}
	// Git is off because npm would run a git dependency's scripts to learn what it holds.
	args := []string{"install", "--package-lock-only", "--ignore-scripts", "--git=false"}
	if !request.Before.IsZero() {
		args = append(args, "--before="+s.registries().settings.cutoff(request.Before).UTC().Format(time.RFC3339))
	}
	defer s.during("Resolving "+request.Name+"@"+within, nil)()
	err := s.stage(ctx, path.Base(request.Name), func(work string) error {
		if err := s.writeJSON(work, "package.json", project{map[string]string{request.Name: within}}); err != nil {
			return err
		}
		if _, err := s.npm(ctx, work, args...); err != nil {
			return err
		}
		data, err := os.ReadFile(filepath.Join(work, "package-lock.json"))
		if err != nil {
			return err
		}
		return json.Unmarshal(data, &lock)
	})
	if missing, ok := errors.AsType[missingError](err); ok && !request.Before.IsZero() {
		err = s.blameAge(ctx, missing, request.Before)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resolve %s@%s: %w", request.Name, within, err)
	}
	delete(lock.Packages, "")
	top := lock.Packages[modules+request.Name]
	tree := &Tree{Name: request.Name, Version: top.Version, Scripts: request.Scripts, Packages: lock.Packages}
	tree.Bin, err = program(request, top.Bin)
	if err != nil {
		return nil, fmt.Errorf("%s %w", tree, err)
	}
	if err := tree.Check(); err != nil {
		return nil, err
	}
	if !request.Before.IsZero() {
		s.reportAges(ctx, request, tree)
	}
	s.reportGaps(tree)
	return tree, nil
}

// program picks what npx would run: the package's only program, or the one that has its name.
func program(request Request, bins map[string]string) (string, error) {
	if script, ok := bins[cmp.Or(request.Bin, path.Base(request.Name))]; ok {
		return path.Clean(script), nil
	}
	scripts := slices.Compact(slices.Sorted(maps.Values(bins)))
	names := strings.Join(slices.Sorted(maps.Keys(bins)), ", ")
	switch {
	case len(scripts) == 0:
		return "", errors.New("has no program to run, so it is not an MCP server")
	case request.Bin != "":
		return "", fmt.Errorf("has no program %q, only %s", request.Bin, names)
	case len(scripts) > 1:
		return "", fmt.Errorf(`has several programs (%s); a marketplace entry can choose one with "bin"`, names)
	}
	return path.Clean(scripts[0]), nil
}

// Published is what the registry says of a package.
type Published struct {
	Versions    Names             `json:"versions"`
	Tags        map[string]string `json:"dist-tags"` // such as "latest"
	Description string            `json:"description"`
}

// View asks npm which versions of a package there are.
func (s *Store) View(ctx context.Context, name string) (Published, error) {
	var published Published
	if err := (Request{Name: name}).check(); err != nil {
		return published, err
	}
	err := s.stage(ctx, path.Base(name), func(work string) error {
		out, err := s.npm(ctx, work, "view", name, "name", "versions", "dist-tags", "description", "--json")
		if err != nil {
			return err
		}
		// Some releases of npm wrap even one answer in a list.
		return json.Unmarshal([]byte(strings.Trim(out, "[] \r\n")), &published)
	})
	if err != nil {
		return published, fmt.Errorf("cannot look up %s: %w", name, err)
	}
	return published, nil
}
