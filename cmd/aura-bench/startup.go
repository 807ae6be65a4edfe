package main

import (
	"regexp"
	"strconv"
	"time"
)

var _ = section("startup", "What every command pays to start", func(b *bench) {
	u := b.newUser()
	rounds := b.size(100, 3)
	b.info("`true`, the cost of any process", show(median(rounds, func() { output(u.program("true")) })))
	b.info("`aura --version`", show(median(rounds, func() { u.expect("aura", "--version") })))

	traces := make([]string, rounds)
	for i := range traces {
		cmd := u.command("--version")
		cmd.Env = append([]string{"GODEBUG=inittrace=1"}, cmd.Env...)
		traces[i] = string(must(cmd.CombinedOutput()))
	}
	for _, group := range []struct{ name, packages string }{
		{"all packages", `\S`},
		{"jsonschema/v5, which checks configs", `jsonschema/v5`},
		{"jsonschema/v6, which mcp-go's server imports", `jsonschema/v6`},
		{"OpenTelemetry, with protobuf and gRPC", `opentelemetry|protobuf|grpc|genproto|go-logr`},
		{"what only the built-in servers and OpenAPI use", `builtin|openapi|blevesearch|Roaring|bitset|snappy|json-iterator|pdfium|wazero|encoding/gob|yaml|x/net/html|x/text/encoding/`},
	} {
		line := regexp.MustCompile(`(?m)^init \S*(?:` + group.packages + `)\S* @\S+ ms, (\S+) ms clock, (\d+) bytes`)
		times := make([]time.Duration, rounds)
		var allocated mebibytes
		for i, trace := range traces {
			for _, match := range line.FindAllStringSubmatch(trace, -1) {
				times[i] += must(time.ParseDuration(match[1] + "ms"))
				allocated += mebibytes(must(strconv.Atoi(match[2]))) / mebibytes(rounds<<20)
			}
		}
		b.info("initialising "+group.name, show(middle(times))+", "+allocated.String()+" allocated")
	}

	// The bridge is the same program whatever the project serves, so a server in the daemon must not show in it.
	for _, project := range []struct{ name, servers string }{
		{"no server", ""},
		{"`files` and `knowledge`", `"files":{"use":"files"},"knowledge":{"use":"knowledge"}`},
	} {
		u.configure(`{"mcp":{` + project.servers + `}}`)
		c := u.serve()
		c.tools()
		_, private := memory(c.pid)
		b.info("a bridge's private memory, with "+project.name, private.String())
	}
})
