package project

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/project/trust"
)

// Files are the configs that apply in a folder, and what the user has accepted of them.
type Files struct {
	Request // with Dirs filled in

	Config      *config.Config
	Grants      resolver.Grants
	Diagnostics diag.List
	Watch       []string // every file that was looked at, whether or not it exists

	store        trust.Store
	withoutTrust bool // neither grants nor secrets are read
}

// Read reads a folder's configs and grants. Drafts stand in for the files that they name.
func Read(request Request, drafts ...config.Draft) (Files, error) {
	files, err := ReadWithoutTrust(request, drafts...)
	if err != nil {
		return files, err
	}
	return files.withTrust()
}

// ReadWithoutTrust is Read for a user who has accepted nothing and has no secrets. It works when either store is damaged.
func ReadWithoutTrust(request Request, drafts ...config.Draft) (Files, error) {
	if request.Dirs == (home.Dirs{}) {
		dirs, err := home.Find(request.Env)
		if err != nil {
			return Files{}, err
		}
		request.Dirs = dirs
	}
	return filesOf(request, config.Load(request.Dir, request.Dirs, drafts...))
}

// filesOf is ReadWithoutTrust for a config that is already loaded.
func filesOf(request Request, c *config.Config) (Files, error) {
	dropLinkedQuotes(c, c.Diagnostics)
	files := Files{
		Request:      request,
		Config:       c,
		Diagnostics:  slices.Concat(c.Diagnostics, resolver.Requirements(c, request.Version)),
		Watch:        slices.Concat(c.Looked, c.Identity.Watch()),
		withoutTrust: true,
	}
	if c.Identity.Err != nil {
		return files, c.Identity.Err
	}
	files.store = trust.Open(request.Dirs, resolver.Repository(c))
	return files, nil
}

func (f Files) withTrust() (Files, error) {
	f.withoutTrust = false
	if resolver.Repository(f.Config) == "" {
		return f, nil
	}
	f.Watch = append(f.Watch, f.store.Path(), f.store.CommitsPath())
	grants, err := f.store.Grants()
	f.Grants = grants
	return f, err
}

// Same reports whether two reads found the same repository, configs and grants.
func (f Files) Same(other Files) bool {
	return f.Config.Identity.Key == other.Config.Identity.Key &&
		slices.EqualFunc(f.Config.Layers, other.Config.Layers, (*config.Layer).Same) &&
		f.Config.Policy.Same(other.Config.Policy) &&
		f.Diagnostics.HasErrors() == other.Diagnostics.HasErrors() &&
		reflect.DeepEqual(f.Grants, other.Grants)
}

// Grant stores subjects as accepted.
func (f Files) Grant(subjects []resolver.Subject) error {
	if resolver.Repository(f.Config) != "" {
		if err := f.Config.Identity.Claim(); err != nil {
			return err
		}
	}
	return f.store.Accept(subjects)
}

// Contains reports whether a path with no symlinks is in the repository, or outside git in the project.
func (f Files) Contains(path string) bool {
	_, inside := fromTop(f.Config, path)
	return inside
}

// fromTop names a file from the repository's root, or outside git from the project. One beyond that keeps its own path.
func fromTop(c *config.Config, path string) (name string, inside bool) {
	top := cmp.Or(c.Project, c.Dir)
	if c.Repo != nil {
		top = c.Repo.Root
	}
	name, err := filepath.Rel(top, path)
	if err != nil || !filepath.IsLocal(name) {
		return path, false
	}
	return name, true
}

// dropLinkedQuotes removes the quoted source lines from diagnostics about a tracked file that is a link out of the
// repository. A clone could link its config to a private file of the user's, and diagnostics reach models and CI logs.
func dropLinkedQuotes(c *config.Config, faults diag.List) {
	linksOut := map[string]bool{}
	for i, fault := range faults {
		if _, known := linksOut[fault.File]; !known {
			_, inside := fromTop(c, config.Canonical(fault.File))
			linksOut[fault.File] = !inside && c.Repo.Tracks(fault.File)
		}
		if linksOut[fault.File] {
			faults[i].Quote = diag.Quote{}
		}
	}
}
