// Package project turns a folder's files into a plan. It does the reading and fetching that the resolver leaves to
// its caller, in two steps: Read gives the Files, and Files.Resolve gives the Project.
package project

import (
	"context"
	"errors"

	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/config/specfile"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project/trust"
)

// ErrNoConfig says that there is nothing to act on.
var ErrNoConfig = errors.New("there is no aura.jsonc in or above this folder; make one with `aura init`")

// Request says who is asking about which folder.
type Request struct {
	Dir      string
	Env      home.Env
	Dirs     home.Dirs         // if empty, they are found from Env
	Version  string            // aura's, for "requires"; empty skips that check
	Progress func(step string) // told of each step that takes time; may be nil

	SpecFiles *watch.Memo[specfile.Summary] // spares a process that loads again and again; may be nil
}

// Project is a folder's files, resolved. It never changes.
type Project struct {
	Files

	// Plan is nil when a config or a lock cannot be read. Other errors in Diagnostics break only their own servers.
	Plan *resolver.Plan
	// Result says how the plan came about. It is nil when the plan is.
	Result *resolver.Result
}

// Load reads the files that apply in a folder, to serve them. It uses no network, starts no process and writes nothing.
// The error is about aura's own state; what is wrong with the user's files is in Diagnostics and Err.
func Load(ctx context.Context, request Request) (*Project, error) {
	files, err := Read(request)
	if err != nil {
		return &Project{Files: files}, err // its Watch says which files to look at for a repair
	}
	return files.Resolve(ctx, ToServe, Options{}), nil
}

// loadPlan loads a project for a command that can do nothing without a plan.
func loadPlan(ctx context.Context, request Request, purpose Purpose) (*Project, error) {
	files, err := Read(request)
	if err != nil {
		return nil, err
	}
	p := files.Resolve(ctx, purpose, Options{})
	if err := p.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

// Err returns the errors that leave the project without a plan, or nil.
func (p *Project) Err() error {
	if p.Plan != nil {
		return nil
	}
	return p.Diagnostics.Err()
}

// Groups returns each lock, with what its servers resolve to.
func (p *Project) Groups() []*resolver.Group {
	if p.Result == nil {
		return nil
	}
	return p.Result.Groups
}

// Subject finds one of the things in the project that need trust.
func (p *Project) Subject(kind resolver.Kind, name string) (subject resolver.Subject, found bool) {
	if p.Result == nil {
		return resolver.Subject{}, false
	}
	for _, subject := range p.Result.Subjects {
		if subject.Kind == kind && subject.Name == name {
			return subject, true
		}
	}
	return resolver.Subject{}, false
}

// Trusts reports whether a server that exists is trusted, or needs no trust.
func (p *Project) Trusts(name string) bool {
	subject, found := p.Subject(resolver.KindServer, name)
	return !found || subject.Trusted
}

// Risk rates a server that has a manifest, as it will run.
func (p *Project) Risk(name string) marketplace.Risk { return p.Result.Origins[name].Risk() }

// NoteLocks records where the project's locks are, so that the packages which they pin are kept.
func (p *Project) NoteLocks() error {
	var locks []string
	for _, group := range p.Groups() {
		if group.Lock.Data != nil {
			locks = append(locks, group.Lock.Path)
		}
	}
	return trust.NoteLocks(p.Dirs, locks)
}
