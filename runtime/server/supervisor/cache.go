package supervisor

import (
	"bytes"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/identity"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

const (
	// keptFiles is how many cache files of one server stay on disk.
	keptFiles = 32
	// shortestSecret is the least length of a secret that is looked for in a catalogue: less would match by chance.
	shortestSecret = 6
)

type cacheKey struct {
	definition   string // Spec.CatalogueKey
	capabilities string // a digest of the client's
}

func (k cacheKey) catalogueFile() string { return k.definition + "-" + k.capabilities + ".json" }
func (k cacheKey) erasFile() string      { return k.definition + ".json" }

func isCatalogueFile(name string) bool {
	return strings.Contains(name, "-") && strings.HasSuffix(name, ".json")
}

// cacheEntry is what a server listed when it last started, for one kind of client.
type cacheEntry struct {
	key       cacheKey
	catalogue *upstream.Catalogue // nil if it is not known
	eras      upstream.Eras
	used      time.Time
}

// cacheEntryOf returns a server's entry, from disk if need be.
func (s *Supervisor) cacheEntryOf(spec *launch.Spec, hello upstream.Hello) *cacheEntry {
	capabilities := hello.Capabilities.Clone()
	if err := capabilities.Canonicalize(); err != nil {
		capabilities = jsontext.Value(wire.Empty)
	}
	key := cacheKey{definition: spec.CatalogueKey, capabilities: fsys.ShortDigest(string(capabilities))[:16]}

	var inMemory bool
	s.locked(func() { _, inMemory = s.cache[key] })
	fromDisk := &cacheEntry{key: key}
	if folder := s.cacheFolder(spec); !inMemory && folder != "" {
		fromDisk.catalogue = readCached[*upstream.Catalogue](filepath.Join(folder, key.catalogueFile()))
		fromDisk.eras = readCached[upstream.Eras](filepath.Join(folder, key.erasFile()))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache[key] == nil {
		s.cache[key] = fromDisk
	}
	entry := s.cache[key]
	entry.used = time.Now()
	return entry
}

// cacheFolder returns where a server's catalogues are kept, or "". A built-in server has none: it changes with aura
// itself, and starts at once. The format's version is part of the path.
func (s *Supervisor) cacheFolder(spec *launch.Spec) string {
	if s.options.CacheDir == "" || spec.Server.Builtin != "" {
		return ""
	}
	return filepath.Join(s.options.CacheDir, "v1", identity.Name(spec.Owner), url.PathEscape(spec.Server.Name)+".d")
}

// readCached returns the zero value for a file that cannot be read, which is as good as none.
func readCached[T any](path string) T {
	var value, none T
	data, err := os.ReadFile(path)
	if err != nil {
		return none
	}
	err = json.Unmarshal(data, &value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return none
	}
	return value
}

// LastListed returns the newest catalogue that is kept of a server, under any definition; or nil.
func (s *Supervisor) LastListed(spec *launch.Spec) *upstream.Catalogue {
	folder := s.cacheFolder(spec)
	for _, file := range newestFirst(folder) {
		if isCatalogueFile(file.Name()) {
			return readCached[*upstream.Catalogue](filepath.Join(folder, file.Name()))
		}
	}
	return nil
}

// cacheCatalogue keeps what a server has listed at its start. If that is what was cached, it returns the cached
// catalogue, since the router tells catalogues apart by pointer.
func (r *run) cacheCatalogue(catalogue *upstream.Catalogue, eras upstream.Eras) *upstream.Catalogue {
	s := r.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := r.cached
	if r.dial == nil { // the definition of a client's own server is never seen again
		s.checked[entry.key.definition] = true
	}
	newEras := eras != entry.eras
	for key, other := range s.cache {
		if key.definition == entry.key.definition {
			other.eras = eras
		}
	}
	newCatalogue := !catalogue.Equal(entry.catalogue)
	if newCatalogue {
		entry.catalogue = catalogue
		r.shareCatalogue(catalogue)
	}

	folder := s.cacheFolder(r.spec)
	if folder == "" || !newCatalogue && !newEras {
		return entry.catalogue
	}
	// Without its cache a server is only slower to list, so a failure to write is no error.
	s.background(func() {
		if newEras {
			_ = atomicfile.WriteCache(filepath.Join(folder, entry.key.erasFile()), wire.Encode(eras))
		}
		if newCatalogue {
			_ = writeCatalogue(filepath.Join(folder, entry.key.catalogueFile()), catalogue, r.spec.Secrets)
		}
		prune(folder)
	})
	return entry.catalogue
}

// shareCatalogue gives a new catalogue to the other slots that go by the same cache entry, having no process to ask.
// The caller holds the lock.
func (r *run) shareCatalogue(catalogue *upstream.Catalogue) {
	for _, slot := range r.supervisor.slots {
		hasProcess := slot.ready.Load() != nil || slot.relisting()
		if slot != r.slot && slot.cached == r.cached && !hasProcess {
			slot.catalogue.Store(catalogue)
			slot.announce()
		}
	}
}

// writeCatalogue writes nothing if the server has put one of its secrets in what it lists.
func writeCatalogue(path string, catalogue *upstream.Catalogue, secrets []secret.Value) error {
	data := encodeCatalogue(catalogue)
	for _, value := range secrets {
		quoted := wire.Quote(value.Reveal())
		escaped := quoted[1 : len(quoted)-1]
		if len(value.Reveal()) >= shortestSecret && bytes.Contains(data, escaped) {
			return nil
		}
	}
	return atomicfile.WriteCache(path, data)
}

// encodeCatalogue writes the items byte for byte, which marshalling would not.
func encodeCatalogue(catalogue *upstream.Catalogue) []byte {
	var lists []jsontext.Value
	for _, list := range catalogue.Lists {
		encoded := wire.Object{}.
			With("items", wire.Array(list.Items)).
			With("warning", wire.Quote(list.Warning))
		lists = append(lists, encoded.Value())
	}
	greeting := wire.Object{}.
		With("capabilities", catalogue.Greeting.Capabilities).
		With("server", catalogue.Greeting.Server).
		With("instructions", wire.Quote(catalogue.Greeting.Instructions))
	return wire.Object{}.With("greeting", greeting.Value()).With("lists", wire.Array(lists)).Value()
}

// prune removes all but the newest files of a server's cache.
func prune(folder string) {
	files := newestFirst(folder)
	for _, file := range files[min(keptFiles, len(files)):] {
		_ = os.Remove(filepath.Join(folder, file.Name()))
	}
}

func newestFirst(folder string) []fs.FileInfo {
	entries, _ := os.ReadDir(folder) // a folder that cannot be read is as good as empty
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
