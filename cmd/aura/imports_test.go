package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"aura/testdata/harness"
)

func TestImportsFollowTheArchitecturePage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(page), "## Rules")
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]+").FindAllString(table, -1) {
		for _, name := range regexp.MustCompile(`[a-z/]+`).FindAllString(cell, -1) {
			rows["aura/"+name] = row + 1
		}
	}
	rowOf := func(path string) int {
		for ; path != "."; path = filepath.Dir(path) {
			if rows[path] > 0 {
				return rows[path]
			}
		}
		return 0
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = harness.Root()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if rowOf(paths[0]) == 0 {
			t.Errorf("the page does not name %s", paths[0])
		}
		for _, imported := range paths[1:] {
			if rowOf(imported) > rowOf(paths[0]) {
				t.Errorf("%s imports %s, which is below it", paths[0], imported)
			}
		}
	}
}
