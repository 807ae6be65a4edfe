package host

import (
	"maps"
	"os"
	"slices"
	"time"

	"aura/config/fsys/watch"
	"aura/runtime/server/launch"
)

// saveGrace is how long a file may be empty or gone before that is taken to be meant.
const saveGrace = 2 * time.Second

// partialSave notices a save or a checkout that is half done: a file that had content is empty or gone.
type partialSave struct {
	complete      *Snapshot // the last that was read with no file missing
	completeFiles fileMarks // its files, as they were then
	// missingSince has each file that has had content: when it was first found without, or zero while it has some.
	missingSince map[string]time.Time
}

// fileMarks are files as they were just before a reload. One with no content is nil.
type fileMarks map[string]os.FileInfo

func (p *partialSave) mark() fileMarks {
	marks := make(fileMarks, len(p.missingSince))
	for path := range p.missingSince {
		marks[path] = statContent(path)
	}
	return marks
}

// unchanged reports whether a file had content when it was marked, and has the same now.
func (m fileMarks) unchanged(path string) bool {
	before := m[path]
	now := statContent(path)
	if before == nil || now == nil {
		return false
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

// patterns are the files to watch besides a snapshot's own, which may leave out one that is gone.
func (p *partialSave) patterns() []string {
	var patterns []string
	for path := range p.missingSince {
		patterns = append(patterns, watch.Literal(path))
	}
	return patterns
}

// delay takes in a new snapshot, and returns how long to put it off. One that would restart a server waits for any
// missing file. Any other waits only if a file in mid-write is all that has changed, so that a deleted file, or
// a new deny in another, holds at once. The supervisor keeps a removed server's process for a while by itself.
func (p *partialSave) delay(marks fileMarks, s *Snapshot) time.Duration {
	wait := p.noteMissing(marks)
	files := p.filesOf(s)
	if wait == 0 {
		p.complete = s
		p.missingSince = files
		p.completeFiles = p.mark()
		return 0
	}
	maps.Copy(files, p.missingSince)
	p.missingSince = files
	policyGone := p.complete.Plan.Policy != nil && s.Plan.Policy == nil // which would loosen, if only for a moment
	if policyGone || restartsServer(p.complete, s) || p.onlyMidWrite() {
		return wait
	}
	s.beforeSave = p.complete.Project
	return 0
}

// onlyMidWrite reports whether each file that differs from the complete snapshot's is being written: it is there,
// but was empty or changed while it was read.
func (p *partialSave) onlyMidWrite() bool {
	for path, since := range p.missingSince {
		_, err := os.Stat(path)
		midWrite := !since.IsZero() && err == nil
		if !midWrite && !p.completeFiles.unchanged(path) {
			return false
		}
	}
	return true
}

// noteMissing brings missingSince up to date, and returns the longest grace that any missing file has left.
func (p *partialSave) noteMissing(marks fileMarks) (wait time.Duration) {
	for path, since := range p.missingSince {
		left := saveGrace - time.Since(since)
		switch {
		case marks.unchanged(path):
			p.missingSince[path] = time.Time{}
		case since.IsZero():
			p.missingSince[path] = time.Now()
			wait = saveGrace
		case left > 0:
			wait = max(wait, left)
		default: // it has gone for good
			delete(p.missingSince, path)
		}
	}
	return wait
}

// filesOf returns the snapshot's files that have had content, as entries for missingSince.
func (p *partialSave) filesOf(s *Snapshot) map[string]time.Time {
	files := map[string]time.Time{}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(s.watch))) {
		path, glob := watch.Split(pattern)
		if glob != "" {
			continue
		}
		// A known file is not looked at again: it may have been emptied this instant.
		_, known := p.missingSince[path]
		if known || statContent(path) != nil {
			files[path] = time.Time{}
		}
	}
	return files
}

func restartsServer(before, after *Snapshot) bool {
	return slices.ContainsFunc(after.Specs(), func(spec *launch.Spec) bool {
		old, _ := before.Spec(spec.Server)
		return old != nil && old.Key != spec.Key
	})
}

// statContent returns nil for a file that is empty or gone, and for a folder.
func statContent(path string) os.FileInfo {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 || info.IsDir() {
		return nil
	}
	return info
}
