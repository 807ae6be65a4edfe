package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"aura/config"
	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
)

// Vet holds the tree that is locked for a request to a policy, by what its registry says and not by what the lock
// does. A tree that passes is remembered, so the registry is asked once for each.
func (s *Store) Vet(ctx context.Context, request Request, tree *Tree, policy *config.Policy) error {
	if policy.DoubtsLocks() == "" {
		return nil
	}
	passed := filepath.Join(s.vetted, fsys.ShortDigest(tree.Key()+request.Bin+" "+request.With+policy.PackageTerms()))
	hasPassed := isThere(passed)
	if hasPassed && isThere(filepath.Join(s.dir, tree.Key())) {
		return nil
	}
	if err := tree.Check(); err != nil {
		return err
	}
	// This holds for each install too, since what builds a source package has no hash in the lock.
	if err := s.checkRegistries(ctx, request, tree.names(), policy); err != nil || hasPassed {
		return err
	}
	defer s.during("Checking "+tree.String()+" against the policy", nil)()
	request.Version = tree.Version
	request.Before = time.Time{}
	request.Accepted = true // a tree is vetted only once it has been locked, or is to be installed
	var err error
	if tree.Source == "" {
		err = s.vetNPM(ctx, tree, policy)
	} else {
		err = s.vetOther(ctx, request, tree, policy)
	}
	if err != nil {
		return refusalOf(err, tree, policy)
	}
	return atomicfile.Write(passed, nil, 0o600)
}

// A claimError is what a lock says of a package, and its registry does not.
type claimError string

func (e claimError) Error() string { return "a lock that " + string(e) }

func unneeded(name string) error { return claimError("adds " + name + " to what its package needs") }

func otherHash(release string) error {
	return claimError("has another hash for " + release + " than the registry")
}

func otherProgram(bin string) error {
	return claimError(fmt.Sprintf("runs %q in place of its package's program", bin))
}

// An undatedError names a release whose age cannot be told. To pass it would let a mirror switch the minimum age off.
type undatedError string

func (e undatedError) Error() string { return string(e) + ", for which the registry gives no date" }

// refusalOf puts why a tree has not passed in the policy's terms.
func refusalOf(err error, tree *Tree, policy *config.Policy) error {
	if claim, ok := errors.AsType[claimError](err); ok {
		return policy.Refuse(policy.DoubtsLocks(), claim.Error(), "run `aura mcp update`")
	}
	if undated, ok := errors.AsType[undatedError](err); ok {
		return policy.Refuse("minimumAge", undated.Error(), "use a registry that keeps dates")
	}
	if errors.Is(err, ErrTooYoung) {
		return RefuseYoung(policy, tree.String())
	}
	if _, refused := errors.AsType[*config.Refusal](err); refused {
		return err
	}
	return fmt.Errorf("cannot check %s against the policy in %s: %w", tree, policy.Path, err)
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

func (s *Store) vetOther(ctx context.Context, request Request, tree *Tree, policy *config.Policy) error {
	return s.ask(ctx, request, func(from source, work string) error {
		if request.Source == Go && policy.HoldsRegistries() {
			from = goModules{s}.withEmptyCache(work)
		}
		// This goes first, since finding the age of a source package may build it.
		if err := from.checkClaims(ctx, work, request, tree); err != nil || policy.MinimumAge == 0 {
			return err
		}
		request.Before = time.Now().Add(-policy.MinimumAge)
		return from.checkAge(ctx, work, request, tree)
	})
}

// pins writes each package of a PyPI tree as a requirement.
func (t *Tree) pins() []string {
	var pins []string
	for _, key := range slices.Sorted(maps.Keys(t.Packages)) {
		name, _ := Split(key)
		locked := t.Packages[key]
		pins = append(pins, strings.TrimSuffix(name+"=="+locked.Version+" ; "+locked.Marker, " ; "))
	}
	return pins
}

// checkClaims resolves the package again at the lock's versions. Any package that is installed can run code as
// Python starts, so the lock may hold none that this leaves out.
func (p pypi) checkClaims(ctx context.Context, work string, request Request, tree *Tree) error {
	request.Python = tree.Requires
	r, err := p.begin(ctx, work, request)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, "pins.in"), []byte(strings.Join(tree.pins(), "\n")), 0o600); err != nil {
		return p.unwritable(err)
	}
	python := r.pythons[0]
	options := []string{"--python-version", python, "--constraint", "pins.in", "--generate-hashes"}
	needed, _, err := r.compile(ctx, r.wanted(tree.Version), options...)
	if err != nil {
		return err
	}
	hashes := map[string][]string{}
	for key, release := range needed {
		name, _ := Split(key)
		hashes[name] = append(hashes[name], release.Hashes...)
	}
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) {
		name, _ := Split(key)
		published, isNeeded := hashes[name]
		if !isNeeded {
			return unneeded(name)
		}
		locked := tree.Packages[key]
		if slices.ContainsFunc(locked.Hashes, func(hash string) bool { return !slices.Contains(published, hash) }) {
			return otherHash(name + "@" + locked.Version)
		}
	}
	bin, err := r.pickProgram(ctx, tree.Version, python)
	if err == nil && bin != tree.Bin {
		return otherProgram(tree.Bin)
	}
	return err
}

