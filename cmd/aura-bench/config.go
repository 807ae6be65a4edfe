package main

import (
	"fmt"
	"strings"
	"time"
)

var _ = section("config", "Editing and importing configs", func(b *bench) {
	b.atTenTimes(b.size(20, 2), "servers", b.measureConfig)
})

func (b *bench) measureConfig(servers int) (times []timing) {
	const entry = `    "s%d": { "command": "node", "args": ["s%[1]d.js"], ` +
		`"env": { "API_TOKEN": "example-token-%[1]d", "MODE": "${MODE:-fast}" } }`
	entries := make([]string, servers)
	denies := make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(entry, i)
		denies[i] = fmt.Sprintf("mcp__s%d__drop", i)
	}
	var u *user
	last := fmt.Sprintf("s%d", servers-1)
	rounds := b.size(11, 1)
	add := func(work string, took time.Duration) { times = append(times, timing{work: work, took: took}) }
	add("`import`, with a secret and a deny for each", medianOf(rounds, func() time.Duration {
		u = b.newUser()
		u.write(".mcp.json", "{\n  \"mcpServers\": {\n"+strings.Join(entries, ",\n")+"\n  }\n}\n")
		u.write(".claude/settings.json", `{"permissions": {"deny": `+toJSON(denies)+`}}`)
		return timed(func() { u.expect("+ "+last+"__drop", "import", "--yes") })
	}))
	add("`config --explain`", median(rounds, func() { u.expect(last, "config", "--explain") }))
	add("`mcp add`, then `mcp remove`", median(rounds, func() {
		u.run("mcp", "add", "new", "--", "node", "new.js")
		u.run("mcp", "remove", "new")
	}))
	add("`connect`, retiring them all, then `disconnect`", median(rounds, func() {
		u.run("connect", "claude-code", "--project", "--yes")
		u.run("disconnect", "claude-code", "--project")
	}))
	return times
}
