// Package store resolves packages to locked trees, and installs each tree once for all projects.
//
// Each npm package is stored once, read-only, under its hash, and a tree is made of hard links to those files.
// Both are built in a folder of their own and renamed into place, so one that can be seen is whole.
// A server that may write to its tree gets a copy, which lies outside the cache since it may come to hold data.
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/filelock"
	"aura/config/home"
)

// Store is the user's installed trees.
type Store struct {
	// Progress, if set, is told of each step that takes time, and of what the user should know about it.
	Progress func(step string)

	dir    string // shared trees and packages
	copies string // servers' own copies of trees
	legacy string // the trees of aura 0.1.0
	vetted string // a mark for each tree that has passed a policy
	env    home.Env

	registries func() *registries
	dates      sync.Map // by package, a func() releaseDates
	reporting  sync.Mutex
}

// Open returns the store. npm is found on env's PATH and runs in env, which should be all of the caller's
// environment, since npm's settings may refer to any of it. Open touches nothing.
func Open(dirs home.Dirs, env home.Env) *Store {
	// The format's version is in the path, so that releases which differ in it can share a cache.
	s := &Store{
		dir:    filepath.Join(dirs.Cache, "store", "v2"),
		legacy: filepath.Join(dirs.Cache, "store", "v1"),
		copies: filepath.Join(dirs.State, "packages"),
		vetted: filepath.Join(dirs.Cache, "vetted"),
		env:    env,
	}
	public := func() (*url.URL, error) { return s.defaultRegistry(filepath.Join(dirs.Cache, "npm-default-registry")) }
	s.registries = sync.OnceValue(func() *registries {
		return &registries{
			settings: readSettings(env),
			public:   sync.OnceValues(public),
			clients:  map[string]*http.Client{},
		}
	})
	return s
}

// Installed is a tree on disk.
type Installed struct {
	Dir    string // holds the whole tree: a sandbox must let the server read it
	Script string // the program
	Native bool   // the program is not JavaScript, and is run as it is
	Python string // the interpreter, if the program is a Python script
	Path   string // a folder of programs that belongs first on the server's PATH
}

// Command returns the command line that runs the program with args.
func (i Installed) Command(args []string) []string {
	if i.Python != "" {
		return append([]string{i.Python, "-B", i.Script}, args...) // -B keeps it from writing to its tree
	}
	if i.Native {
		return append([]string{i.Script}, args...)
	}
	return append([]string{"node", i.Script}, args...)
}

// Find returns the owner's tree if it is installed. It runs nothing.
func (s *Store) Find(tree *Tree, owner Owner) (Installed, bool) {
	if tree.Source == OCI {
		return Installed{}, true // only the engine knows, and it pulls what it lacks
	}
	dir := filepath.Join(s.dir, tree.Key())
	if own := s.copyOf(tree, owner); own != "" {
		if r, err := readRecord(own); err == nil && r.Key == tree.Key() {
			dir = own
		}
	}
	installed, err := inspect(dir, tree)
	return installed, err == nil
}

func inspect(dir string, tree *Tree) (Installed, error) {
	if tree.Source != "" {
		return inspectBuilt(dir, tree)
	}
	if !ValidName(tree.Name) || !filepath.IsLocal(tree.Bin) {
		return Installed{}, tree.Check()
	}
	script := filepath.Join(dir, modules, tree.Name, tree.Bin)
	file, err := os.Open(script)
	if err != nil {
		return Installed{}, err
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, 128))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	otherLanguage := bytes.HasPrefix(line, []byte("#!")) && !bytes.Contains(line, []byte("node"))
	return Installed{Dir: dir, Script: script, Native: otherLanguage || bytes.IndexByte(head, 0) >= 0}, err
}

// Ensure is EnsureFor a confined server of no project.
func (s *Store) Ensure(ctx context.Context, tree *Tree) (Installed, error) {
	return s.EnsureFor(ctx, tree, Owner{})
}

// EnsureFor installs the tree unless it is there and whole, in which case it needs neither npm nor the network.
func (s *Store) EnsureFor(ctx context.Context, tree *Tree, owner Owner) (Installed, error) {
	return s.ensure(ctx, tree, owner, false)
}

// Repair is EnsureFor, but it also puts back the files that have been changed in the owner's own copy.
func (s *Store) Repair(ctx context.Context, tree *Tree, owner Owner) (Installed, error) {
	return s.ensure(ctx, tree, owner, true)
}

