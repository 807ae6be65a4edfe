package marketplace

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"aura/config/diag"
	"aura/config/fault"
)

// Query is a search. An entry matches when each word is somewhere in its name, text, tags or tools.
type Query struct {
	Text     string // empty matches everything
	Language string // searched as well as English
	Kind     Kind   // empty means any
	Limit    int    // zero means no limit

	Category string // empty means any; case does not matter
	Count    bool   // fill in Found.Categories, which takes reading every match
}

// Found is the result of a search.
type Found struct {
	Entries []*Entry // best first
	More    int      // how many more match
	Suggest string   // with no match, a name that the query may be a misspelling of
	Gaps    []string // what was not searched, and why
	// Categories counts the matches of each category, whichever one the query asks for.
	Categories map[string]int
}

type hit struct {
	source *Source
	slot   *slot
	score  int

	categories []string // known only if the query needs them
}

// Search ranks the entries that match. Only those that it returns are decoded whole.
func (s Sources) Search(query Query) Found {
	words := ParseKeywords(query.Text)
	var found Found
	s, found.Gaps = s.searchable(query.Kind, words)
	var hits []hit
	for _, source := range s {
		for _, slot := range source.index().slots {
			hits = append(hits, hit{source: source, slot: slot})
		}
	}
	var scoring fault.Group
	for part := range slices.Chunk(hits, max(256, len(hits)/runtime.GOMAXPROCS(0)+1)) {
		scoring.Go(func() {
			m := matcher{query: query, words: words}
			for i := range part {
				part[i].score, part[i].categories = m.score(part[i].slot)
			}
		})
	}
	scoring.Wait()
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.score == 0 })
	if query.Count {
		found.Categories = countCategories(hits)
	}
	if query.Category != "" {
		isAsked := func(category string) bool { return strings.EqualFold(category, query.Category) }
		hits = slices.DeleteFunc(hits, func(h hit) bool { return !slices.ContainsFunc(h.categories, isAsked) })
	}
	// Among equals, each source keeps its place and its own order.
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })

	for i, h := range hits {
		if query.Limit > 0 && len(found.Entries) == query.Limit {
			found.More = len(hits) - i
			break
		}
		if h.slot.official && !h.source.installable(h.slot) {
			continue
		}
		if entry, err := h.source.decode(h.slot); err == nil {
			found.Entries = append(found.Entries, entry)
		}
	}
	if len(hits) == 0 {
		found.Suggest = diag.Closest(query.Text, s.names())
	}
	return found
}

// countCategories counts each category under the first spelling that it meets.
func countCategories(hits []hit) map[string]int {
	counts := map[string]int{}
	spellings := map[string]string{}
	for _, h := range hits {
		for _, category := range h.categories {
			key := strings.ToLower(category)
			spellings[key] = cmp.Or(spellings[key], category)
			counts[spellings[key]]++
		}
	}
	return counts
}

// searchable puts, in place of each registry that is read on demand, what it has for the words.
func (s Sources) searchable(kind Kind, words Keywords) (listed Sources, gaps []string) {
	for _, source := range s {
		if !source.OnDemand() {
			listed = append(listed, source)
			continue
		}
		if source.registry.freshness == Offline || kind != "" && kind != Server {
			continue
		}
		found, gap, err := source.registry.search(words)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("the marketplace %q was not searched: %v", source.Name, err))
			continue
		}
		if gap != "" {
			gaps = append(gaps, fmt.Sprintf("in the marketplace %q, %s", source.Name, gap))
		}
		listed = append(listed, found)
	}
	return listed, gaps
}

// matcher scores entries for one goroutine.
type matcher struct {
	query   Query
	words   Keywords
	lowered []byte
}

// searched is the part of an item that a search reads.
type searched struct {
	Title       string   `json:"name"`
	Aliases     []string `json:"aliases"`
	Type        Kind     `json:"type"`
	Summary     string   `json:"summary"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Categories  []string `json:"categories"`
	Tools       []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

// score returns 0 for an entry that does not match.
func (m *matcher) score(slot *slot) (points int, categories []string) {
	total, rest := m.words.scoreName(slot.name)
	nameDecides := m.query.Kind == "" && m.query.Category == "" && !m.query.Count
	if len(rest) == 0 && nameDecides {
		return total, nil
	}
	raw := slot.raw[len(slot.raw)-1]
	if !m.mayHold(raw, rest) {
		return 0, nil
	}
	it, local := m.read(slot, raw)
	prefix, _, _ := strings.Cut(slot.id, ".")
	kind := cmp.Or(it.Type, Kind(prefix))
	if m.query.Kind != "" && m.query.Kind != kind {
		return 0, nil
	}
	details := []string{it.Description, local.Description, slot.name}
	for _, tool := range it.Tools {
		details = append(details, tool.Name)
	}
	points = rest.addFields(total,
		field{nameStartPoints, it.Aliases},
		field{titlePoints, []string{it.Title, local.Title}},
		field{tagPoints, it.Tags},
		field{tagPoints, it.Categories},
		field{summaryPoints, []string{it.Summary, local.Summary}},
		field{detailPoints, details},
	)
	return points, it.Categories
}

func (m *matcher) read(slot *slot, raw []byte) (it searched, local Translation) {
	if slot.official {
		server, _ := readRow(raw)
		return searched{Title: server.Title, Type: Server, Summary: server.Description}, local
	}
	_ = json.Unmarshal(raw, &it) // a bad item is dropped when it is decoded whole
	if cmp.Or(m.query.Language, English) != English {
		var translations struct {
			Localized map[string]Translation `json:"localized"`
		}
		_ = json.Unmarshal(raw, &translations)
		local = translations.Localized[m.query.Language]
	}
	return it, local
}

// mayHold rules an item out from its bytes, which is many times faster than decoding it.
// Only words that JSON writes as they are can be ruled out so.
func (m *matcher) mayHold(raw []byte, words []string) bool {
	if len(words) == 0 || escapesASCII(raw) {
		return true
	}
	m.lowered = append(m.lowered[:0], raw...)
	for i, c := range m.lowered {
		if 'A' <= c && c <= 'Z' {
			m.lowered[i] = c + 'a' - 'A'
		}
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		verbatim := strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
		return verbatim && !bytes.Contains(m.lowered, []byte(word))
	})
}

// escapesASCII reports whether JSON text writes a printable ASCII character as an escape, as few encoders do.
func escapesASCII(raw []byte) bool {
	for {
		_, rest, found := bytes.Cut(raw, []byte(`\u00`))
		if !found {
			return false
		}
		if '2' <= rest[0] && rest[0] <= '7' {
			return true
		}
		raw = rest
	}
}
