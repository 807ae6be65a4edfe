package replay

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/wire"
)

func FuzzAnUpdateChangesOnlyWhatIsExpected(f *testing.F) {
	f.Add(`{"tool": "a__b", /* why */ "arguments": {"n": 1e400}, "expect": {"contains": "x", "isError": true},}`)
	f.Add("\ufeff{\r\n\t\"expect\": {\"decision\": \"deny\"}, // why\r\n\t\"tool\": \"a\"\r\n}")
	f.Fuzz(func(t *testing.T, source string) {
		test, faults := parse("a.jsonc", []byte(source))
		if faults.HasErrors() {
			return
		}
		test.Expect = Expectation{Contains: jsontext.Value(`"new"`)}
		text, err := test.encode("a.jsonc")
		if err != nil {
			t.Fatal(err)
		}
		again, faults := parse("a.jsonc", text)
		sameCall := again.Tool == test.Tool && string(again.Arguments) == string(test.Arguments)
		if !sameCall || string(wire.Encode(again.Expect)) != `{"contains":"new"}` {
			t.Errorf("it becomes %q, %v", text, faults)
		}
	})
}
