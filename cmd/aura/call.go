package main

// callCommands are the commands that list and call tools.
func callCommands() []command { return nil }
