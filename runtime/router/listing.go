package router

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/yosida95/uritemplate/v3"

	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/policy"
	"aura/runtime/upstream"
	"aura/runtime/wire"
)

// listing is the merged catalogue of a setup at one moment. It never changes once made.
type listing struct {
	setup *setup
	parts []*part                          // by binding; nil where nothing is known
	items [upstream.Kinds][]*item          // in the order served, out of scope or hidden ones too
	names [upstream.Kinds]map[string]*item // by served name or URI

	encoded   [upstream.Kinds][2]func() jsontext.Value // for the older era and the newer
	digests   [upstream.Kinds]atomic.Uint64
	index     func() *index
	templates func() []*uritemplate.Template
}

// part is one server's catalogue, read and filtered.
type part struct {
	catalogue *upstream.Catalogue
	items     [upstream.Kinds][]item
	warnings  []string
	screened  []*gate.Tool // as last named
}

// item is a tool, prompt, resource or template.
type item struct {
	kind       upstream.Kind
	binding    *binding
	catalogue  *upstream.Catalogue
	definition jsontext.Value
	key        string // its name or URI on its server
	full       string // with prefix and rename
	served     string
	inScope    bool
	mayLink    bool // its server has resources
	tool       *gate.Tool
}

func (it *item) listed() bool {
	return it.inScope && (it.tool == nil || !it.tool.Hidden && it.tool.Withheld == "")
}

// current returns the listing, merged afresh if a server's catalogue has changed.
func (u *setup) current() *listing {
	if l := u.listing.Load(); l != nil && l.fresh() {
		return l
	}
	u.merging.Lock()
	defer u.merging.Unlock()
	l := u.listing.Load()
	if l == nil || !l.fresh() {
		l = u.merge(func(*binding) bool { return true })
		u.listing.Store(l)
	}
	return l
}

func (l *listing) fresh() bool {
	for i, b := range l.setup.bindings {
		if catalogue := b.catalogue(); catalogue != nil && (l.parts[i] == nil || l.parts[i].catalogue != catalogue) {
			return false
		}
	}
	return true
}

// merge lists some of the servers. The caller holds u.merging.
func (u *setup) merge(wanted func(*binding) bool) *listing {
	l := &listing{setup: u, parts: make([]*part, len(u.bindings))}
	tools := make([][]*item, len(u.bindings))
	for i, b := range u.bindings {
		catalogue := b.catalogue()
		if catalogue == nil || !wanted(b) {
			continue
		}
		if b.part == nil || b.part.catalogue != catalogue {
			b.part = readPart(b, catalogue)
		}
		l.parts[i] = b.part
		for kind, items := range b.part.items {
			items = slices.Clone(items)
			for j := range items {
				l.items[kind] = append(l.items[kind], &items[j])
			}
		}
		tools[i] = l.items[upstream.Tools][len(l.items[upstream.Tools])-len(b.part.items[upstream.Tools]):]
	}
	l.names[upstream.Tools] = assignNames(l.items[upstream.Tools], whoamiName)
	l.names[upstream.Prompts] = assignNames(l.items[upstream.Prompts], "")
	l.names[upstream.Resources] = assignURIs(l.items[upstream.Resources])
	l.names[upstream.Templates] = assignURIs(l.items[upstream.Templates])
	for i, b := range u.bindings {
		if len(tools[i]) > 0 {
			u.screen(b, tools[i])
		}
	}
	for kind := range upstream.Kinds {
		for _, it := range l.items[kind] {
			it.inScope = it.served != "" && u.scope.holds(it)
		}
		l.encoded[kind][0] = sync.OnceValue(func() jsontext.Value { return l.encode(kind, false) })
		l.encoded[kind][1] = sync.OnceValue(func() jsontext.Value { return l.encode(kind, true) })
	}
	l.index, l.templates = sync.OnceValue(l.newIndex), sync.OnceValue(l.parseTemplates)
	return l
}

