package main

import (
	"fmt"
	"os"
	"strings"
)

var _ = section("administer", "Policies, tokens and stored data", func(b *bench) {
	few := b.size(20, 2)
	b.atTenTimes(few, "servers, with a source, a host and a rule for each", b.measurePolicy)
	b.atTenTimes(few, "tokens", b.measureTokens)
	b.atTenTimes(few, "projects that are gone", b.measureData)
})

func (b *bench) measurePolicy(servers int) []timing {
	const (
		entry  = `"s%d":{"url":"https://s%[1]d.example/mcp"}`
		rule   = `{"tool":"s%d__*","action":"deny","when":{"path":{"glob":"**/private%[1]d/**"}}}`
		policy = `{"sources":%s,"network":%s,"permissions":{"rules":[%s]}}`
	)
	var entries, sources, hosts, rules []string
	for i := range servers {
		entries = append(entries, fmt.Sprintf(entry, i))
		sources = append(sources, fmt.Sprintf("https://s%d.example/**", i))
		hosts = append(hosts, fmt.Sprintf("s%d.example", i))
		rules = append(rules, fmt.Sprintf(rule, i))
	}
	u := b.newUser()
	u.configure(`{"mcp":{` + strings.Join(entries, ",\n") + "}}")
	u.write("policy.jsonc", fmt.Sprintf(policy, toJSON(sources), toJSON(hosts), strings.Join(rules, ",\n")))
	return []timing{u.time("`validate --policy`", b.size(11, 1), "", "validate", "--policy", "policy.jsonc")}
}

func (b *bench) measureTokens(tokens int) []timing {
	u := b.newUser()
	u.configure(`{"mcp":{"files":{"use":"files"}}}`)
	made := 0
	create := func() {
		made++
		u.run("token", "create", fmt.Sprint("person", made), "--expires", "30d", "--toolset", "files")
	}
	for range tokens {
		create()
	}
	rounds := b.size(7, 1)
	return []timing{
		u.time("`token list`", rounds, fmt.Sprint("person", tokens), "token", "list"),
		{work: "`token create`", took: median(rounds, create)},
	}
}

func (b *bench) measureData(projects int) []timing {
	u := b.newUser()
	var last string
	for range projects {
		gone := b.newUser()
		gone.env = u.env
		gone.configure(`{"mcp":{"db":{"command":"db"}}}`)
		check(os.RemoveAll(gone.project))
		last = gone.project
	}
	return []timing{
		u.time("`data list`", b.size(7, 1), last, "data", "list"),
		{work: "`data adopt`", took: timed(func() { u.run("data", "adopt", last) })},
		{work: "`data free`", took: timed(func() { u.run("data", "free", "--yes") })},
	}
}
