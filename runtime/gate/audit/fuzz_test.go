package audit

import (
	"testing"

	"aura/runtime/wire"
)

// The reader finds members by their keys without parsing, so text that looks like a key must not mislead it.
func FuzzACallIsReadAsItWasRecorded(f *testing.F) {
	f.Add(`a","decision":"deny`, "ms", `,"ms":1,"failed":true`, false)
	f.Add("a__b", "failed", "}\n{", true)
	f.Fuzz(func(t *testing.T, tool, key, value string, failed bool) {
		dir := t.TempDir()
		log := newLog(t, dir)
		object := wire.Object{}.With("a", wire.Quote(value)).With(key, wire.Quote(value)).Value()
		must(t, log.End(begin(t, log, Call{Client: value, Tool: tool, Arguments: object}), object, failed))
		if all := records(t, dir, Filter{}); len(all) != 1 || all[0].Failed != failed {
			t.Errorf("the records are %+v", all)
		}
	})
}

func FuzzDamageCostsOnlyItsOwnLines(f *testing.F) {
	const call = callPrefix + `1,"time":"2030-01-01T00:00:00.000000Z","tool":"a","decision":"allow","arguments":{}}` + "\n"
	f.Add(call[:40] + "}")
	f.Add(call + endPrefix + `1,"ms":}`)
	f.Fuzz(func(t *testing.T, damage string) {
		p := parser{matcher: Filter{}.compile(), open: map[uint64]int{}}
		if _, err := p.parse([]byte(damage+"\n"+call), "segment"); err != nil {
			return // a later format
		}
		var last Summary
		for _, line := range p.lines {
			last = line.Summary()
			_ = line.arguments()
		}
		if last.Tool != "a" || last.Milliseconds != nil {
			t.Errorf("the last call is %+v", last)
		}
	})
}
