package project

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/marketplace"
	"aura/resolver"
)

// Purpose is what files are resolved for. It decides which marketplaces are read, and when they are fetched.
type Purpose int

// The purposes.
const (
	ToServe          Purpose = iota // trusted marketplaces, from the cache, where a server has no pin
	ToReview                        // untrusted local ones too; a trusted one is fetched if it never was
	ToValidate                      // every marketplace that can be read offline, needed or not
	ToValidateLocked                // none: the locks alone decide, and must be whole
	ToPin                           // as ToServe, but a cached copy that is old is fetched again
	ToRelock                        // as ToValidate, but a cached copy that is old is fetched again
	ToUpdate                        // as ToServe, but always fetched
)

func (p Purpose) freshness() marketplace.Freshness {
	switch p {
	case ToReview:
		return marketplace.IfMissing
	case ToPin, ToRelock:
		return marketplace.Recent
	case ToUpdate:
		return marketplace.Refresh
	default:
		return marketplace.Offline
	}
}

// checksAll reports whether to look for faults even in the marketplaces and pins that no server needs now.
func (p Purpose) checksAll() bool { return p == ToValidate || p == ToValidateLocked || p == ToRelock }

// readsUntrusted reports whether a marketplace that is not trusted is read, where that takes no network.
func (p Purpose) readsUntrusted() bool { return p == ToReview || p.checksAll() }

// Options are what a command adds to the files. All may be left out.
type Options struct {
	Locks   map[string][]byte                         // by path, in place of those files
	Renew   func(g *resolver.Group, name string) bool // picks the pins to make again
	Node    func(*marketplace.Manifest) string        // as in resolver.Machine
	Sources SourceCache                               // shared by the resolutions of one command

	TooYoung func(*marketplace.Manifest) bool // as in resolver.Input
	// Bystander picks the marketplaces that an update has no pin from. One of those that falls silent is given up.
	Bystander func(name string) bool
}

// Resolve makes the plan. Files with errors give a project that has none.
func (f Files) Resolve(ctx context.Context, purpose Purpose, options Options) *Project {
	if !f.Diagnostics.HasErrors() {
		return f.resolveDespiteErrors(ctx, purpose, options)
	}
	if policy := f.Config.Policy; policy != nil { // with a plan, the resolver reports these
		f.Diagnostics = slices.Concat(policy.Diagnostics, f.Diagnostics)
	}
	return &Project{Files: f}
}

func (f Files) resolveDespiteErrors(ctx context.Context, purpose Purpose, options Options) *Project {
	r := f.newReader(purpose, options)
	result := resolver.Resolve(r.input(ctx))

	p := &Project{Files: r.Files}
	if !r.lockUnreadable {
		p.Result = result
		p.Plan = result.Plan
		p.Diagnostics = append(p.Diagnostics, result.Diagnostics...)
	}
	p.Diagnostics = p.Diagnostics.Sorted()
	p.Watch = slices.Compact(slices.Sorted(slices.Values(p.Watch)))
	return p
}

// A reader gets the resolver what it asks for: locks, marketplaces, and the files that definitions name.
// It adds to its own copy of Watch and Diagnostics as it goes.
type reader struct {
	Files

	purpose        Purpose
	freshness      marketplace.Freshness
	options        Options
	lockUnreadable bool
}

func (f Files) newReader(purpose Purpose, options Options) *reader {
	f.Watch = slices.Clone(f.Watch)
	f.Diagnostics = slices.Clone(f.Diagnostics)
	return &reader{Files: f, purpose: purpose, freshness: purpose.freshness(), options: options}
}

func (r *reader) input(ctx context.Context) resolver.Input {
	return resolver.Input{
		Config:   r.Config,
		Grants:   r.Grants,
		Machine:  resolver.Machine{Aura: r.Version, OS: runtime.GOOS, Node: r.options.Node},
		Lock:     r.lock,
		Files:    r.content,
		Follow:   config.Canonical,
		Locked:   r.purpose == ToValidateLocked,
		Thorough: r.purpose.checksAll(),
		Renew:    r.options.Renew,
		TooYoung: r.options.TooYoung,
		Open: func(name string, address config.Setting, trusted bool) (*marketplace.Source, error) {
			return r.openMarketplace(ctx, name, address, trusted)
		},
	}
}

// lock returns an empty lock in place of one that cannot be read, so that the other locks are still checked.
func (r *reader) lock(path string) *resolver.Lock {
	r.Watch = append(r.Watch, path)
	lock, faults := r.options.readLock(path)
	dropLinkedQuotes(r.Config, faults)
	r.Diagnostics = append(r.Diagnostics, faults...)
	if lock == nil {
		r.lockUnreadable = true
		return &resolver.Lock{Path: path}
	}
	return lock
}

func (o Options) readLock(path string) (*resolver.Lock, diag.List) {
	if data, replaced := o.Locks[path]; replaced {
		return resolver.ParseLock(path, data)
	}
	return ReadLock(path)
}

// ReadLock reads a lock file. One that does not exist has no pins; one that cannot be read is nil.
func ReadLock(path string) (*resolver.Lock, diag.List) {
	data, err := textfile.Read(path, resolver.MaxLockSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		const limit = resolver.MaxLockSize >> 20
		fault := diag.Errorf(diag.Start(path), "limit", "the lock is larger than the limit of %d MiB", limit)
		return nil, diag.List{fault.WithHint("delete it, then run `aura lock`")}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		fault := diag.Errorf(diag.Start(path), "unreadable", "cannot read the lock: %v", atomicfile.Cause(err))
		return nil, diag.List{fault.WithHint("check its path and its permissions")}
	}
	return resolver.ParseLock(path, data)
}
