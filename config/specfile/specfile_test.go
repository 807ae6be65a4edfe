package specfile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

// forever is a Memo that never looks at a file again.
type forever map[string]Summary

func (m forever) Of(file string, read func(string) (Summary, error)) (summary Summary, err error) {
	if _, known := m[file]; !known {
		m[file], err = read(file)
	}
	return m[file], err
}

func TestASurveyReadsNoFileThatItsMemoKnows(t *testing.T) {
	dir := t.TempDir()
	write := func(texts map[string]string) {
		for name, text := range texts {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	write(map[string]string{"api.yaml": "$ref: a.yaml", "a.yaml": "$ref: b.yaml#/x", "b.yaml": "x: 1"})
	document, memo := filepath.Join(dir, "api.yaml"), forever{}
	first := Survey(document, memo)
	if len(first.Parts) != 2 || !slices.Equal(first.Parts, Read(document).Parts) {
		t.Fatalf("found %q", first.Parts)
	}
	write(map[string]string{"api.yaml": "", "a.yaml": "", "b.yaml": ""})
	if again := Survey(document, memo); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, then %+v", first, again)
	}
}
