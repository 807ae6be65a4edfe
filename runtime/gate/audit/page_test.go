package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func pageBefore(t *testing.T, dir string, filter Filter, before string, room int) Page {
	t.Helper()
	position, err := ParsePosition(before)
	must(t, err)
	page, err := ReadPage(t.Context(), dir, filter, position, room)
	must(t, err)
	return page
}

// scrambleTimes gives every stored call one of three times, as a coarse clock that is set back and forth would.
func scrambleTimes(t *testing.T, dir string, random *rand.Rand) {
	t.Helper()
	segments, err := listSegments(dir)
	must(t, err)
	for _, s := range segments {
		data, err := os.ReadFile(s.path(dir))
		must(t, err)
		data = regexp.MustCompile(`"time":"[^"]+"`).ReplaceAllFunc(data, func([]byte) []byte {
			return fmt.Appendf(nil, `"time":"2026-01-01T00:00:0%d.000000Z"`, random.IntN(3))
		})
		must(t, os.WriteFile(s.path(dir), data, 0o600))
	}
}

func TestPagesNeitherSkipNorRepeat(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		dir := t.TempDir()
		logs := []*Log{newLog(t, dir), newLog(t, dir), newLog(t, dir), newLog(t, dir)}
		for _, log := range logs {
			log.segmentBytes = 2000
		}
		filter := Filter{Limit: 1 + random.IntN(9), Failed: seed%2 == 1}
		var want, got []string
		for i := range 150 {
			log, failed := logs[random.IntN(3)], random.IntN(3) == 0
			must(t, log.End(begin(t, log, Call{Tool: strconv.Itoa(i)}), []byte("{}"), failed))
			if failed || !filter.Failed {
				want = append(want, strconv.Itoa(i))
			}
		}
		scrambleTimes(t, dir, random)
		for before, more := "", true; more; more = before != "" {
			page := pageBefore(t, dir, filter, before, 1<<20)
			if len(page.Lines) == 0 || (page.Older != nil && len(page.Lines) != filter.Limit) {
				t.Fatalf("seed %d: a page of %d calls", seed, len(page.Lines))
			}
			for _, line := range page.Lines {
				got = append(got, line.Summary().Tool)
			}
			before = page.Older.String()
			log := logs[random.IntN(4)]
			must(t, log.End(begin(t, log, Call{Tool: "later"}), []byte("{}"), true))
		}
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestAPageOpensNoNewerSegment(t *testing.T) {
	dir := t.TempDir()
	log := newLog(t, dir)
	log.segmentBytes = 1
	for _, tool := range []string{"a", "b", "c"} {
		run(t, log, Call{Tool: tool}, "{}")
	}
	older := pageBefore(t, dir, Filter{Limit: 1}, "", 1<<20).Older.String()
	unreadable := []byte(`{"v":99,"call":1}` + "\n")
	must(t, os.WriteFile(segment{writer: 1, sequence: 3}.path(dir), unreadable, 0o600))
	page := pageBefore(t, dir, Filter{Limit: 5}, older, 1<<20)
	if len(page.Lines) != 2 || page.Lines[0].Summary().Tool != "a" || page.Older != nil {
		t.Errorf("got %+v", page)
	}
}

func TestAPageKeepsToItsRoom(t *testing.T) {
	dir := t.TempDir()
	log := newLog(t, dir)
	for i := range 10 {
		run(t, log, Call{Tool: strconv.Itoa(i), Arguments: []byte(`"` + strings.Repeat("x", 10_000) + `"`)}, "{}")
	}
	page := pageBefore(t, dir, Filter{Limit: 8}, "", 35_000)
	if len(page.Lines) != 3 || page.Omitted != 5 || page.Lines[2].Summary().Tool != "9" {
		t.Fatalf("%d kept, %d omitted", len(page.Lines), page.Omitted)
	}
	next := pageBefore(t, dir, Filter{Limit: 1}, page.Older.String(), 1)
	if len(next.Lines) != 1 || next.Lines[0].Summary().Tool != "6" {
		t.Errorf("the next page is %+v", next)
	}
}

func TestSearchFindsArgumentsAsTheyAreSeen(t *testing.T) {
	dir := t.TempDir()
	log := newLog(t, dir)
	for _, call := range [][2]string{
		{"escaped", `{"q":"Caf\u00e9 \ud83d\ude00 \u003cb\u003e a\/b"}`},
		{"plain", `{"q":"CAFÉ 😀 東京"}`},
		{"decomposed", `{"q":"cafe\u0301"}`},
		{"windows", `{"path":"C:\\new\\table","say":"\"hi\"\nthere\u202e"}`},
		{"number", `{"id":9007199254740993,"ms":5}`},
		{"cut", `{"q":"na\u00efve","rest":"` + strings.Repeat("x", ArgumentsCut) + `"}`},
	} {
		run(t, log, Call{Tool: call[0], Arguments: []byte(call[1])}, `"result"`)
	}
	must(t, log.Refuse(&Call{Tool: "refused", Arguments: []byte(`{"ms":"late"}`)}, "reason", 0))
	for text, want := range map[string]string{
		"café": "escaped plain decomposed", `caf\u00e9`: "escaped plain decomposed", "😀": "escaped plain",
		"<b> a/b": "escaped", "東京": "plain", `C:\new\table`: "windows", `C:\\new`: "windows",
		`"hi"`: "windows", `\"hi\"\nthere\u{202e}`: "windows", `"id": 9007199254740993`: "number",
		"naïve": "cut", "late": "refused", `\`: "windows",
		"u00e9": "", "result": "", "reason": "", "argumentsBytes": "", "plain": "",
	} {
		if got := tools(records(t, dir, Filter{Search: text})); got != want {
			t.Errorf("%s finds %q, want %q", text, got, want)
		}
	}
	conceal := func(record *Record) {
		if record.Tool == "plain" {
			record.Arguments = []byte(Hidden)
		}
	}
	if got := tools(records(t, dir, Filter{Search: "😀", Conceal: conceal})); got != "escaped" {
		t.Errorf("with one call concealed, the search finds %q", got)
	}
}

func FuzzPositionAndSearch(f *testing.F) {
	for _, seed := range []string{"1.2.3_2.1.0", "1.-1.9", `\ud83d\u{202e}\`, `"a": "é\n"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if position, err := ParsePosition(text); err == nil && position.String() != text {
			t.Errorf("%q is read as %q", text, position)
		}
		stored := []byte("{" + text)
		if !strings.Contains(text, `\u{`) && !newSearch(string(stored)).finds(stored) {
			t.Errorf("%q does not find itself", stored)
		}
	})
}
