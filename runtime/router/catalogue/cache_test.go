package catalogue

import (
	"runtime"
	"testing"

	"aura/resolver"
	"aura/runtime/server/upstream"
)

func TestATableDropsItsOldestValuesAndKeepsTheNewest(t *testing.T) {
	var cached table[int, string]
	cached.add(1, "first", cacheBytes/3)
	if got := cached.add(1, "late", cacheBytes/3); got != "first" {
		t.Errorf("a second value for one key gave %q", got)
	}
	cached.add(2, "second", cacheBytes/3)
	cached.add(3, "third", cacheBytes/3)
	for key, want := range map[int]bool{1: false, 2: true, 3: true} {
		if _, found := cached.get(key); found != want {
			t.Errorf("key %d: found is %v", key, found)
		}
	}

	cached.add(4, "too large", 2*cacheBytes)
	if _, found := cached.get(4); !found || len(cached.values) != 1 {
		t.Errorf("after a value over the limit, it holds %v", cached.values)
	}
}

func TestListsAreReadOnceAndKeptOnlyWhileInUse(t *testing.T) {
	cache, server := NewCache(), &resolver.Server{Name: "db"}
	read := map[*upstream.Catalogue]*part{}
	for range 1000 {
		lists := &upstream.Catalogue{}
		read[lists] = cache.part(server, lists)
	}
	for lists, first := range read {
		if cache.part(server, lists) != first {
			t.Fatal("a server's lists were read again")
		}
	}
	clear(read)
	for kept := 1; kept > 0; {
		runtime.GC()
		cache.parts.mu.Lock()
		kept = len(cache.parts.ofList)
		cache.parts.mu.Unlock()
	}
}
