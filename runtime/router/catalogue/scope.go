package catalogue

import (
	"maps"
	"slices"
	"strings"

	"aura/resolver"
	"aura/runtime/gate/policy"
	"aura/runtime/server/upstream"
)

// Scope narrows what a session serves to the union of what it names. Naming nothing means everything.
type Scope struct {
	Toolsets []string // a server is a toolset of its own name
	Tools    []string // names or globs
	Search   bool     // list only the tools that search for and call the others
}

// Filter is a scope and a caller's hold, with their toolsets looked up in one plan.
type Filter struct {
	ReadsResults bool // read_result is listed

	scope Scope
	asked Selection // by the scope
	hold  Hold
}

// NewFilter looks up a scope's toolsets. If one is unknown it returns an error, with a filter for the others.
// The scope can only narrow the hold.
func NewFilter(scope Scope, hold Hold, toolsets map[string][]string, servers []*resolver.Server) (Filter, error) {
	f := Filter{scope: scope, hold: hold}
	if len(scope.Toolsets)+len(scope.Tools) == 0 {
		return f, nil
	}
	var unknown string
	f.asked, unknown = selectToolsets(scope.Toolsets, toolsets, servers)
	f.asked.patterns = append(f.asked.patterns, scope.Tools...)
	if unknown == "" {
		return f, nil
	}
	if hold.Narrows() {
		return f, Unknown("toolset", unknown, hold.toolsets)
	}
	known := slices.Collect(maps.Keys(toolsets))
	for _, server := range servers {
		known = append(known, server.Name)
	}
	return f, Unknown("toolset", unknown, known)
}

// Reaches reports whether anything of a server may be in scope.
func (f Filter) Reaches(server *resolver.Server) bool {
	return f.asked.reaches(server) && f.hold.Reaches(server)
}

// HoldsURI reports whether a server's resource is in scope.
func (f Filter) HoldsURI(server *resolver.Server, uri string) bool {
	return f.asked.holdsURI(server, uri) && f.hold.read.holdsURI(server, uri)
}

// MayCall reports whether a tool that is in scope may be called too.
func (f Filter) MayCall(tool *Item) bool { return f.hold.call.holds(tool) }

func (f Filter) holds(it *Item) bool { return f.asked.holds(it) && f.hold.shows(it) }

func (it *Item) matches(pattern string) bool {
	return policy.MatchName(pattern, it.Served) ||
		policy.MatchName(pattern, it.full) ||
		policy.MatchName(pattern, it.Server.Name+Separator+it.Key)
}

// couldMatch reports whether a name or a glob could be that of something that the server lists.
func couldMatch(server *resolver.Server, pattern string) bool {
	prefix := Prefix(server)
	wildcard := strings.IndexAny(pattern, `*?[{\`)
	if wildcard >= 0 && strings.HasPrefix(prefix, pattern[:wildcard]) {
		return true
	}
	return CouldOwn(server, pattern) || strings.HasPrefix(pattern, prefix)
}

// CheckScope returns an error if the scope names a tool that no server lists, nor could once its lists are known.
// servers are those of the sources that were merged.
func (m *Merged) CheckScope(servers []*resolver.Server) error {
	for _, name := range m.filter.scope.Tools {
		if m.mayHave(name, servers) {
			continue
		}
		var known []string
		for _, it := range m.items[upstream.Tools] {
			if !it.Tool.Hidden && m.filter.hold.shows(it) {
				known = append(known, it.Served)
			}
		}
		return Unknown("tool", name, known)
	}
	return nil
}

func (m *Merged) mayHave(pattern string, servers []*resolver.Server) bool {
	if pattern == WhoamiName {
		return true
	}
	for i, server := range servers {
		yetToList := m.sections[i].Lists == nil
		if server.Name == pattern || yetToList && couldMatch(server, pattern) {
			return true
		}
	}
	matches := func(it *Item) bool { return it.matches(pattern) && m.filter.hold.shows(it) }
	return slices.ContainsFunc(m.items[upstream.Tools], matches) ||
		slices.ContainsFunc(m.items[upstream.Prompts], matches)
}
