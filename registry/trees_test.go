//go:build servers

package registry_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"aura/config/home"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/testdata/npmregistry"
)

// TestTreesEqualThoseOfNpmCI installs each release of each npm entry twice, by npm and by aura.
// Each package is downloaded once in all, into npm's cache, and each tree is removed once it has been compared.
func TestTreesEqualThoseOfNpmCI(t *testing.T) {
	env := home.ParseEnv(os.Environ())
	env["npm_config_cache"] = t.TempDir()
	env["npm_config_prefer_offline"] = "true"
	seen := map[store.Request]bool{}
	for _, entry := range entries(t) {
		for _, release := range entry.Releases {
			picked := os.Getenv("ENTRY") == "" || os.Getenv("ENTRY") == entry.Name
			fromNPM := release.Package != nil && release.Package.Source == ""
			if !fromNPM || !picked {
				continue
			}
			request := *release.Package
			request.Scripts = false // what they make differs from run to run
			t.Run(release.Name+"-"+release.Version, func(t *testing.T) {
				if seen[request] {
					t.Skip("another entry has the same package")
				}
				seen[request] = true
				t.Parallel()
				compareTrees(t, env, request)
			})
		}
	}
}

func compareTrees(t *testing.T, env home.Env, request store.Request) {
	t.Helper()
	packages := store.Open(home.Dirs{Cache: t.TempDir(), State: t.TempDir()}, env)
	tree, err := packages.Resolve(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	fromNpm := npmregistry.CI(t, env.Pairs(), tree.Name, tree.Version, withoutUnserved(t, packages, tree))
	installed, err := packages.Ensure(t.Context(), tree)
	if err != nil {
		t.Fatal(err)
	}
	npmregistry.Compare(t, fromNpm, installed.Dir)
}

// withoutUnserved returns a tree's packages with no mention of the optional ones that the registry does not have.
// `npm ci` refuses a lock that names them, even one of its own. A gap with any other cause fails the test.
func withoutUnserved(t *testing.T, packages *store.Store, tree *store.Tree) map[string]store.Package {
	t.Helper()
	locked := maps.Clone(tree.Packages)
	for _, gap := range tree.Gaps() {
		published, err := packages.View(t.Context(), gap.Name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			t.Fatal(err)
		}
		fits := func(version string) bool { return marketplace.Allows(gap.Range, version) }
		if slices.ContainsFunc(published.Versions, fits) {
			t.Fatalf("the lock lacks %s@%s, which the registry has", gap.Name, gap.Range)
		}
		t.Logf("the registry does not serve %s@%s", gap.Name, gap.Range)
		p := locked[gap.Folder]
		p.OptionalDependencies = maps.Clone(p.OptionalDependencies)
		delete(p.OptionalDependencies, gap.Name)
		locked[gap.Folder] = p
	}
	return locked
}
