package marketplace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBuildWarnsOfAMarkThatNoFieldDeclares(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	for fields, want := range map[string]string{
		`"auth":{"fields":[{"name":"ROOT"}]}`:                                  "",
		`"auth":{"fields":[{"name":"ROOT","default":"[ROOT]"}]}`:               "",
		`"versions":[{"version":"1.0.0","auth":{"fields":[{"name":"ROOT"}]}}]`: "",
		`"auth":{"fields":[{"name":"ROOTS"}]}`:                                 "no field declares [ROOT]",
	} {
		entry := `{"id":"a","type":"mcp","name":"A","summary":"A.","version":"1.0.0","install":{"command":"a","args":["[ROOT]"]},` + fields + `}`
		if err := os.WriteFile(path, []byte(entry), 0o600); err != nil {
			t.Fatal(err)
		}
		file := entryFile{path: path, kind: Server}
		file.read(itemSchema())
		if got := fmt.Sprint(file.faults); (len(file.faults) == 0) != (want == "") || !strings.Contains(got, want) {
			t.Errorf("with %s: got %s, want %q", fields, got, want)
		}
	}
}
