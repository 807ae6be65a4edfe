package main

import (
	"fmt"
	"strings"

	"aura/testdata/npmregistry"
)

var _ = section("packages", "Locking, verifying and drafting a package", func(b *bench) {
	b.atTenTimes(b.size(25, 3), "libraries and tools", b.measurePackages)
	b.note("One npm server, from a registry on loopback. Each library has 10 files of 4 KB.")
})

// nodeServer lists the tools in tools.json.
const nodeServer = `#!/usr/bin/env node
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } },
  "tools/list": require("./tools.json"),
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});`

// registryOwner ends a registry with the section.
type registryOwner struct{ *bench }

func (o registryOwner) Cleanup(f func()) { o.cleanup(f) }
func (o registryOwner) TempDir() string  { return o.tempDir() }
func (registryOwner) Fatal(args ...any)  { failf("%s", fmt.Sprint(args...)) }

func (b *bench) measurePackages(size int) []timing {
	registry := npmregistry.New(registryOwner{b})
	needs := map[string]string{}
	for i := range size {
		library := npmregistry.Package{Name: fmt.Sprint("library-", i), Version: "1.0.0", Files: map[string]string{}}
		for j := range 10 {
			library.Files[fmt.Sprint(j, ".js")] = strings.Repeat(fmt.Sprintf("// %05d %05d.\n", i, j), 256)
		}
		registry.Publish(library)
		needs[library.Name] = "^1.0.0"
	}
	for _, name := range []string{"notes", "floating"} {
		registry.Publish(npmregistry.Package{
			Name: name, Version: "1.0.0", Bin: map[string]string{name: "index.js"}, Dependencies: needs,
			Files: map[string]string{"index.js": nodeServer, "tools.json": toolList(size)},
		})
	}
	u := b.newUser()
	defer u.run("down", "--all")
	u.env = append(u.env, registry.Env()...)
	u.configure(`{"mcp":{"floating":{"command":["npx","-y","floating"]}}}`)
	once := func(work string, args ...string) timing {
		return timing{work: work, took: timed(func() { u.run(args...) })}
	}
	return []timing{
		once("`mcp install npm:`", "mcp", "install", "--yes", "npm:notes"),
		once("`lock SERVER`", "lock", "floating"),
		u.time("`cache verify`", b.size(7, 1), "", "cache", "verify"),
		once("`marketplace draft`", "marketplace", "draft", "npm:notes"),
		once("`marketplace check`", "marketplace", "check"),
	}
}
