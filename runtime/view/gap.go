package view

import (
	"os"
	"slices"
	"time"

	"aura/runtime/launch"
	"aura/runtime/watch"
)

// gapGrace is how long a file may be empty or gone before a server is restarted without it.
const gapGrace = 2 * time.Second

// gap notices a save or a checkout that is half done.
type gap struct {
	filled []string  // the files that had content when the view's snapshot was made
	since  time.Time // when one was first found without; zero if none is
}

// note records which of a new snapshot's files have content.
func (g *gap) note(s *Snapshot) {
	*g = gap{}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(s.watch))) {
		if path, glob := watch.Split(pattern); glob == "" && !hollow(path) {
			g.filled = append(g.filled, path)
		}
	}
}

func (g *gap) open() bool { return slices.ContainsFunc(g.filled, hollow) }

// bridges reports whether a reload is to be put off, and calls again once that can go on no longer.
// Only one that would restart a server is: the supervisor keeps a removed one's process by itself.
func (g *gap) bridges(before, after *Snapshot, again func()) bool {
	if !slices.ContainsFunc(after.Specs(), func(spec *launch.Spec) bool {
		old, _ := before.Spec(spec.Server)
		return old != nil && old.Key != spec.Key
	}) {
		return false
	}
	if g.since.IsZero() {
		g.since = time.Now()
		time.AfterFunc(gapGrace, again)
	}
	return time.Since(g.since) < gapGrace
}

func hollow(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}
