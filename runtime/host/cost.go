package host

import (
	"slices"

	"aura/marketplace"
	"aura/registry"
	"aura/runtime/gate/toolhash"
	"aura/runtime/router"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// KnownListings says what a client would be served of each server whose tools are known. It starts nothing.
func (h *Host) KnownListings(s *Snapshot) []router.Listing {
	processes := h.processesByName()
	changes, _ := toolhash.Open(h.options.Dirs).Changes(s.Plan) // the status reports pins that cannot be read
	var servers []router.Known
	for _, spec := range s.Specs() {
		known := router.Known{Spec: spec, Lists: h.knownLists(spec, processes[spec.Server.Name])}
		if known.Lists == nil {
			continue
		}
		for _, change := range changes {
			if change.Server == spec.Server.Name {
				known.Changed = append(known.Changed, change.Tool)
			}
		}
		servers = append(servers, known)
	}
	return h.router.KnownListings(h.Gate.Checkpoint(s.Plan, s.Env), servers)
}

// knownLists returns what a server lists now, or else what it last listed, or nil.
func (h *Host) knownLists(spec *launch.Spec, processes []supervisor.Process) *upstream.Catalogue {
	for _, p := range processes {
		if p.Catalogue != nil && p.Spec.CatalogueKey == spec.CatalogueKey {
			return p.Catalogue
		}
	}
	server := spec.Server
	if server.Builtin == "" || server.Manifest == nil {
		return h.supervisor.LastListed(spec)
	}
	// The lists of a built-in server are not cached, but its entry records them.
	record, _ := marketplace.ReadRecord(registry.Records(), server.Builtin) // a skill has none
	lists := new(upstream.Catalogue)
	tools := &lists.Lists[upstream.Tools]
	for _, tool := range record[server.Release].Tools {
		if slices.Contains(server.Manifest.Tools, tool.Name) {
			tools.Items = append(tools.Items, wire.Encode(tool))
		}
	}
	return lists
}
