package main

import (
	"strings"
	"testing"
)

func TestAnImportSkipsWhatThePolicyRefuses(t *testing.T) {
	m := newManaged(t)
	m.setPolicy(companyPolicy)
	m.Write("one.json", `{"mcpServers": {
		"own": {"command": "fixture", "env": {"OWN_TOKEN": "ghp_0123456789abcdefghijklmnopqrstuvwxyz"}},
		"db": {"command": "npx", "args": ["-y", "@acme/db"]},
		"wiki": {"url": "https://wiki.acme.example/mcp"}}}`)
	m.Write("two.json", `{"mcpServers": {"again": {"command": "npx", "args": ["-y", "@acme/db"]}}}`)

	out := printed(t, m.User, 0, "import", "one.json", "two.json", "--yes")
	wantText(t, out, ":3:3 does not allow a hand-written command", "--lock")
	if written := m.read("aura.jsonc"); !strings.Contains(written, `"wiki"`) || strings.Contains(written, "command") {
		t.Errorf("this was imported:\n%s", written)
	}
	if secrets := m.Run("secret", "list"); strings.Contains(strings.ToLower(secrets), "own") {
		t.Errorf("a skipped server's secret was stored:\n%s", secrets)
	}
}
