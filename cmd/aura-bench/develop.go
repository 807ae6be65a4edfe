package main

import (
	"fmt"
	"strconv"
	"strings"
)

var _ = section("develop", "Looking into servers, and testing them", func(b *bench) {
	b.atTenTimes(b.size(20, 2), "servers", b.measureDevelop)
	b.note("Each server has 25 tools, 25 resources, 25 prompts and 5 saved tests.")
})

func (b *bench) measureDevelop(servers int) []timing {
	const (
		entry     = `"s%d":{"command":%s,"environment":{"NUMBER":%[1]d,"OFFERS":25}}`
		test      = `{"tool":"s%d__echo","arguments":{"text":"hello %d"},"expect":{"contains":"hello %[2]d"}}`
		testsEach = 5
	)
	u := b.newUser()
	defer u.run("down", "--all")
	command := toJSON(b.role("server", strconv.Itoa(toolsEach)))
	entries := []string{`"confined":{"command":` + command + `,"access":{}}`}
	for i := 1; i < servers; i++ {
		entries = append(entries, fmt.Sprintf(entry, i, command))
		for j := range testsEach {
			u.write(fmt.Sprintf("aura.tests/s%d-%d.jsonc", i, j), fmt.Sprintf(test, i, j))
		}
	}
	u.configure(`{"mcp":{` + strings.Join(entries, ",\n") + "}}")

	rounds := b.size(7, 1)
	last, uri := fmt.Sprint("s", servers-1), fmt.Sprintf("notes://%d/24", servers-1)
	made := 0
	fresh := func(prefix string) string {
		made++
		return fmt.Sprint(prefix, made)
	}
	save := func() { u.expect("hello", "call", last+"__echo", "text=hello", "--save", fresh("saved")) }
	grant := func() { u.run("mcp", "grant", "confined", "--network", fresh("host")+".example") }
	return []timing{
		u.time("`tools --cost`", rounds, last, "tools", "--cost"),
		u.time("`resources`", rounds, uri, "resources"),
		u.time("`resources URI`", rounds, "hello", "resources", uri),
		u.time("`prompts`", rounds, last+"__review_24", "prompts"),
		u.time("`prompts PROMPT`", rounds, "hello", "prompts", last+"__review_24"),
		u.time("`call --trace`", rounds, "hello", "call", "--trace", last, last+"__echo", "text=hello"),
		u.time("`test`", 1, "", "test"),
		u.time("`test NAME`", rounds, "", "test", last+"-0"),
		{work: "`call --save`", took: median(rounds, save)},
		{work: "`mcp grant`", took: median(rounds, grant)},
	}
}
