package watch

import (
	"fmt"
	"strings"
	"time"
)

// pollInterval is how often a set that the system will not watch is looked at.
const pollInterval = 500 * time.Millisecond

// poller stands in for the system's notifications. Its fields are guarded by the watcher's lock.
type poller struct {
	patterns []string
	timer    *time.Timer
	polled   string // the digest at the last poll
	checked  string // the digest at the last call of Missed
}

// setPolling makes the set poll the patterns, or stop polling if there are none. The caller holds the watcher's lock.
func (s *Set) setPolling(patterns []string) {
	switch p := s.poller.Load(); {
	case len(patterns) == 0 && p != nil:
		p.timer.Stop()
		s.poller.Store(nil)
	case len(patterns) == 0:
	case p != nil:
		p.patterns = patterns
	default:
		// With no digest to compare with, the first look reports a change. That covers one since the caller's read.
		p = &poller{patterns: patterns}
		p.timer = time.AfterFunc(pollInterval, func() { s.poll(p) })
		s.poller.Store(p)
	}
}

func (s *Set) poll(p *poller) {
	now := s.digest(p, true)
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.poller.Load() != p || w.closed {
		return
	}
	if now != p.polled {
		p.polled = now
		s.scheduleReport()
	}
	p.timer.Reset(pollInterval)
}

// Polling reports whether the system will not watch all of the set, so that changes are reported late.
func (s *Set) Polling() bool { return s.poller.Load() != nil }

// Missed reports whether a file of a polling set has changed since it was last asked. It leaves globs to the poll,
// so it is quick enough to ask before each request.
func (s *Set) Missed() bool {
	p := s.poller.Load()
	if p == nil {
		return false
	}
	now := s.digest(p, false)
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	changed := now != p.checked
	p.checked = now
	return changed
}

func (s *Set) digest(p *poller, withGlobs bool) string {
	s.watcher.mu.Lock()
	patterns := p.patterns
	s.watcher.mu.Unlock()
	var all strings.Builder
	for _, pattern := range patterns {
		path, glob := Split(pattern)
		if glob == "" {
			now, _ := statusOf(path)
			fmt.Fprint(&all, now.changed) // which shows a save that has been undone, as a notification would
		}
		if withGlobs || glob == "" {
			digest, _ := s.watcher.stamps.Of(pattern) // a glob that is wrong or too wide must not hide the other files
			all.WriteString(digest)
		}
	}
	return all.String()
}
