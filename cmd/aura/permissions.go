package main

import (
	"slices"

	"aura/runtime/sandbox"
)

// permissionCommands are the commands for rules, approvals and the audit.
func permissionCommands() []command {
	return slices.Concat(approvalCommands(), ruleCommands(), []command{auditCommand()})
}

// sandboxFastPath confines this process and becomes the server, when aura was run again for that.
func sandboxFastPath(args []string) (status int, handled bool) {
	if len(args) == 0 || args[0] != sandbox.Verb {
		return 0, false
	}
	return sandbox.Main(args[1:]), true
}
