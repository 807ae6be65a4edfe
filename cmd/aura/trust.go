package main

// trustCommands are the commands that check, lock and trust a project.
func trustCommands() []command { return nil }