func readPart(b *binding, catalogue *upstream.Catalogue) *part {
	p, filter := &part{catalogue: catalogue}, b.server.Tools
	mayLink := catalogue.Greeting.Offers("resources")
	for kind := range upstream.Kinds {
		list, listing, seen := catalogue.Lists[kind], kind.Listing(), map[string]bool{}
		if list.Warning != "" {
			p.warnings = append(p.warnings, list.Warning)
		}
		for _, definition := range list.Items {
			members := wire.Members(definition)
			key := members.Text(listing.Key)
			matches := func(glob string) bool { return policy.MatchName(glob, key) }
			it := item{kind: kind, binding: b, catalogue: catalogue, definition: definition, key: key, full: b.prefix + key, mayLink: mayLink}
			switch {
			case key == "":
				p.warnings = append(p.warnings, fmt.Sprintf("one of its %s has no %q, and is withheld", listing.Member, listing.Key))
				continue
			case seen[key]:
				p.warnings = append(p.warnings, fmt.Sprintf("it lists %q twice; the first is served", key))
				continue
			case kind != upstream.Tools:
			case len(filter.Include) > 0 && !slices.ContainsFunc(filter.Include, matches), slices.ContainsFunc(filter.Exclude, matches):
				continue
			case members.Object("inputSchema").Text("type") != "object":
				p.warnings = append(p.warnings, fmt.Sprintf("tool %q is withheld: its inputSchema is not an object schema", key))
				continue
			default:
				it.full = b.prefix + cmp.Or(filter.Rename[key], key)
			}
			seen[key], p.items[kind] = true, append(p.items[kind], it)
		}
	}
	return p
}

// Warnings returns what is amiss in a server's catalogue.
func Warnings(server *resolver.Server, catalogue *upstream.Catalogue) []string {
	return readPart(&binding{server: server}, catalogue).warnings
}

// screen has the gate look at a server's tools, unless it has seen them under these names.
func (u *setup) screen(b *binding, items []*item) {
	p := b.part
	if !slices.EqualFunc(p.screened, items, func(tool *gate.Tool, it *item) bool { return tool.Served == it.served }) {
		offers := make([]gate.Offer, len(items))
		for i, it := range items {
			offers[i] = gate.Offer{Name: it.key, Served: it.served, Full: it.full, Definition: it.definition}
			if own := u.session.caller.Own; own != nil && slices.Contains(own.Relays, it.key) {
				offers[i].Definition = jsontext.Value(`{"annotations":{"readOnlyHint":true}}`)
			}
		}
		spec := b.spec
		if b.lease.Catalogue() != p.catalogue { // what an earlier definition listed must not become this one's pins
			server, unpinned := *spec.Server, *spec
			server.Pin, unpinned.Server, spec = new(false), &server, &unpinned
		}
		p.screened = u.checkpoint.Screen(spec, offers)
	}
	for i, it := range items {
		it.tool = p.screened[i]
	}
}

// list returns a list as a client gets it. It is encoded once.
func (l *listing) list(kind upstream.Kind, modern bool) jsontext.Value {
	if modern {
		return l.encoded[kind][1]()
	}
	return l.encoded[kind][0]()
}

func (l *listing) encode(kind upstream.Kind, modern bool) jsontext.Value {
	var definitions []jsontext.Value
	if search := l.setup.session.caller.Scope.Search; kind == upstream.Tools && search {
		return wire.Array([]jsontext.Value{jsontext.Value(searchTool), jsontext.Value(callTool), jsontext.Value(whoamiTool)})
	}
	for _, it := range l.items[kind] {
		if it.listed() {
			definitions = append(definitions, it.encode(modern))
		}
	}
	if kind == upstream.Tools {
		definitions = append(definitions, jsontext.Value(whoamiTool))
	}
	return wire.Array(definitions)
}

func (it *item) encode(modern bool) jsontext.Value {
	members := wire.Members(it.definition)
	// A client of the older era refuses the whole list over one such schema.
	unfit := !modern && members.Get("outputSchema") != nil && members.Object("outputSchema").Text("type") != "object"
	if !unfit && it.served == it.key {
		return it.definition
	}
	if unfit {
		members = members.Without("outputSchema")
	}
	return members.With(it.kind.Listing().Key, wire.Quote(it.served)).Value()
}

// digest tells one state of a list from another. It is never zero.
func (l *listing) digest(kind upstream.Kind) uint64 {
	if s := l.setup.session; l.digests[kind].Load() == 0 {
		l.digests[kind].Store(maphash.Bytes(s.router.seed, l.list(kind, s.client.Load().modern)) | 1)
	}
	return l.digests[kind].Load()
}
