package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"aura/config"
)

// The sources of packages. npm's is the empty one, as the first locks have it.
const (
	PyPI = "pypi"
	Go   = "go"
	OCI  = "oci"
)

// A source is a kind of registry other than npm's. Each method that takes work may use that empty folder.
type source interface {
	// check reports a request that a tool could take for an option, a path or a URL.
	check(request Request) error
	// checkTree reports a tree that would install anything but hashed packages.
	checkTree(tree *Tree) error
	// newest returns the version that resolve would pick.
	newest(ctx context.Context, work string, request Request) (string, error)
	resolve(ctx context.Context, work string, request Request) (*Tree, error)
	// checkRegistries refuses the user's settings if they take one of the named packages from where a policy forbids.
	checkRegistries(ctx context.Context, work string, names []string, policy *config.Policy) error
	// checkClaims returns a claimError if the tree holds what its registry does not say that the request needs.
	checkClaims(ctx context.Context, work string, request Request, tree *Tree) error
	// checkAge returns ErrTooYoung if the tree holds a release from after request.Before.
	checkAge(ctx context.Context, work string, request Request, tree *Tree) error
}

func (s *Store) source(name string) (source, error) {
	switch name {
	case PyPI:
		return pypi{s}, nil
	case Go:
		return goModules{s}, nil
	case OCI:
		return images{s}, nil
	}
	return nil, fmt.Errorf("%q is not a source of packages", name)
}

// ParseRequest reads npm:NAME, pypi:NAME, go:PATH or oci:IMAGE, and the version or range that may follow it.
// It reports whether the text starts as one of them; Check says whether the rest is valid.
func ParseRequest(text string) (Request, bool) {
	prefix, spec, found := strings.Cut(text, ":")
	request := Request{Source: prefix}
	switch {
	case !found:
		return Request{}, false
	case prefix == "npm":
		request.Source = ""
		request.Name, request.Version = Split(spec)
	case prefix == PyPI:
		request.Name, request.Version = splitRequirement(spec)
	case prefix == Go:
		request.Name, request.Version = Split(spec)
	case prefix == OCI:
		request.Name, request.Version = splitImage(spec)
	default:
		return Request{}, false
	}
	return request, true
}

// Use is the package as a config's "use" names it, such as pypi:NAME.
func (r Request) Use() string { return cmp.Or(r.Source, "npm") + ":" + r.Name }

// Check reports a name or a range that the request's source cannot have.
func (r Request) Check() error {
	if r.Source == "" {
		return r.check()
	}
	from, err := new(Store).source(r.Source)
	if err != nil {
		return err
	}
	return from.check(r)
}

func (t *Tree) checkOther() error {
	from, err := new(Store).source(t.Source)
	if err != nil {
		return err
	}
	if err := from.check(Request{Name: t.Name, Version: t.Version, Bin: t.Bin}); err != nil {
		return err
	}
	if err := from.checkTree(t); err != nil {
		return fmt.Errorf("%s cannot be locked: %w", t, err)
	}
	return nil
}

var errNotInTree = errors.New("its tree does not hold that package")

// Newest returns the version that a request for a PyPI package, a Go package or an image would be pinned at.
func (s *Store) Newest(ctx context.Context, request Request) (version string, err error) {
	err = s.ask(ctx, request, func(from source, work string) (err error) {
		version, err = from.newest(ctx, work, request)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot look up %s: %w", request.Use(), err)
	}
	return version, nil
}

func (s *Store) resolveOther(ctx context.Context, request Request) (tree *Tree, err error) {
	label := request.Use() + "@" + cmp.Or(request.Version, "latest")
	defer s.during("Resolving "+label, nil)()
	err = s.ask(ctx, request, func(from source, work string) (err error) {
		tree, err = from.resolve(ctx, work, request)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot resolve %s: %w", label, err)
	}
	if err := tree.Check(); err != nil {
		return nil, err
	}
	return tree, nil
}

// ask gives a question the source of a valid request, and a folder to work in.
func (s *Store) ask(ctx context.Context, request Request, question func(from source, work string) error) error {
	from, err := s.source(request.Source)
	if err != nil {
		return err
	}
	if err := from.check(request); err != nil {
		return err
	}
	key := request.Source + "-" + path.Base(withoutExtras(request.Name))
	return s.stage(ctx, key, func(work string) error { return question(from, work) })
}

// firstOldEnough returns the first of the versions, which are newest first, that is old enough for the request.
// published returns the zero time for a release that has no date.
func (s *Store) firstOldEnough(
	request Request,
	versions []string,
	published func(version string) (time.Time, error),
) (string, error) {
	if len(versions) == 0 {
		return "", fmt.Errorf("it has no version %s", request.Version)
	}
	if request.Before.IsZero() {
		return versions[0], nil
	}
	for _, version := range versions {
		date, err := published(version)
		if err != nil {
			return "", err
		}
		if date.IsZero() {
			s.noteUndated(request.Name + "@" + version)
		} else if date.After(request.Before) {
			continue
		}
		if version != versions[0] {
			s.noteSkipped(request.Name, versions[0], version)
		}
		return version, nil
	}
	return "", ErrTooYoung
}

func (s *Store) noteSkipped(name, skipped, taken string) {
	s.report(fmt.Sprintf(`Skipped %s@%s, which is younger than "minimumAge"; pinned %s`, name, skipped, taken))
}

func (s *Store) noteUndated(release string) {
	s.report(fmt.Sprintf(`The registry gives no date for %s, so "minimumAge" was not checked there`, release))
}

// Describe is View for any source. Of a package that is not npm's, it gives the one version that the request picks.
func (s *Store) Describe(ctx context.Context, request Request) (Published, error) {
	if request.Source == "" {
		return s.View(ctx, request.Name)
	}
	version, err := s.Newest(ctx, request)
	return Published{Versions: Names{version}, Tags: map[string]string{cmp.Or(request.Version, "latest"): version}}, err
}
