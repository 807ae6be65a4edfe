package config_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/home"
)

const revisable = `{"mcp": {"db": {
  "command": [
    "db", // the program
    "--token", "literal-4f9a8b7c6d5e", // from the console
    "--verbose",
  ],
  "env": {
    "PORT": 5432, // a number
    "API_KEY": "another-9f8e7d6c5b4a",
  },
}}}`

func TestARevisionChangesOnlyWhatDiffers(t *testing.T) {
	cases := map[string]struct {
		from, to string   // in the masked entry
		file     []string // the same change in the file, as pairs of old and new
		stored   map[string]string
		refusal  string
	}{
		"nothing":         {},
		"a number":        {from: "5432", to: "1", file: []string{"5432", "1"}},
		"an item":         {from: "--verbose", to: "-q", file: []string{"--verbose", "-q"}},
		"one item less":   {from: `, "--verbose"`, file: []string{"    \"--verbose\",\n", ""}},
		"one item more":   {from: `bose"`, to: `bose", "-x"`, file: []string{"bose\",\n", "bose\",\n    \"-x\",\n"}},
		"half of a mask":  {from: "***2***", to: "***", refusal: "stands for no secret"},
		"an unknown mask": {from: "***2***", to: "***3***", refusal: "stands for no secret"},
		"a command line": {
			from: `["db", "--token", "***1***", "--verbose"]`, to: `"pg --token ***1*** --verbose"`,
			file: []string{`"db", //`, `"pg", //`},
		},
		"a typed secret": {
			from: "***2***", to: "typed-1a2b3c4d5e6f",
			file:   []string{"another-9f8e7d6c5b4a", "{secret:db-api-key}"},
			stored: map[string]string{"db-api-key": "typed-1a2b3c4d5e6f"},
		},
		"a masked secret that moves": {
			from: "API_KEY", to: "OTHER",
			file:   []string{`"API_KEY": "another-9f8e7d6c5b4a"`, `"OTHER": "{secret:db-api-key}"`},
			stored: map[string]string{"db-api-key": "another-9f8e7d6c5b4a"},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			keeper := config.Keeper{Lookup: func(string) (string, bool, error) { return "", false, nil }}
			revise := func(e *config.Editor) error {
				shown, err := config.MaskEntry("db", e.Root().Get("mcp", "db").JSON())
				if err != nil {
					return err
				}
				masked := shown.JSON()
				if err := masked.Format(jsontext.SpaceAfterComma(true)); err != nil {
					return err
				}
				typed := strings.Replace(string(masked), c.from, c.to, 1)
				return e.ReviseServer(shown, config.Revision{Definition: jsontext.Value(typed)}, &keeper)
			}
			got, err := config.Edit("aura.jsonc", home.Dirs{}, revise)([]byte(revisable))
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("the error is %v, and the file:\n%s", err, got)
				}
				return
			}
			if want := strings.NewReplacer(c.file...).Replace(revisable); err != nil || string(got) != want {
				t.Errorf("got (%v):\n%s\nwant:\n%s", err, got, want)
			}
			if !maps.Equal(keeper.Taken, c.stored) {
				t.Errorf("stored %v, want %v", keeper.Taken, c.stored)
			}
		})
	}
}
