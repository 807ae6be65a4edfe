package project

import (
	"context"
	"maps"
	"slices"

	"aura/marketplace"
	"aura/marketplace/store"
)

// LoweredByAge returns a release of an old tree that a new tree replaces by a lower one only because of "minimumAge",
// or "". It resolves again, with no such limit, if any is lowered.
func (p *Project) LoweredByAge(ctx context.Context, request store.Request, old, aged *store.Tree) string {
	if p.cutoff(false).IsZero() || old == nil || aged == nil {
		return ""
	}
	before, after := highestVersions(old), highestVersions(aged)
	lowered := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool {
		return before[name] == "" || marketplace.Compare(after[name], before[name]) >= 0
	})
	if len(lowered) == 0 {
		return ""
	}
	packages := store.Open(p.Dirs, p.Env)
	if packages.Vet(ctx, request, old, p.Config.Policy) != nil {
		return "" // a tree that the machine's policy refuses must be free to move down
	}
	request.Accepted = false // no code of a young release may run
	newest, err := packages.Resolve(ctx, request)
	wouldStay := func(name string) bool {
		if err != nil { // then only a newer release of the server itself explains a lower one that is still offered
			isNewer := marketplace.Compare(aged.Version, old.Version) > 0
			return !isNewer && p.StillOffers(ctx, store.Request{Source: request.Source, Name: name}, before[name])
		}
		unlimited := highestVersions(newest)[name]
		return unlimited != "" && marketplace.Compare(unlimited, before[name]) >= 0
	}
	for _, name := range lowered {
		if wouldStay(name) {
			return name + "@" + before[name]
		}
	}
	return ""
}

// highestVersions returns the highest version of each package in a tree, by name.
func highestVersions(tree *store.Tree) map[string]string {
	highest := map[string]string{}
	for _, c := range tree.Components() {
		if highest[c.Name] == "" || marketplace.Compare(c.Version, highest[c.Name]) > 0 {
			highest[c.Name] = c.Version
		}
	}
	return highest
}