func (p pypi) checkAge(ctx context.Context, work string, request Request, tree *Tree) error {
	request.Python = tree.Requires
	r, err := p.begin(ctx, work, request)
	if err != nil {
		return err
	}
	options := []string{"--python-version", r.pythons[0], "--no-deps"}
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) { // by name, since a user's uv.toml can exempt one
		name, _ := Split(key)
		options = append(options, "--exclude-newer-package", name+"="+request.Before.UTC().Format(time.RFC3339))
	}
	_, stderr, err := r.compile(ctx, tree.pins(), options...)
	if !failedWith(err, "No solution found") {
		return err
	}
	if match := undatedFile().FindStringSubmatch(stderr); match != nil {
		return undatedError(PythonName(match[1]))
	}
	return ErrTooYoung
}

// checkClaims resolves the program again. Go takes the very versions that a go.mod names, so the two must agree.
func (g goModules) checkClaims(ctx context.Context, work string, request Request, tree *Tree) error {
	published, err := g.resolve(ctx, work, request)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) {
		locked, needed := tree.Packages[key], published.Packages[key]
		name, _ := Split(key)
		isBuilt := name == key && locked.Integrity != ""
		if isBuilt && (locked.Version != needed.Version || locked.Integrity != needed.Integrity) {
			return unneeded(name + "@" + locked.Version)
		}
	}
	return nil
}

// checkAge looks at the module alone: its go.mod names the very versions that it needs, which are older.
func (g goModules) checkAge(ctx context.Context, work string, request Request, tree *Tree) error {
	release, err := g.list(ctx, work, tree.goModule()+"@v"+tree.Version)
	if err != nil {
		return err
	}
	return checkDate(tree.String(), release.Time, request.Before)
}

func checkDate(release string, published, before time.Time) error {
	switch {
	case published.IsZero():
		return undatedError(release)
	case published.After(before):
		return ErrTooYoung
	}
	return nil
}

// checkClaims has nothing to do: an image is all in its digest, which is looked for in its own repository.
func (images) checkClaims(context.Context, string, Request, *Tree) error { return nil }

// checkAge passes an image with no date. Its maker states that, not its registry, and reproducible builds leave it out.
func (i images) checkAge(ctx context.Context, _ string, request Request, tree *Tree) error {
	_, err := i.firstOldEnough(request, []string{request.Version}, func(string) (time.Time, error) {
		return newImageRegistry(tree.Name, i.env).created(ctx, tree.Packages[tree.Name].Integrity)
	})
	return err
}
