package main

// marketplaceCommands are the commands that read marketplaces, and those for the cache and secrets.
func marketplaceCommands() []command { return nil }
