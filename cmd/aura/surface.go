package main

// surfaceCommands are the commands for the dashboard and shell completion.
func surfaceCommands() []command { return []command{completionCommand(), completeCommand()} }
