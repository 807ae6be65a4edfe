package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"aura/config/fsys/atomicfile"
	"aura/config/fsys/watch"
	"aura/runtime/project"
)

const (
	// WarmFlag follows the note's path. It makes EnterCommand print nothing, renew the note and warm the servers.
	WarmFlag = "--warm"

	// keptNotes is how many notes there may be before all are cleared away.
	keptNotes = 512
	// clockLag is how far the time that the kernel gives a file can be behind the clock.
	clockLag = 20 * time.Millisecond
)

// Note leaves a script at path that prints the entry's line again for as long as the project's files stay as they
// were when they began to be read. Starting sh takes a tenth of the time that starting aura does.
// A note decides only what is printed: what may run is always decided afresh, in the background.
func (e Entry) Note(path string, p *project.Project, read time.Time) error {
	files, complete := e.dependencies(p)
	if !complete || e.Line == "" {
		_ = os.Remove(path) // there may be none
		return nil
	}
	prune(filepath.Dir(path))
	return writeDated(path, e.script(p.Config.Dir, files), read.Add(-clockLag))
}

// dependencies returns the files that the entry's line depends on, and whether it depends on nothing else.
func (e Entry) dependencies(p *project.Project) (files []string, complete bool) {
	if e.awaitsApproval {
		return nil, false
	}
	if p.Config.Repo == nil || !e.dependsOnCommit {
		return p.Watch, true
	}
	gitDir := filepath.Join(p.Config.Repo.Root, ".git")
	info, err := os.Stat(gitDir)
	if err != nil || !info.IsDir() { // a worktree or a submodule keeps its HEAD elsewhere
		return nil, false
	}
	reflog := filepath.Join(gitDir, "logs", "HEAD") // which grows whenever HEAD moves
	return slices.Concat(p.Watch, []string{reflog, filepath.Join(gitDir, "HEAD")}), true
}

// script returns a note's text. In it, $0 is the note and $1 is aura. If the shell is in another folder,
// or one of the files has come, gone or changed since the note's own time, it hands over to aura.
func (e Entry) script(dir string, files []string) []byte {
	script := fmt.Appendf(nil, "[ . -ef %s ]", quote(dir))
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			script = fmt.Appendf(script, " &&\n[ ! -e %s ]", quote(file))
		} else {
			script = fmt.Appendf(script, " &&\n[ -e %s ] && [ \"$0\" -nt %[1]s ]", quote(file))
		}
	}
	return fmt.Appendf(script, ` || exec "$1" %s "$0"
printf 'aura: %%s\n' %s >&2
"$1" %[1]s "$0" %[3]s </dev/null >/dev/null 2>&1 &
`, EnterCommand, quote(e.Line), WarmFlag)
}

// writeDated puts a note in place with its modification time already set.
// With the time of writing, even for a moment, it would vouch for changes that were made after the files were read.
func writeDated(path string, script []byte, modified time.Time) error {
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".draft-%d", os.Getpid()))
	defer func() { _ = os.Remove(draft) }()
	if err := atomicfile.WriteCache(draft, script); err != nil {
		return err
	}
	if err := os.Chtimes(draft, modified, modified); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// prune clears a folder of notes once it holds too many.
func prune(folder string) {
	notes, _ := filepath.Glob(filepath.Join(watch.Literal(folder), "%*"))
	if len(notes) <= keptNotes {
		return
	}
	for _, note := range notes {
		_ = os.Remove(note)
	}
}
