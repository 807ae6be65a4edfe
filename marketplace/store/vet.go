package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"aura/config"
	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
)

// Vet holds a locked tree to a policy, by what its registry says and not by what the lock does.
// A tree that passes is remembered, so the registry is asked once for each.
func (s *Store) Vet(ctx context.Context, tree *Tree, policy *config.Policy) error {
	if policy == nil || policy.MinimumAge == 0 && !tree.needsRegistry(policy) {
		return nil
	}
	passed := filepath.Join(s.vetted, fsys.ShortDigest(tree.Key()+policy.PackageTerms()))
	if _, err := os.Stat(passed); err == nil {
		return nil
	}
	if err := tree.Check(); err != nil {
		return err
	}
	defer s.during("Checking "+tree.String()+" against the policy", nil)()
	var err error
	if tree.Source == "" {
		err = s.vetNPM(ctx, tree, policy)
	} else {
		err = s.vetAge(ctx, tree, time.Now().Add(-policy.MinimumAge))
	}
	_, refused := errors.AsType[*config.Refusal](err)
	switch {
	case errors.Is(err, ErrTooYoung):
		return RefuseYoung(policy, tree.String())
	case refused:
		return err
	case err != nil:
		return fmt.Errorf("cannot check %s against the policy in %s: %w", tree, policy.Path, err)
	}
	return atomicfile.Write(passed, nil, 0o600)
}

// youngRefusal is a policy's refusal that is also an ErrTooYoung, without the advice of that one.
type youngRefusal struct{ error }

func (r youngRefusal) Unwrap() []error { return []error{r.error, ErrTooYoung} }

// RefuseYoung is the error for a package that is younger than a policy's minimum age, or needs one that is.
func RefuseYoung(policy *config.Policy, release string) error {
	what := fmt.Sprintf("%s yet, since it or a package that it needs is younger than %s",
		release, policy.Member("minimumAge").Str())
	return youngRefusal{policy.Refuse("minimumAge", what, "wait, pin an older version")}
}

// needsRegistry reports whether a policy has a question about an npm tree, other than its age.
func (t *Tree) needsRegistry(policy *config.Policy) bool {
	if t.Source != "" {
		return false
	}
	return policy.Member("npmRegistries") != nil || policy.LimitsSources() && len(t.standIns()) > 0
}

// standIns lists the folders that hold another package than the one that they are named for.
func (t *Tree) standIns() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Packages)), func(folder string) bool {
		p := t.Packages[folder]
		return p.InBundle || p.Name == "" || p.Name == nameOf(folder)
	})
}

// CheckRegistry refuses an npm package whose registry, by the user's settings, is not one of the policy's.
func (s *Store) CheckRegistry(name string, policy *config.Policy) error {
	if policy.Member("npmRegistries") == nil {
		return nil
	}
	registry, err := s.registries().registryOf(name)
	if err != nil {
		return err
	}
	return policy.CheckNPMRegistry(registry)
}

