package host

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/fsys"
	"aura/config/home"
	"aura/config/network"
	"aura/runtime/gate/policy"
	"aura/runtime/project/edit"
	"aura/runtime/server/sandbox"
)

// mayAdvise reports whether aura may offer the grant that a server lacks. The server words its own error, so it could
// ask in that way for credentials, for aura's state, or for a file that other programs take commands from.
func mayAdvise(denial sandbox.Denial, project string, dirs home.Dirs) bool {
	if len(config.Text{Value: denial.Item}.Placeholders()) > 0 { // a config file would fill them in
		return false
	}
	if denial.Kind == sandbox.Network {
		return denial.Item == "" || namesOneHost(denial.Item)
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

// namesOneHost reports whether a grant of the name that a server asked for would allow that host and no other.
func namesOneHost(item string) bool {
	rules, err := network.Parse(item)
	if err != nil || len(rules) != 1 {
		return false
	}
	rule := rules[0]
	_, isPort := edit.PortOf(rule.String())
	isMany := rule.Wildcard || rule.Name == "" && !rule.Range.IsSingleIP()
	return !isPort && !isMany && rule.String() != edit.AnyNetwork
}

// barredByPolicy says why the administrator's policy forbids the grant that a server lacks, if it does.
func barredByPolicy(denial sandbox.Denial, current *config.Policy) string {
	if denial.Kind != sandbox.Network {
		return ""
	}
	hosts, _ := network.Parse(denial.Item) // what names no host asks for none
	err := current.CheckReach(false, config.Reach{Hosts: hosts})
	if refusal, refused := errors.AsType[*config.Refusal](err); refused {
		return refusal.Reason()
	}
	return ""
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
