package catalogue

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/resolver"
	"aura/runtime/gate/policy"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// maxWarnings is how many faults in one server's lists are shown.
const maxWarnings = 100

// Entry is a tool, prompt, resource or template, as its server lists it.
type Entry struct {
	Kind        upstream.Kind
	Definition  jsontext.Value
	Key         string // its name or URI on its server
	MayLink     bool   // its server has resources, so its results may link to them
	TaskSupport string // whether an older server runs the tool as a task: "required", "optional" or otherwise not
	AppOnly     bool   // it is a tool for its server's pages, and not for a model

	mended    jsontext.Value // Definition as clients accept it; nil for a page that its server does not list
	pageURI   string         // of a tool's page
	isPage    bool
	modelOnly bool   // it is a tool that pages may not call
	full      string // its name with prefix and rename, before it is made safe and unique
	hash      uint64 // of Definition
}

// part is one server's lists, read and filtered. It never changes, and sessions share it.
type part struct {
	entries  [upstream.Kinds][]Entry
	warnings []string
	naming   string // the server's prefix, filters and renames
}

// Warnings returns what is amiss in a server's lists.
func (c *Cache) Warnings(server *resolver.Server, lists *upstream.Catalogue) []string {
	return slices.Clone(c.part(server, lists).warnings)
}

func (c *Cache) part(server *resolver.Server, lists *upstream.Catalogue) *part {
	naming := fmt.Sprintf("%q %q", Prefix(server), server.Tools)
	if p := c.parts.get(lists, naming); p != nil {
		return p
	}
	p := &part{naming: naming}
	for kind := range upstream.Kinds {
		p.read(server, lists, kind, c.seed)
	}
	p.addPages()
	if more := len(p.warnings) - maxWarnings; more > 0 {
		p.warnings = slices.Clone(p.warnings[:maxWarnings])
		p.warnf("and %d more warnings about its lists", more)
	}
	c.parts.add(lists, p)
	return p
}

// read adds the entries of one kind that the server's definition lets through and that a client could use.
func (p *part) read(server *resolver.Server, lists *upstream.Catalogue, kind upstream.Kind, seed maphash.Seed) {
	list, listing := lists.Lists[kind], kind.Listing()
	if list.Warning != "" {
		p.warnings = append(p.warnings, list.Warning)
	}
	prefix := Prefix(server)
	mayLink := lists.Greeting.Offers("resources")
	seen := map[string]bool{}
	for _, definition := range list.Items {
		members := wire.Members(definition)
		key := members.Text(listing.Key)
		if key == "" {
			p.warnf("one of its %s has no %q, and is withheld", listing.Member, listing.Key)
			continue
		}
		if seen[key] {
			p.warnf("it lists %q twice; the first is served", key)
			continue
		}
		name := key
		if kind == upstream.Tools {
			if !includes(server, key) {
				continue
			}
			name = cmp.Or(server.Tools.Rename[key], key)
			definition = withoutArguments(definition, server.Tools.Omit)
		}
		mended, err := mend(kind, definition)
		if err != nil {
			p.warnf("%s %q is withheld: %v", strings.TrimSuffix(listing.Member, "s"), key, err)
			continue
		}
		if members.Has("outputSchema") && !wire.Members(mended).Has("outputSchema") {
			p.warnf("tool %q is served without its outputSchema, which clients cannot compile", key)
		}
		seen[key] = true
		entry := Entry{
			Kind:       kind,
			Definition: definition,
			Key:        key,
			MayLink:    mayLink,
			full:       prefix + name,
			hash:       maphash.Bytes(seed, definition),
			mended:     mended,
		}
		if kind == upstream.Tools {
			entry.TaskSupport = members.Object("execution").Text("taskSupport")
			entry.readApp(members.Object("_meta"))
		}
		p.entries[kind] = append(p.entries[kind], entry)
	}
}

// withoutArguments takes arguments out of a tool's schema. A definition that has none of them keeps its bytes.
func withoutArguments(definition jsontext.Value, names []string) jsontext.Value {
	if len(names) == 0 {
		return definition
	}
	members := wire.Members(definition)
	schema := members.Object("inputSchema")
	properties := schema.Object("properties")
	if !slices.ContainsFunc(names, properties.Has) {
		return definition
	}
	schema = schema.With("properties", properties.Without(names...).Value())
	return members.With("inputSchema", schema.Value()).Value()
}

func (p *part) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// includes reports whether a tool passes its server's "include" and "exclude".
func includes(server *resolver.Server, tool string) bool {
	matches := func(glob string) bool { return policy.MatchName(glob, tool) }
	included := len(server.Tools.Include) == 0 || slices.ContainsFunc(server.Tools.Include, matches)
	return included && !slices.ContainsFunc(server.Tools.Exclude, matches)
}
