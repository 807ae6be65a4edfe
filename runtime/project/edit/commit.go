package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/reserve"
	"aura/config/fsys/textfile"
	"aura/resolver"
	"aura/runtime/project"
)

// ErrChanged says that the files are no longer those that the user was shown.
var ErrChanged error = &diag.Obstacle{
	Cause:  diag.Stale,
	Fact:   "the project has changed since it was shown",
	Advice: "run the command again",
}

// Commit saves the change while holding the files' locks, and returns the project as it then is.
// It loses no edit that another command has made since Propose.
func (p *Proposal) Commit(ctx context.Context) (*project.Project, error) {
	return p.commit(ctx, func() error { return nil })
}

// commit is Commit with a first write, which is made only once nothing can call the change off.
func (p *Proposal) commit(ctx context.Context, first func() error) (*project.Project, error) {
	// One file lock covers all of a user's aura.lock files, which have no order among themselves.
	unlock, err := p.lockFile(filepath.Join(p.before.Dirs.State, "edit"), 0o600)
	if err == nil {
		defer unlock()
	} else if !p.change.Tightens {
		return nil, err
	}
	if p.Path != "" {
		unlock, err := p.lockFile(p.Path, p.mode())
		if err != nil {
			return nil, err
		}
		defer unlock()
	}

	final, err := p.upToDate(ctx)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// From here on the change is made whole, even for a caller who has left.
	ctx = context.WithoutCancel(ctx)
	if err := first(); err != nil {
		return nil, err
	}
	if err := final.save(); err != nil {
		return nil, err
	}

	files, err := project.Read(p.before.Request)
	if err != nil {
		return nil, err
	}
	saved := files.Resolve(ctx, project.ToServe, project.Options{Sources: p.cache.sources})
	if len(final.grants) > 0 || len(final.locks) > 0 {
		_ = saved.NoteLocks() // the change is made; the next use notes them again
	}
	return saved, nil
}

// upToDate returns the proposal, worked out again if the project has changed since. One that was shown is always
// worked out again, since its steps also describe env files and specs.
func (p *Proposal) upToDate(ctx context.Context) (*Proposal, error) {
	if !p.change.Shown && p.filesUnchanged() {
		return p, nil
	}
	again, err := propose(ctx, p.before.Request, p.change, p.cache)
	if err != nil {
		return nil, err
	}
	addsUnseen := p.change.Shown && slices.ContainsFunc(again.Steps, p.unseen)
	if again.Path != p.Path || addsUnseen {
		return nil, ErrChanged
	}
	return again, nil
}

// filesUnchanged reports whether the configs, grants and locks are still those that the proposal was made from.
func (p *Proposal) filesUnchanged() bool {
	if p.before.Plan == nil || p.drafted.Plan == nil {
		return false // what could not be read cannot be compared
	}
	current, err := project.Read(p.before.Request)
	if err != nil || !current.Same(p.before.Files) {
		return false
	}
	if p.Path != "" {
		edited, err := project.Read(p.before.Request, config.Draft{Path: p.Path, Data: p.new})
		if err != nil || !edited.Same(p.drafted.Files) || !fileHolds(p.Path, p.old, config.MaxSize) {
			return false
		}
	}
	for _, group := range slices.Concat(p.before.Groups(), p.drafted.Groups()) {
		if !fileHolds(group.Lock.Path, group.Lock.Data, resolver.MaxLockSize) {
			return false
		}
	}
	return true
}

// fileHolds reports whether a file has the given bytes, where nil is no file.
func fileHolds(path string, want []byte, limit int64) bool {
	data, err := textfile.Read(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return want == nil
	}
	return err == nil && bytes.Equal(data, want)
}

// save stores the grants first. Trust is by content, so it does nothing until the files hold that content.
func (p *Proposal) save() error {
	grantErr := p.withRoom(func() error { return p.After.Grant(p.grants) })
	if grantErr != nil && !p.change.Tightens {
		return grantErr
	}
	if err := p.withRoom(p.writeFiles); err != nil {
		return err
	}
	if grantErr != nil {
		return fmt.Errorf("%s is saved and holds, but is not recorded as accepted: %w", p.Path, grantErr)
	}
	return nil
}

// withRoom runs a write. One that tightens may use the space that is set aside for a full disk.
func (p *Proposal) withRoom(write func() error) error {
	if p.change.Tightens {
		return reserve.Spend(p.before.Dirs.State, write)
	}
	return write()
}

func (p *Proposal) lockFile(path string, mode fs.FileMode) (unlock func(), err error) {
	err = p.withRoom(func() error {
		unlock, err = atomicfile.Lock(path, mode)
		return err
	})
	return unlock, err
}

// unseen reports whether a step would trust something that this proposal did not show.
func (p *Proposal) unseen(step Step) bool {
	return !slices.ContainsFunc(p.Steps, func(shown Step) bool {
		return shown.Server == step.Server && shown.content == step.content
	})
}

// mode is for a new config file. Those that are not committed may come to hold a secret.
func (p *Proposal) mode() fs.FileMode {
	if p.change.Scope == config.Global || p.change.Scope == config.Personal {
		return 0o600
	}
	return 0o644
}

// A fileWrite replaces one file. Nil bytes are no file.
type fileWrite struct {
	path     string
	old, new []byte
	mode     fs.FileMode
}

// writes lists the files in an order that is safe to stop at any point: locks that gain a pin, the config, and only
// then locks that lose one.
func (p *Proposal) writes() []fileWrite {
	var first, last []fileWrite
	for _, lock := range p.locks {
		if lock.gainsPin {
			first = append(first, lock.fileWrite)
		} else {
			last = append(last, lock.fileWrite)
		}
	}
	created := p.old == nil && p.new != nil
	if created || !bytes.Equal(p.old, p.new) {
		first = append(first, fileWrite{path: p.Path, old: p.old, new: p.new, mode: p.mode()})
	}
	return append(first, last...)
}

// writeFiles makes the writes, and takes them all back if one fails.
func (p *Proposal) writeFiles() error {
	writes := p.writes()
	for i, w := range writes {
		isPersonal := strings.HasPrefix(filepath.Base(w.path), "aura.local.")
		if isPersonal && w.old == nil {
			personalConfig := filepath.Join(filepath.Dir(w.path), config.PersonalName)
			_ = config.KeepOutOfGit(personalConfig) // a git folder may be read-only
		}
		if err := put(w.path, w.new, w.mode); err != nil {
			for _, done := range slices.Backward(writes[:i]) {
				_ = put(done.path, done.old, done.mode) // where this fails too, each file is still whole
			}
			return err
		}
	}
	return nil
}

// put writes a file, or removes it if data is nil.
func put(path string, data []byte, mode fs.FileMode) error {
	if data != nil {
		return atomicfile.Write(path, data, mode)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove %s: %w", path, atomicfile.Cause(err))
	}
	return nil
}
