package home

import "runtime"

// policyFile is set by the linker in the tests' build, so that they never meet the machine's own policy.
var policyFile string

// PolicyFile is where the administrator's policy is. No variable moves it, since a user could then escape it.
func PolicyFile() string {
	switch {
	case policyFile != "":
		return policyFile
	case runtime.GOOS == "darwin":
		return "/Library/Application Support/aura/policy.jsonc"
	}
	return "/etc/aura/policy.jsonc"
}
