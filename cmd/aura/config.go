package main

// configCommands are the commands that read and edit config files, aura's and other clients'.
func configCommands() []command { return nil }
