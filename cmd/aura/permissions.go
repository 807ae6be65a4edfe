package main

// permissionCommands are the commands for rules, approvals and the audit.
func permissionCommands() []command { return nil }

// sandboxFastPath confines this process and becomes the server, when aura was run again for that.
func sandboxFastPath([]string) (status int, handled bool) { return 0, false }
