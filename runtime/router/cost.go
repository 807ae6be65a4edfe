package router

import (
	"context"

	"aura/resolver"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
)

// Listing is what one server adds to the list of tools that a model sees.
type Listing struct {
	Name    string
	Served  []string // its tools' names
	Size    int      // of their definitions, in bytes
	Problem string
}

// Listings waits for every server in scope, and returns a listing for each that is enabled.
func (s *Session) Listings(ctx context.Context) []Listing {
	s.greet(nil)
	u := s.awaitLists(ctx, noLimit, (*setup).inScope)
	merged := u.current()
	var listings []Listing
	for i, b := range u.bindings {
		section := merged.Section(i)
		standing := b.describe(section)
		if !u.shows(b) || standing.State == supervisor.Disabled {
			continue
		}
		listing := Listing{Name: standing.Name, Problem: standing.Problem}
		for _, it := range section.Tools {
			if it.Searchable() {
				listing.Served = append(listing.Served, it.Served)
				listing.Size += len(it.Encode(true))
			}
		}
		listings = append(listings, listing)
	}
	return listings
}

// ToolSizes returns the size in bytes of each tool in a server's lists, before any rule has hidden it.
func (r *Router) ToolSizes(server *resolver.Server, lists *upstream.Catalogue) []int {
	return r.catalogues.ToolSizes(server, lists)
}
