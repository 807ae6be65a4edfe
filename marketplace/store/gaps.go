package store

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A Gap is an optional dependency that a tree lacks. npm silently leaves out one that it cannot get, and a mirror may
// hold only the builds for the platforms that have asked it before.
type Gap struct {
	Folder string // of the package that depends on it
	Name   string
	Range  string
}

// Gaps lists the optional dependencies that an npm tree lacks, in order.
func (t *Tree) Gaps() []Gap {
	var gaps []Gap
	for _, folder := range slices.Sorted(maps.Keys(t.reached())) {
		p := t.Packages[folder]
		if p.InBundle {
			continue // npm adds nothing to a bundle
		}
		for _, name := range slices.Sorted(maps.Keys(p.OptionalDependencies)) {
			within := p.OptionalDependencies[name]
			found := t.locate(folder, name)
			if found == "" || rulesOut(within, t.Packages[found].Version) {
				gaps = append(gaps, Gap{Folder: folder, Name: name, Range: within})
			}
		}
	}
	return gaps
}

// rulesOut reports whether a version lies outside a range. A tag or an alias rules out none.
func rulesOut(within, version string) bool {
	allowed, err := semver.NewConstraint(within)
	if err != nil {
		return false
	}
	parsed, err := semver.NewVersion(version)
	return err == nil && !allowed.Check(parsed)
}

const gapRemedy = "run `aura mcp update` with a registry that has them"

// reportGaps tells whoever locks a tree that it may not work on other platforms.
func (s *Store) reportGaps(tree *Tree) {
	if gaps := tree.Gaps(); len(gaps) > 0 {
		const format = "%s may not run on every platform: npm could not get its optional packages %s, " +
			"so the lock lacks them. A mirror may hold only some platforms' builds; %s"
		s.report(fmt.Sprintf(format, tree, listGaps(gaps), gapRemedy))
	}
}

// MissingBuild explains that a tree was locked without this machine's build of some package, or else is empty.
// It is no reason to refuse the tree, since a package may do without its native part.
func (t *Tree) MissingBuild() string {
	gaps := slices.DeleteFunc(t.Gaps(), func(gap Gap) bool { return !t.builtOnlyForOthers(gap.Folder) })
	if len(gaps) == 0 {
		return ""
	}
	const format = "The lock of %s has no build for %s-%s: the registry that it was locked with did not give %s; %s"
	return fmt.Sprintf(format, t, runtime.GOOS, ownCPU(), listGaps(gaps), gapRemedy)
}

// builtOnlyForOthers reports whether the tree holds builds for a package, and none is for this machine.
func (t *Tree) builtOnlyForOthers(folder string) bool {
	hasBuilds := false
	for name, within := range t.Packages[folder].OptionalDependencies {
		build := t.Packages[t.locate(folder, name)]
		if len(build.OS)+len(build.CPU) == 0 || rulesOut(within, build.Version) {
			continue
		}
		if build.fits(ownCPU()) {
			return false
		}
		hasBuilds = true
	}
	return hasBuilds
}

func listGaps(gaps []Gap) string {
	releases := make([]string, len(gaps))
	for i, gap := range gaps {
		releases[i] = gap.Name + "@" + gap.Range
	}
	return listSome(releases)
}

// listSome names the first few of some releases, and counts the rest.
func listSome(releases []string) string {
	const most = 3
	releases = slices.Compact(slices.Sorted(slices.Values(releases)))
	names := strings.Join(releases[:min(len(releases), most)], ", ")
	if len(releases) > most {
		names += fmt.Sprintf(" and %d more", len(releases)-most)
	}
	return names
}
