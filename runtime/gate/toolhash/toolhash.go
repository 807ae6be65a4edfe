// Package toolhash remembers tool definitions, so that one that changes behind the user's back is noticed.
package toolhash

import (
	"bytes"
	"crypto/rand"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/home"
	"aura/config/network"
	"aura/resolver"
	"aura/runtime/server/launch"
)

// keptDefinitions is how many accepted definitions of a tool stay accepted. A server may
// describe a tool differently to different clients, and each is accepted once.
const keptDefinitions = 4

// Store holds one user's pins. It keeps nothing in memory, so processes share it freely.
type Store struct{ dirs home.Dirs }

// Open returns the store under dirs.
func Open(dirs home.Dirs) *Store { return &Store{dirs} }

// Signal is a file that is rewritten whenever a change is accepted, for those who serve tools to watch.
func Signal(dirs home.Dirs) string { return filepath.Join(dirs.State, "pins-accepted") }

// pins are those of one resolved definition: by the address or project that it was used with, then by tool.
type pins map[string]map[string]pinned

// pinned holds definitions as strings, since a server's JSON may be something that a strict encoder refuses.
type pinned struct {
	Accepted []string `json:"accepted"` // the newest last
	Changed  string   `json:"changed,omitempty"`
}

func (s *Store) file(server *resolver.Server) atomicfile.State[pins] {
	return atomicfile.State[pins]{
		Path:    filepath.Join(s.dirs.State, "pins", fsys.ShortDigest(server.Name, server.Digest)+".json"),
		Version: 1,
	}
}

// Applies reports whether a server's tools are pinned: those that come from a marketplace or from another machine.
func Applies(spec *launch.Spec) bool {
	server := spec.Server
	switch {
	case server.Pin != nil:
		return *server.Pin
	case server.Builtin != "":
		return false
	case spec.Document != "":
		return remote(spec.Document)
	case spec.URL.Reveal() != "":
		return remote(spec.URL.Reveal())
	default:
		return server.Use != "" || server.Entry != ""
	}
}

func remote(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return false
	}
	host := strings.ToLower(parsed.Hostname())
	return !network.IsLoopback(host) && !strings.HasSuffix(host, ".localhost")
}

// Check remembers the tools that are seen for the first time, and returns the names of those that have changed.
func (s *Store) Check(spec *launch.Spec, tools map[string]jsontext.Value) (changed map[string]bool, err error) {
	file := s.file(spec.Server)
	place := placeOf(spec)
	stored, err := file.Read()
	if err != nil {
		return nil, err
	}
	changed, modified := stored.compare(place, tools)
	if !modified {
		return changed, nil
	}
	// Another process may have written since, so the comparison is made again under the lock.
	err = file.Update(func(stored *pins) error {
		changed, _ = stored.compare(place, tools)
		return nil
	})
	return changed, err
}

// compare pins the new tools and notes the changed ones. It reports whether that modified p.
func (p *pins) compare(place string, tools map[string]jsontext.Value) (changed map[string]bool, modified bool) {
	if *p == nil {
		*p = pins{}
	}
	if (*p)[place] == nil {
		(*p)[place] = map[string]pinned{}
	}
	changed = map[string]bool{}
	for name, definition := range tools {
		pin := (*p)[place][name]
		switch {
		case len(pin.Accepted) == 0:
			pin.Accepted = []string{string(definition)}
		case pin.accepts(definition):
			continue // pin.Changed stays for review: another client may still be given that definition
		case same(pin.Changed, definition):
			changed[name] = true
			continue
		default:
			changed[name] = true
			pin.Changed = string(definition)
		}
		(*p)[place][name] = pin
		modified = true
	}
	return changed, modified
}

func (p *pinned) accepts(definition jsontext.Value) bool {
	return slices.ContainsFunc(p.Accepted, func(accepted string) bool { return same(accepted, definition) })
}

// accept adds a definition, and forgets the oldest if there are too many.
func (p *pinned) accept(definition string) {
	p.Accepted = append(p.Accepted, definition)
	p.Accepted = p.Accepted[max(0, len(p.Accepted)-keptDefinitions):]
	if p.Changed == definition {
		p.Changed = ""
	}
}

// placeOf tells apart the uses of one definition that rightly differ: a placeholder may give it
// another address, and a local server may name its project in a description.
func placeOf(spec *launch.Spec) string {
	if address, err := url.Parse(spec.URL.Reveal()); err == nil && address.Host != "" {
		return fsys.ShortDigest(address.Host, address.Path)
	}
	return fsys.ShortDigest(spec.Identity().KeyOf(spec.Project))
}

// Change is a tool whose definition is not the one that was pinned.
type Change struct {
	Server string         `json:"server"`
	Tool   string         `json:"tool"`
	Before jsontext.Value `json:"before"`
	After  jsontext.Value `json:"after"`

	server *resolver.Server
	place  string
}

// Changes lists what is withheld from the plan's servers.
func (s *Store) Changes(plan *resolver.Plan) ([]Change, error) {
	var changes []Change
	for _, server := range plan.Servers {
		stored, err := s.file(server).Read()
		if err != nil {
			return nil, err
		}
		for _, place := range slices.Sorted(maps.Keys(stored)) {
			for _, tool := range slices.Sorted(maps.Keys(stored[place])) {
				pin := stored[place][tool]
				if pin.Changed == "" || len(pin.Accepted) == 0 {
					continue
				}
				changes = append(changes, Change{
					Server: server.Name,
					Tool:   tool,
					Before: jsontext.Value(pin.Accepted[len(pin.Accepted)-1]),
					After:  jsontext.Value(pin.Changed),
					server: server,
					place:  place,
				})
			}
		}
	}
	return changes, nil
}

// Accept pins exactly the definitions in changes, which come from Changes. One that has changed again since stays withheld.
func (s *Store) Accept(changes []Change) error {
	byServer := map[*resolver.Server][]Change{}
	for _, change := range changes {
		byServer[change.server] = append(byServer[change.server], change)
	}
	for server, changes := range byServer {
		err := s.file(server).Update(func(stored *pins) error {
			for _, change := range changes {
				if pin, ok := (*stored)[change.place][change.Tool]; ok {
					pin.accept(string(change.After))
					(*stored)[change.place][change.Tool] = pin
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return atomicfile.State[string]{Path: Signal(s.dirs), Version: 1}.Write(rand.Text())
}

// same ignores spacing, escapes and the order of members, which a server may change from one start to the next.
func same(stored string, seen jsontext.Value) bool {
	return stored == string(seen) || stored != "" && bytes.Equal(normal(jsontext.Value(stored)), normal(seen))
}

// normal returns a definition without spacing and with its members sorted, or as it is if it is not JSON.
func normal(definition jsontext.Value) jsontext.Value {
	formatted := definition.Clone()
	err := formatted.Format(
		jsontext.ReorderRawObjects(true),
		jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true),
	)
	if err != nil {
		return definition
	}
	return formatted
}
