package main

// accessCommands are the commands for tokens and logins.
func accessCommands() []command { return nil }
