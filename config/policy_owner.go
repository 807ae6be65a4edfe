package config

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"aura/config/diag"
	"aura/config/fsys"
)

// guardedPaths yields all through which a file can be changed: itself, each link on the way to it, and the folders
// above those, each with how far above it is.
func guardedPaths(file string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		route := fsys.Trace(file)
		for _, path := range append(route.Links, route.Target) {
			for height := 0; ; height++ {
				if !yield(path, height) {
					return
				}
				if path == filepath.Dir(path) {
					break
				}
				path = filepath.Dir(path)
			}
		}
	}
}

// checkOwners reports a policy that anyone but root could change.
func (l *Layer) checkOwners() {
	for path, height := range guardedPaths(l.Path) {
		if problem, remedy := whoElseWrites(path, height > 1); problem != "" {
			const message = "only root may write a policy, but %s %s"
			d := diag.Errorf(diag.Start(l.Path), "policy-owner", message, path, problem)
			l.report(d, "as root, run `"+remedy+"` on it")
			return
		}
	}
}

// OnlyRootWrites reports whether a file is there, and is as safe from other users as a policy must be.
func OnlyRootWrites(file string) bool {
	for path, height := range guardedPaths(file) {
		if problem, _ := whoElseWrites(path, height > 1); problem != "" {
			return false
		}
	}
	_, err := os.Stat(file)
	return err == nil
}

// guarded lists the paths whose owner and mode decide whether the policy is sound.
func (p *Policy) guarded() []string {
	if p == nil {
		return nil
	}
	var paths []string
	for path := range guardedPaths(p.Path) {
		paths = append(paths, path)
	}
	return paths
}

// whoElseWrites says how someone other than root can change a path, and the command that ends that.
// In a sticky folder such as /tmp nobody can replace what is root's, which is enough for one further up.
func whoElseWrites(path string, stickyIsEnough bool) (problem, remedy string) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", "" // the policy cannot be read then, which is reported
	}
	mode := info.Mode()
	switch {
	case !belongsToRoot(info):
		return "belongs to another user", "chown -h root"
	case mode&fs.ModeSymlink != 0, stickyIsEnough && mode&fs.ModeSticky != 0:
		return "", ""
	case mode.Perm()&0o022 != 0:
		return "can be written by its group or by others", "chmod go-w"
	}
	return "", ""
}