// npmRelease is what a registry says of one version.
type npmRelease struct {
	Dependencies         map[string]string `json:"dependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	PeerDependencies     map[string]string `json:"peerDependencies"`
	Dist                 struct {
		Integrity string `json:"integrity"`
	} `json:"dist"`

	published time.Time // zero if it gives no date
}

func (s *Store) lookUpRelease(ctx context.Context, name, version string) (npmRelease, error) {
	var document struct {
		Time     map[string]jsontext.Value `json:"time"`
		Versions map[string]jsontext.Value `json:"versions"`
	}
	var release npmRelease
	if err := s.registries().packument(ctx, name, &document); err != nil {
		return release, err
	}
	if err := json.Unmarshal(document.Versions[version], &release); err != nil {
		return release, fmt.Errorf("the registry does not describe %s@%s", name, version)
	}
	_ = json.Unmarshal(document.Time[version], &release.published) // some registries keep no dates
	return release, nil
}

func (s *Store) vetNPM(ctx context.Context, tree *Tree, policy *config.Policy) error {
	folders := slices.Sorted(maps.Keys(tree.Packages))
	releases := make([]npmRelease, len(folders))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(packagesAtOnce)
	for i, folder := range folders {
		if p := tree.Packages[folder]; !p.InBundle {
			group.Go(func() (err error) {
				releases[i], err = s.vetRelease(groupCtx, cmp.Or(p.Name, nameOf(folder)), p, policy)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil || !policy.LimitsSources() {
		return err
	}

	// A package may stand in for another only where one that is not itself a stand-in asks for that.
	standIns := tree.standIns()
	published := Tree{Packages: map[string]Package{}}
	for i, folder := range folders {
		p := Package{Name: tree.Packages[folder].Name}
		if !slices.Contains(standIns, folder) {
			p.Dependencies = releases[i].Dependencies
			p.OptionalDependencies = releases[i].OptionalDependencies
			p.PeerDependencies = releases[i].PeerDependencies
		}
		published.Packages[folder] = p
	}
	for _, folder := range standIns {
		if !published.aliases(folder) {
			what := fmt.Sprintf("the lock to put %s in place of %s", tree.Packages[folder].Name, nameOf(folder))
			return policy.Refuse("sources", what, "restore the lock from git")
		}
	}
	return nil
}

func (s *Store) vetRelease(ctx context.Context, name string, p Package, policy *config.Policy) (npmRelease, error) {
	if err := s.CheckRegistry(name, policy); err != nil {
		return npmRelease{}, err
	}
	release, err := s.lookUpRelease(ctx, name, p.Version)
	if err != nil {
		return release, err
	}
	label := name + "@" + p.Version
	differs := release.Dist.Integrity != "" && release.Dist.Integrity != p.Integrity
	switch {
	case differs && policy.Member("npmRegistries") != nil:
		what := "a lock whose " + label + " is not the registry's"
		return release, policy.Refuse("npmRegistries", what, "run `aura mcp update`")
	case policy.MinimumAge == 0:
	case release.published.IsZero():
		s.noteUndated(label)
	case time.Since(release.published) < policy.MinimumAge:
		return release, ErrTooYoung
	}
	return release, nil
}

// vetAge returns ErrTooYoung for a tree from PyPI, Go or an image registry that holds anything later than before.
func (s *Store) vetAge(ctx context.Context, tree *Tree, before time.Time) error {
	request := Request{Source: tree.Source, Name: tree.Name, Version: tree.Version, Before: before}
	return s.ask(ctx, request, func(from source, work string) error {
		return from.checkAge(ctx, work, request, tree)
	})
}

func (p pypi) checkAge(ctx context.Context, work string, request Request, tree *Tree) error {
	request.Python = tree.Requires
	request.Scripts = tree.Scripts
	request.Accepted = true // a tree is vetted only once it has been locked, or is to be installed
	r, err := p.begin(ctx, work, request)
	if err != nil {
		return err
	}
	var pins []string
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) {
		name, _ := Split(key)
		locked := tree.Packages[key]
		pins = append(pins, strings.TrimSuffix(name+"=="+locked.Version+" ; "+locked.Marker, " ; "))
	}
	_, err = r.compileAged(ctx, pins, "--python-version", r.pythons[0], "--no-deps")
	return err
}

// checkAge looks at the module alone: its go.mod names the very versions that it needs, which are older.
func (g goModules) checkAge(ctx context.Context, work string, request Request, _ *Tree) error {
	if err := os.WriteFile(filepath.Join(work, "go.mod"), []byte(goModuleLine), 0o600); err != nil {
		return g.unwritable(err)
	}
	module, err := g.findModule(ctx, work, request.Name)
	if err != nil {
		return err
	}
	_, err = g.firstOldEnough(request, []string{request.Version}, func(version string) (time.Time, error) {
		release, err := g.list(ctx, work, module.Path+"@v"+strings.TrimPrefix(version, "v"))
		return release.Time, err
	})
	return err
}

func (i images) checkAge(ctx context.Context, _ string, request Request, tree *Tree) error {
	_, err := i.firstOldEnough(request, []string{request.Version}, func(string) (time.Time, error) {
		return newImageRegistry(tree.Name, i.env).created(ctx, tree.Packages[tree.Name].Integrity)
	})
	return err
}
