package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aura/config/diag"
	"aura/config/fsys"
	"aura/config/git"
	"aura/config/home"
	"aura/config/identity"
)

// Draft stands in for the content of a file, which need not exist, so that an edit can be tried before it is saved.
type Draft struct {
	Path string
	Data []byte
}

// Load finds, checks and merges the layers that apply in dir. What is wrong with them is in Diagnostics.
func Load(dir string, dirs home.Dirs, drafts ...Draft) *Config {
	f := finder{global: Canonical(dirs.Config), drafts: map[string][]byte{}}
	for _, draft := range drafts {
		f.drafts[canonicalFile(draft.Path)] = draft.Data
	}
	dir = Canonical(dir)
	repo := git.Find(dir)
	layers, project := f.layersAbove(dir, repo)
	c := Merge(append(f.layer(f.global, FileName, Global), layers...))
	c.Dir = dir
	c.Project = project
	c.Repo = repo
	c.Looked = f.looked
	if dirs.Policy != "" {
		c.Policy = ReadPolicy(dirs.Policy)
		c.Looked = append(c.Looked, dirs.Policy)
		c.Looked = append(c.Looked, c.Policy.guarded()...)
	}
	var projects []string
	for _, layer := range layers {
		projects = append(projects, layer.Dir)
	}
	c.Identity = identity.Find(dirs, repo, cmp.Or(project, dir), slices.Compact(projects)...)
	c.Folder = cmp.Or(project, c.Top())
	isHome := dirs.User != "" && c.Folder == Canonical(dirs.User)
	if isHome || c.Folder == "/" {
		c.Folder = ""
	}
	return c
}

// LoadFile is Load for a file that the user names. One with a usual name is seen among its layers;
// any other stands alone above the global file.
func LoadFile(path string, dirs home.Dirs) *Config {
	path = canonicalFile(path)
	c := Load(filepath.Dir(path), dirs)
	if layerAt(c.Layers, path) != nil {
		return c
	}
	layer := readLayer(path, scopeOf(path))
	if layer == nil {
		layer = &Layer{Path: path, Dir: c.Dir, Scope: Project}
		layer.reportUnreadable(os.ErrNotExist)
	}
	c.Project = c.Dir
	c.Looked = append(c.Looked, path)
	return c.with(append(c.Only(Global).Layers, layer))
}

// Only returns the config that the layers of the given scopes add up to.
func (c *Config) Only(scopes ...Scope) *Config {
	outside := func(l *Layer) bool { return !slices.Contains(scopes, l.Scope) }
	return c.with(slices.DeleteFunc(slices.Clone(c.Layers), outside))
}

// with returns the config that other layers add up to in the same folder.
func (c *Config) with(layers []*Layer) *Config {
	other := Merge(layers)
	other.Dir = c.Dir
	other.Project = c.Project
	other.Folder = c.Folder
	other.Repo = c.Repo
	other.Looked = c.Looked
	other.Policy = c.Policy
	other.Identity = c.Identity
	return other
}

// Top is the git root, or outside git the folder itself: where a first project file goes.
func (c *Config) Top() string {
	if c.Repo != nil {
		return c.Repo.Root
	}
	return c.Dir
}

// Target is the file that an edit of the scope changes, which need not exist yet.
func (c *Config) Target(scope Scope, dirs home.Dirs) string {
	dir, name := cmp.Or(c.Project, c.Top()), FileName
	switch scope {
	case Global:
		dir = Canonical(dirs.Config)
	case Personal:
		name = PersonalName
	case Project:
		// A personal file alone in a subfolder does not call for a new committed one beside it.
		for _, l := range c.Layers {
			if l.Scope == Project {
				dir = l.Dir
			}
		}
	}
	for _, l := range c.Layers {
		if l.Scope == scope && l.Dir == dir {
			return l.Path
		}
	}
	return filepath.Join(dir, name)
}

// Canonical makes a folder's path absolute and resolves its symlinks, as far as it exists.
func Canonical(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return fsys.Resolve(dir)
}

// canonicalFile leaves a symlinked file where it is, since its relative paths start there.
func canonicalFile(path string) string {
	return filepath.Join(Canonical(filepath.Dir(path)), filepath.Base(path))
}

// finder reads layers, and records each path that it has tried.
type finder struct {
	global string
	drafts map[string][]byte
	looked []string
}

// layersAbove returns the project layers from dir upwards, outermost first, and the nearest folder that has one.
// The search ends at the git root, or outside git at that nearest folder.
func (f *finder) layersAbove(dir string, repo *git.Repo) (layers []*Layer, project string) {
	for folder := dir; ; folder = filepath.Dir(folder) {
		if found := f.projectLayers(folder); len(found) > 0 {
			layers = append(found, layers...)
			project = cmp.Or(project, folder)
		}
		done := project != ""
		if repo != nil {
			done = folder == repo.Root
		}
		if done || folder == filepath.Dir(folder) {
			return layers, project
		}
	}
}

func (f *finder) projectLayers(dir string) []*Layer {
	if dir == f.global {
		return nil
	}
	return append(f.layer(dir, FileName, Project), f.layer(dir, PersonalName, Personal)...)
}

// layer returns the file of that name in dir, if there is one.
func (f *finder) layer(dir, name string, scope Scope) []*Layer {
	var found []*Layer
	for _, path := range []string{filepath.Join(dir, name), filepath.Join(dir, strings.TrimSuffix(name, "c"))} {
		f.looked = append(f.looked, path)
		if data, ok := f.drafts[path]; ok {
			found = append(found, ParseLayer(path, scope, data))
		} else if layer := readLayer(path, scope); layer != nil {
			found = append(found, layer)
		}
	}
	if len(found) == 2 {
		other := filepath.Base(found[1].Path)
		found[0].report(
			diag.Errorf(diag.Start(found[0].Path), "two-files", "both %s and %s are in this folder", name, other),
			"move what you need into "+name+", then delete "+other,
		)
		return found[:1]
	}
	return found
}
