package catalogue

import (
	"slices"
	"strings"

	"aura/resolver"
	"aura/runtime/caller"
	"aura/runtime/secret/token"
	"aura/runtime/server/upstream"
)

// Hold is what a caller's toolsets let it read and call in one plan. Its zero value holds nothing back.
type Hold struct {
	read, call Selection
	toolsets   []string // the names of both's
}

// NewHold looks up a caller's toolsets.
func NewHold(who caller.Caller, plan *resolver.Plan) Hold {
	if len(who.Held) == 0 {
		return Hold{}
	}
	var names []string
	for _, name := range slices.Concat(who.Held[token.Read], who.Held[token.Call]) {
		names = append(names, strings.TrimPrefix(name, token.ServerPrefix))
	}
	slices.Sort(names)
	return Hold{
		read:     Granted(who, token.Read, plan),
		call:     Granted(who, token.Call, plan),
		toolsets: slices.Compact(names),
	}
}

// Granted returns what one capability of a caller reaches. A toolset that the plan no longer has gives nothing.
func Granted(who caller.Caller, capability token.Capability, plan *resolver.Plan) Selection {
	if who.HasEverywhere(capability) {
		return Selection{}
	}
	granted := Selection{partial: true}
	for _, name := range who.Held[capability] {
		server, isServer := strings.CutPrefix(name, token.ServerPrefix)
		switch {
		case !isServer:
			granted.patterns = append(granted.patterns, plan.Toolsets[name]...)
		case plan.Server(server) != nil:
			granted.patterns = append(granted.patterns, server)
		}
	}
	return granted
}

// Narrows reports whether the caller may be shown only a part of the plan.
func (h Hold) Narrows() bool { return h.read.partial && h.call.partial }

// Reaches reports whether anything of a server may be within the hold.
func (h Hold) Reaches(server *resolver.Server) bool {
	return h.read.reaches(server) || h.call.reaches(server)
}

// Names reports whether some of a server is plainly within the hold.
func (h Hold) Names(server *resolver.Server) bool {
	return h.read.Names(server) || h.call.Names(server)
}

// shows reports whether the caller may see an item. A tool that it may call is one that it may see.
func (h Hold) shows(it *Item) bool {
	return h.read.holds(it) || it.Kind == upstream.Tools && h.call.holds(it)
}
