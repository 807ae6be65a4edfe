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

// TestConfigExamplesRun follows two pages from the top: it saves each block that is introduced as "this `FILE`:",
// and holds each console block to what its commands print.
func TestConfigExamplesRun(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)(?:this\\s`([^`]+)`:\n\n)?```(\\w+)\n(.*?)```\n")
	for _, page := range []string{"configuration.md", "clients.md"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		u, ran := harness.NewUser(t), 0
		for _, block := range blocks.FindAllStringSubmatch(string(text), -1) {
			if file := block[1]; file != "" {
				u.Write(file, block[3])
			}
			if block[2] != "console" {
				continue
			}
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[3], -1)[1:] {
				line, want, _ := strings.Cut(step, "\n")
				cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
				cmd.Dir, cmd.Env = u.Project, u.Env
				if got, err := cmd.CombinedOutput(); string(got) != want || (err != nil) != strings.Contains(want, "error:") {
					t.Errorf("%s: %s\nprints (%v):\n%s\nwant:\n%s", page, line, err, got, want)
				}
				ran++
			}
		}
		if ran == 0 {
			t.Errorf("%s has no examples", page)
		}
	}
}
