package osv

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// The bounds are the versions at which a flaw comes and goes by turns. A record may list them in any order.
func FuzzARangeHoldsWhatLiesBetweenItsEvents(f *testing.F) {
	f.Add([]byte{0, 9, 10, 100}, byte(10), uint64(1), false)
	f.Add([]byte{2, 11, 30}, byte(11), uint64(2), true)
	f.Fuzz(func(t *testing.T, bounds []byte, at byte, order uint64, python bool) {
		version := func(number byte) string { return fmt.Sprintf("1.%d.0", number) }
		var events []event
		var want bool
		for i, bound := range slices.Compact(slices.Sorted(slices.Values(bounds))) {
			comes := i%2 == 0
			if comes {
				events = append(events, event{Introduced: version(bound)})
			} else {
				events = append(events, event{Fixed: version(bound)})
			}
			if bound <= at {
				want = comes
			}
		}
		rand.New(rand.NewPCG(order, 0)).Shuffle(len(events), func(i, j int) {
			events[i], events[j] = events[j], events[i]
		})
		release := Release{Package{NPM, "a"}, version(at)}
		if python {
			release.Package.Ecosystem = PyPI
		}
		ranges := []versionRange{{Type: "ECOSYSTEM", Events: events}}
		advisory := &Advisory{Affected: []affected{{Package: release.Package, Ranges: ranges}}}
		if advisory.Affects(release) != want {
			t.Errorf("%v is affected by %v: want %t", release, events, want)
		}
	})
}
