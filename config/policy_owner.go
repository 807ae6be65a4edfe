package config

import (
	"io/fs"
	"os"
	"path/filepath"

	"aura/config/diag"
	"aura/config/fsys"
)

// checkOwners reports a policy that anyone but root could change: through the file, a link on the way to it,
// or a folder that holds either.
func (l *Layer) checkOwners() {
	route := fsys.Trace(l.Path)
	for _, start := range append(route.Links, route.Target) {
		for path, depth := start, 0; ; path, depth = filepath.Dir(path), depth+1 {
			if problem, remedy := whoElseWrites(path, depth > 1); problem != "" {
				d := diag.Errorf(diag.Start(l.Path), "policy-owner", "only root may write a policy, but %s %s", path, problem)
				l.report(d, "as root, run `"+remedy+"` on it")
				return
			}
			if path == filepath.Dir(path) {
				break
			}
		}
	}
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
