package main

import (
	"maps"
	"slices"

	"aura/config"
	"aura/config/clients"
	"aura/marketplace"
	"aura/runtime/control"
	"aura/runtime/project"
)

// names lists what a word of a usage line can stand for. It starts nothing and fetches nothing,
// and where something is wrong it offers less, since a shell has nowhere to show an error.
func (c *invocation) names(kind string) []offer {
	var offers []offer
	add := func(words ...string) {
		for _, word := range words {
			offers = append(offers, offer{word: word})
		}
	}
	switch kind {
	case "SERVER":
		add(slices.Sorted(maps.Keys(config.Load(c.dir, c.dirs).Servers))...)
	case "MARKETPLACE":
		add(slices.Sorted(maps.Keys(config.Load(c.dir, c.dirs).Marketplaces))...)
	case "ENTRY":
		sources, _, _ := project.Sources(c.ctx, c.service().Request(c.caller()), marketplace.Offline)
		for _, entry := range sources.Search(marketplace.Query{}).Entries {
			offers = append(offers, offer{sources.Use(entry), entry.Summary})
		}
	case "CLIENT":
		add(clients.IDs()...)
	case "TOKEN":
		list, _ := c.service().Tokens(c.ctx, c.caller(), control.TokensInput{})
		for _, record := range list.Tokens {
			add(record.Name)
		}
	case "SECRET":
		list, _ := c.service().ListSecrets(c.ctx, c.caller(), struct{}{})
		for _, stored := range list.Secrets {
			offers = append(offers, offer{stored.Name, stored.Scope})
		}
	}
	return offers
}
