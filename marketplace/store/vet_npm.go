package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"aura/config"
)

// npmRelease is what a registry says of one version.
type npmRelease struct {
	Dependencies         map[string]string `json:"dependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	PeerDependencies     map[string]string `json:"peerDependencies"`
	Bin                  jsontext.Value    `json:"bin"` // a path, or paths by name
	Dist                 struct {
		Integrity string `json:"integrity"`
	} `json:"dist"`

	published time.Time // zero if it gives no date
}

// hasProgram reports whether a path is one of the release's programs.
func (r npmRelease) hasProgram(script string) bool {
	var only string
	var byName map[string]string
	_ = json.Unmarshal(r.Bin, &only) // it is one or the other
	_ = json.Unmarshal(r.Bin, &byName)
	scripts := slices.AppendSeq([]string{only}, maps.Values(byName))
	return slices.ContainsFunc(scripts, func(listed string) bool { return path.Clean(listed) == script })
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
	var mutex sync.Mutex
	releases := map[string]npmRelease{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(packagesAtOnce)
	for folder, p := range tree.Packages {
		if p.InBundle {
			continue
		}
		group.Go(func() error {
			release, err := s.vetRelease(groupCtx, tree.packageAt(folder), p, policy)
			mutex.Lock()
			defer mutex.Unlock()
			releases[folder] = release
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	if !releases[modules+tree.Name].hasProgram(tree.Bin) {
		return otherProgram(tree.Bin)
	}
	needed := tree.neededBy(releases)
	reached := tree.reached()
	for _, folder := range slices.Sorted(maps.Keys(releases)) {
		mayBeInstalled := reached[folder] || tree.Scripts // npm itself installs a tree that has scripts
		if mayBeInstalled && !needed[folder] {
			return unneeded(tree.packageAt(folder))
		}
	}
	return nil
}

// packageAt returns the name that the registry has for the package in a folder.
func (t *Tree) packageAt(folder string) string {
	return cmp.Or(t.Packages[folder].Name, nameOf(folder))
}

// neededBy returns the folders that the tree's package leads to, if each depends on what its release says.
// A folder counts only if it holds the very package that is asked for.
func (t *Tree) neededBy(releases map[string]npmRelease) map[string]bool {
	needed := map[string]bool{}
	var visit func(folder string)
	visit = func(folder string) {
		if needed[folder] {
			return
		}
		needed[folder] = true
		r := releases[folder]
		for _, needs := range []map[string]string{r.Dependencies, r.OptionalDependencies, r.PeerDependencies} {
			for name, spec := range needs {
				wanted := name
				if alias, isAlias := strings.CutPrefix(spec, "npm:"); isAlias {
					wanted, _ = Split(alias)
				}
				if found := t.locate(folder, name); found != "" && t.packageAt(found) == wanted {
					visit(found)
				}
			}
		}
	}
	visit(modules + t.Name)
	return needed
}

func (s *Store) vetRelease(ctx context.Context, name string, p Package, policy *config.Policy) (npmRelease, error) {
	release, err := s.lookUpRelease(ctx, name, p.Version)
	if err != nil {
		return release, err
	}
	label := name + "@" + p.Version
	if release.Dist.Integrity != "" && release.Dist.Integrity != p.Integrity {
		return release, otherHash(label)
	}
	if policy.MinimumAge == 0 {
		return release, nil
	}
	return release, checkDate(label, release.published, time.Now().Add(-policy.MinimumAge))
}