func (s *Store) ensure(ctx context.Context, tree *Tree, owner Owner, repair bool) (Installed, error) {
	if err := tree.Check(); err != nil {
		return Installed{}, err
	}
	if tree.Source == OCI {
		engine, err := images{s}.pull(ctx, tree)
		return Installed{Script: engine, Native: true}, err
	}
	if missing := tree.MissingBuild(); missing != "" {
		s.report(missing)
	}
	var err error
	shared := filepath.Join(s.dir, tree.Key())
	dir := s.copyOf(tree, owner)
	if tree.Source == PyPI {
		dropLostPython(shared)
		dropLostPython(cmp.Or(dir, shared))
	}
	if dir != "" {
		err = s.ensureCopy(ctx, dir, tree, owner, repair)
	}
	if usesShared := dir == ""; err == nil && (usesShared || repair && isThere(shared)) {
		_, err = s.ensureShared(ctx, tree)
	}
	if isDiskFull(err) {
		err = ErrDiskFull
	}
	if err != nil {
		return Installed{}, fmt.Errorf("cannot install %s: %w", tree, err)
	}
	installed, err := inspect(cmp.Or(dir, shared), tree)
	if err != nil {
		return Installed{}, fmt.Errorf("cannot install %s: the package lacks its program, %s", tree, tree.Bin)
	}
	return installed, nil
}

// ensureShared installs the read-only tree that all projects share. It runs no install script.
func (s *Store) ensureShared(ctx context.Context, tree *Tree) (folder, error) {
	return s.ensureFolder(ctx, tree.Key(), func(work string) (files, error) {
		if isThere(filepath.Join(s.dir, tree.Key())) {
			s.report("Repairing " + tree.String() + ", whose files have changed")
		}
		if tree.Source != "" {
			return s.build(ctx, work, tree)
		}
		return s.linkTree(ctx, work, tree)
	})
}

// A folder is a tree or a package on disk, with all that it holds.
type folder struct {
	dir   string
	files files
}

// ensureFolder returns the store's folder for a key. If that is absent or has been changed, build fills a new one
// and lists its files, as scan does.
func (s *Store) ensureFolder(ctx context.Context, key string, build func(work string) (files, error)) (folder, error) {
	result := folder{dir: filepath.Join(s.dir, key)}
	whole := func() bool {
		r, err := readRecord(result.dir)
		result.files = r.Files
		return err == nil && len(r.Files.compare(result.dir, bySizeAndTime)) == 0
	}
	if whole() {
		return result, nil
	}
	err := s.stage(ctx, key, func(work string) (err error) {
		if whole() {
			return nil // installed by whoever held the lock
		}
		if result.files, err = build(work); err != nil {
			return err
		}
		if err := os.WriteFile(
			filepath.Join(work, recordName),
			record{Files: result.files}.encode(),
			readOnly,
		); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(result.dir), 0o700); err != nil {
			return err
		}
		if err := s.discard(key); err != nil {
			return err
		}
		return os.Rename(work, result.dir)
	})
	return result, err
}

// stage runs build in a new folder, under the key's lock, and removes whatever build leaves there.
// The folder is never reused, since an npm whose aura was killed may still be writing to an old one.
func (s *Store) stage(ctx context.Context, key string, build func(work string) error) error {
	scratch := s.scratch(key)
	if err := os.MkdirAll(filepath.Dir(scratch), 0o700); err != nil {
		return s.unwritable(err)
	}
	lock, err := filelock.WaitPath(ctx, scratch+".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	_ = os.RemoveAll(scratch) // what a killed run left, which may be what fills the disk
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return s.unwritable(err)
	}
	work, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return s.unwritable(err)
	}
	return build(fsys.Resolve(work)) // npm misnames the packages of a folder whose path holds a link
}

func (s *Store) scratch(key string) string {
	return filepath.Join(s.dir, scratchFolder, path.Base(key))
}

// These cannot be the key of a tree, since no package's name starts with a dot.
const (
	scratchFolder  = ".work"
	packagesFolder = ".packages"
)

// discard takes a tree out of the store in one step, for the holder of its lock to delete with the scratch folder.
func (s *Store) discard(key string) error {
	err := os.Rename(filepath.Join(s.dir, key), filepath.Join(s.scratch(key), "discarded"))
	if os.IsNotExist(err) {
		return nil
	}
	return err
}

func (s *Store) unwritable(err error) error {
	if isDiskFull(err) {
		return ErrDiskFull
	}
	return fmt.Errorf("cannot write to %s: %w", s.dir, atomicfile.Cause(err))
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
