package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var lines = map[string]string{
	"npx -y notes@2 -y a":                      "npm notes@2||[]|[-y a]",
	"/usr/bin/npx --yes -- @acme/notes":        "npm @acme/notes||[]|[]",
	"npx -p a --package=b c d":                 "npm a|c|[{--package b}]|[d]",
	"npm exec notes -- --port 1":               "npm notes||[]|[--port 1]",
	"uvx -q -p 3.12 --offline --from=a[b] c d": "pypi a[b]|c|[{-p 3.12} {--offline }]|[d]",
	"uv tool run demo==1":                      "pypi demo==1||[]|[]",
	"docker run -it --rm -e A=1 b:2 run":       "oci b:2||[{-it } {-e A=1}]|[run]",
	"npx -y":                                   "",
	"uvx --from demo":                          "",
	"docker run --name":                        "",
	"uv run demo":                              "",
	"":                                         "",
}

func TestParse(t *testing.T) {
	for command, want := range lines {
		got := ""
		if l, ok := Parse(strings.Fields(command)); ok {
			got = fmt.Sprintf("%s %s|%s|%v|%v", l.Source, l.Spec, l.Program, l.Options, l.Args)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

// FuzzParse checks that a line with another package reads the same in all else.
func FuzzParse(f *testing.F) {
	for command := range lines {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		words := strings.Split(command, " ")
		line, ok := Parse(words)
		if !ok {
			return
		}
		if same := line.WithSpec(line.Spec); !slices.Equal(same, words) {
			t.Errorf("%q became %q", words, same)
		}
		other, _ := Parse(line.WithSpec("other"))
		sameRest := other.Program == line.Program && slices.Equal(other.Options, line.Options) &&
			slices.Equal(other.Args, line.Args)
		if other.Spec != "other" || !sameRest {
			t.Errorf("%+v became %+v", line, other)
		}
	})
}
