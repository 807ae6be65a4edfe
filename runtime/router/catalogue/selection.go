package catalogue

import (
	"slices"
	"strings"

	"aura/resolver"
	"aura/runtime/gate/policy"
)

// Selection is what some toolsets hold in one plan. Its zero value is everything.
type Selection struct {
	partial  bool
	patterns []string // servers' names, and globs
}

// selectToolsets looks up toolsets. One that the plan lacks adds nothing, and its name is returned.
func selectToolsets(
	names []string,
	toolsets map[string][]string,
	servers []*resolver.Server,
) (selected Selection, unknown string) {
	selected.partial = true
	for _, name := range names {
		patterns, isToolset := toolsets[name]
		switch {
		case isToolset:
			selected.patterns = append(selected.patterns, patterns...)
		case slices.ContainsFunc(servers, func(server *resolver.Server) bool { return server.Name == name }):
			selected.patterns = append(selected.patterns, name)
		default:
			unknown = name
		}
	}
	return selected, unknown
}

// HoldsAll reports whether all of a server is selected, its resources too.
func (s Selection) HoldsAll(server *resolver.Server) bool {
	return !s.partial || slices.ContainsFunc(s.patterns, func(pattern string) bool {
		if pattern == server.Name {
			return true
		}
		return strings.HasSuffix(pattern, "*") && policy.MatchName(pattern, server.Name+Separator)
	})
}

// Names reports whether the selection plainly has some of a server, whatever that lists.
func (s Selection) Names(server *resolver.Server) bool {
	return s.HoldsAll(server) || slices.ContainsFunc(s.patterns, func(pattern string) bool {
		return strings.HasPrefix(pattern, server.Name+Separator)
	})
}

// reaches reports whether anything of a server may be selected. A server with no prefix could have any name.
func (s Selection) reaches(server *resolver.Server) bool {
	if s.Names(server) {
		return true
	}
	return slices.ContainsFunc(s.patterns, func(pattern string) bool { return couldMatch(server, pattern) })
}

// holdsURI reports whether a server's resource is selected. Only aura's own toolsets name single resources.
func (s Selection) holdsURI(server *resolver.Server, uri string) bool {
	if s.HoldsAll(server) {
		return true
	}
	return server.Builtin == "aura" && slices.ContainsFunc(s.patterns, func(pattern string) bool {
		return strings.Contains(pattern, "://") && strings.HasPrefix(uri, pattern)
	})
}

func (s Selection) holds(it *Item) bool {
	if HasURI(it.Kind) {
		return s.holdsURI(it.Server, it.Key)
	}
	return s.HoldsAll(it.Server) || slices.ContainsFunc(s.patterns, it.matches)
}
