package host

import (
	"os"
	"path/filepath"
	"slices"

	"aura/config/fsys"
	"aura/config/home"
	"aura/runtime/gate/policy"
	"aura/runtime/server/sandbox"
)

// mayAdvise reports whether aura may offer the grant that a server lacks. The server words its own error, so it could
// ask in that way for credentials, for aura's state, or for a file that other programs take commands from.
func mayAdvise(denial sandbox.Denial, project string, dirs home.Dirs) bool {
	if denial.Kind == sandbox.Network {
		return true
	}
	target := fsys.Resolve(denial.Item)
	holds := func(folder string) bool { return isAtOrAbove(target, folder) }
	if slices.ContainsFunc([]string{dirs.User, dirs.Config, dirs.State, dirs.Cache}, holds) {
		return false
	}
	paths := []string{denial.Item, target}
	if target != fsys.Resolve(project) { // nearly every project holds an .env file or an aura.jsonc
		entries, _ := os.ReadDir(target) // a file has none
		for _, entry := range entries {
			paths = append(paths, filepath.Join(denial.Item, entry.Name()))
		}
	}
	guarded := func(path string) bool { return policy.Guarded(project, path, denial.Kind == sandbox.Write) }
	return !slices.ContainsFunc(paths, guarded)
}

// isAtOrAbove reports whether a path is a folder or one of its parents, however either is spelled.
func isAtOrAbove(path, folder string) bool {
	info, _ := os.Stat(path) // one that is missing can match only by name
	for dir := fsys.Resolve(folder); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		other, _ := os.Stat(dir)
		if dir == path || os.SameFile(info, other) {
			return true
		}
	}
	return false
}
