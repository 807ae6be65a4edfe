package router

import (
	"context"
	"slices"

	"aura/runtime/gate"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/launch"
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
		listing := listingOf(standing.Name, section.Tools)
		listing.Problem = standing.Problem
		listings = append(listings, listing)
	}
	return listings
}

func listingOf(server string, tools []*catalogue.Item) Listing {
	listing := Listing{Name: server}
	for _, it := range tools {
		if it.Searchable() {
			listing.Served = append(listing.Served, it.Served)
			listing.Size += len(it.Encode(true))
		}
	}
	return listing
}

// Known is a server, and what it listed at some earlier time.
type Known struct {
	Spec    *launch.Spec
	Lists   *upstream.Catalogue
	Changed []string // the tools that are withheld until their new definitions are reviewed
}

// KnownListings is Listings for lists that are already at hand. It starts no server and pins no tool.
func (r *Router) KnownListings(checkpoint *gate.Checkpoint, servers []Known) []Listing {
	sources := make([]catalogue.Source, len(servers))
	for i, known := range servers {
		screen := func(offers []gate.Offer) []*gate.Tool { return checkpoint.Screen(withoutPins(known.Spec), offers) }
		sources[i] = catalogue.Source{Server: known.Spec.Server, Lists: known.Lists, Screen: screen}
	}
	merged := r.catalogues.Merge(sources, catalogue.Filter{})
	listings := make([]Listing, len(servers))
	for i, known := range servers {
		changed := func(it *catalogue.Item) bool { return slices.Contains(known.Changed, it.Key) }
		tools := slices.DeleteFunc(slices.Clone(merged.Section(i).Tools), changed)
		listings[i] = listingOf(known.Spec.Server.Name, tools)
	}
	return listings
}
