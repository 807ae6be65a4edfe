package main

// daemonCommands are the commands that serve a project and watch over its processes.
func daemonCommands() []command { return nil }

// daemonFastPath runs the shell hook and the bridge without building the CLI.
func daemonFastPath([]string) (status int, handled bool) { return 0, false }
