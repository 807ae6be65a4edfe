package catalogue

import (
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/server/upstream"
)

const (
	// cacheBytes is about how much a table keeps alive.
	cacheBytes = 4 << 20
	// entryOverhead is added to the size of each cached value, which bounds how many small ones are kept.
	entryOverhead = 16 << 10
	// namingsKept is for how many prefixes, filters and renames one server's lists are kept read.
	namingsKept = 4
)

// Cache lets sessions that are served the same lists share the work of reading and encoding them.
// It is safe for concurrent use.
type Cache struct {
	seed  maphash.Seed
	parts *parts
	lists table[listKey, jsontext.Value]
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{seed: maphash.MakeSeed(), parts: &parts{ofList: map[weak.Pointer[upstream.Catalogue]][]*part{}}}
}

// parts keeps what was read of a server's lists for as long as something else holds those lists. A limit on the
// total would have each merge of many servers push out what the next one needs.
type parts struct {
	mu     sync.Mutex
	ofList map[weak.Pointer[upstream.Catalogue]][]*part // oldest first
}

func (c *parts) get(lists *upstream.Catalogue, naming string) *part {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.ofList[weak.Make(lists)] {
		if p.naming == naming {
			return p
		}
	}
	return nil
}

func (c *parts) add(lists *upstream.Catalogue, p *part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := weak.Make(lists)
	kept, known := c.ofList[key]
	if !known {
		runtime.AddCleanup(lists, c.drop, key)
	}
	if len(kept) == namingsKept {
		kept = slices.Delete(kept, 0, 1)
	}
	c.ofList[key] = append(kept, p)
}

func (c *parts) drop(key weak.Pointer[upstream.Catalogue]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.ofList, key)
}

// table is a map that drops its oldest values once it holds more than cacheBytes. The newest always stays.
type table[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
	order  []sized[K] // oldest first
	size   int
}

type sized[K any] struct {
	key  K
	size int
}

func (t *table[K, V]) get(key K) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found := t.values[key]
	return value, found
}

// add stores a value and returns it, or returns the one that another goroutine has stored first.
func (t *table[K, V]) add(key K, value V, size int) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first, found := t.values[key]; found {
		return first
	}
	if t.values == nil {
		t.values = map[K]V{}
	}
	size += entryOverhead
	t.values[key] = value
	t.order = append(t.order, sized[K]{key, size})
	t.size += size
	for t.size > cacheBytes && len(t.order) > 1 {
		oldest := t.order[0]
		delete(t.values, oldest.key)
		t.size -= oldest.size
		t.order = slices.Delete(t.order, 0, 1)
	}
	return value
}
