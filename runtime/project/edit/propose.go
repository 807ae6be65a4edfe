package edit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"sync"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/config/home"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/project"
)

// Proposal is a change that has been worked out and not yet saved.
type Proposal struct {
	Path  string           // the config file; empty when only locks change
	Steps []Step           // by name
	After *project.Project // with the new config and the new locks, but the old trust
	// Unpinned says why each server that a relock had to leave as it was could not be pinned.
	Unpinned []error

	change  Change
	cache   *cache
	before  *project.Project // as it is on disk
	drafted *project.Project // with the new config and the old locks

	old, new []byte               // the config file's bytes; nil is no file
	merged   map[string]fileWrite // by path: the locks that hold a merge conflict
	locks    []lockWrite
	grants   []resolver.Subject
	pinLater []string // the servers whose locking runs their code, and so must wait until they are accepted
}

// A cache keeps what took time or had effects, so that a change that is worked out again repeats none of it.
type cache struct {
	trees   map[store.Request]*store.Tree
	faults  map[store.Request]error // why each of the others has no tree
	young   map[store.Request]bool  // entries' packages that are younger than the minimum age
	skipped []Young                 // the releases of those
	sources project.SourceCache
	node    func(*marketplace.Manifest) string
	applied *appliedEdit
}

// An appliedEdit is what Change.Apply was last given, and what it returned.
type appliedEdit struct{ old, new []byte }

func newCache(ctx context.Context, request project.Request) *cache {
	return &cache{
		trees:   map[store.Request]*store.Tree{},
		faults:  map[store.Request]error{},
		young:   map[store.Request]bool{},
		sources: project.SourceCache{},
		node:    nodeFor(ctx, request.Env),
	}
}

// Propose works a change out, asking marketplaces and npm where it must. It writes none of the user's files.
func Propose(ctx context.Context, request project.Request, change Change) (*Proposal, error) {
	return propose(ctx, request, change, newCache(ctx, request))
}

func propose(ctx context.Context, request project.Request, change Change, c *cache) (*Proposal, error) {
	p := &Proposal{change: change, cache: c}
	current, err := change.read(request)
	if err != nil {
		return nil, err
	}
	edited, err := p.editConfig(current)
	if err != nil {
		return nil, err
	}

	purpose := change.purpose(edited.Config)
	options := project.Options{Sources: c.sources, Node: c.node, Locks: map[string][]byte{}}
	options.Bystander = change.bystander
	options.TooYoung = func(m *marketplace.Manifest) bool { return m.Package != nil && c.young[*m.Package] }
	if change.relock {
		p.merged = mergeLocks(ctx, current.Config)
	}
	for path, write := range p.merged {
		options.Locks[path] = write.new
	}
	p.before = current.Resolve(ctx, purpose, options)
	p.drafted = p.before
	if change.Apply != nil || change.Renew != nil {
		renewing := options
		renewing.Renew = change.Renew
		p.drafted = edited.Resolve(ctx, purpose, renewing)
	}
	p.After = p.drafted
	if p.drafted.Plan == nil {
		return p.withoutPlan()
	}

	if err := p.refusals().Err(); err != nil {
		return nil, err
	}
	err = p.editLocks(ctx)
	if p.skipYoungReleases(request) {
		return propose(ctx, request, change, c)
	}
	if err != nil {
		return nil, err
	}
	if len(p.locks) > 0 || change.Renew != nil {
		options.Locks = p.newLocks()
		p.After = edited.Resolve(ctx, purpose, options)
	}
	if wanted := p.newInputs(); len(wanted) > 0 {
		return nil, &InputsError{Wanted: wanted}
	}
	if err := p.After.Err(); err != nil {
		return nil, err
	}
	p.Steps = p.steps()
	p.grants = p.subjectsToTrust()
	return p, nil
}

// editConfig applies the change to the config file's bytes, and returns the files as they would then be.
func (p *Proposal) editConfig(current project.Files) (project.Files, error) {
	if p.change.Apply == nil {
		return current, nil
	}
	p.Path = p.target(current)
	old, err := textfile.Read(p.Path, config.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if diagnosed := current.Diagnostics.Err(); diagnosed != nil {
			return project.Files{}, diagnosed
		}
		return project.Files{}, fmt.Errorf("cannot read %s: %w", p.Path, atomicfile.Cause(err))
	}
	if last := p.cache.applied; last == nil || !bytes.Equal(old, last.old) {
		edited, err := p.change.Apply(old)
		if err != nil {
			return project.Files{}, err
		}
		p.cache.applied = &appliedEdit{old: old, new: edited}
	}
	p.old = old
	p.new = p.cache.applied.new
	return p.change.read(current.Request, config.Draft{Path: p.Path, Data: p.new})
}

// target returns the config file to edit.
func (p *Proposal) target(current project.Files) string {
	if p.change.Path != "" {
		return p.change.Path
	}
	return current.Config.Target(cmp.Or(p.change.Scope, config.Project), current.Dirs)
}

// withoutPlan refuses a change that leaves the project with no plan, unless it mends an error or only tightens.
func (p *Proposal) withoutPlan() (*Proposal, error) {
	errorsBefore := errorCount(p.before)
	errorsAfter := errorCount(p.drafted)
	editsOnlyConfig := p.change.Apply != nil && p.change.Pin == nil && !p.change.Shown
	switch {
	case editsOnlyConfig && errorsAfter < errorsBefore:
		return p, nil
	case p.change.Tightens && errorsAfter <= errorsBefore:
		p.grants = p.tightenedPermissions()
		return p, nil
	}
	return nil, p.drafted.Err()
}

// errorCount counts the errors that leave a project without a plan.
func errorCount(p *project.Project) int {
	if p.Plan != nil {
		return 0
	}
	return p.Diagnostics.Count(diag.Error)
}

// nodeFor tells which Node.js a release would run on: the caller's, or for a locked npm package another that fits.
func nodeFor(ctx context.Context, env home.Env) func(*marketplace.Manifest) string {
	onPath := nodeVersion(ctx, env)
	others := map[string]string{} // versions, by range
	return func(m *marketplace.Manifest) string {
		within := m.Requires.Node
		onNPM := m.Package != nil && m.Package.Source == ""
		if !onNPM || marketplace.Allows(within, onPath()) {
			return onPath()
		}
		if _, known := others[within]; !known {
			others[within] = store.InstalledNode(ctx, within, env)
		}
		return cmp.Or(others[within], onPath())
	}
}

// nodeVersion asks the caller's node, once. Without one the version is empty, which meets every requirement.
func nodeVersion(ctx context.Context, env home.Env) func() string {
	return sync.OnceValue(func() string {
		cmd := exec.CommandContext(ctx, "/usr/bin/env", "node", "--version")
		cmd.Dir = "/"
		cmd.Env = env.Pairs()
		out, _ := cmd.Output()
		return strings.TrimPrefix(strings.TrimSpace(string(out)), "v")
	})
}
