package main

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/testdata/workload"
)

var _ = section("scan", "Advisories and the bill of materials", func(b *bench) {
	few := b.size(20, 2)
	usual, tenfold := b.measureScan(few), b.measureScan(10*few)
	for i, m := range tenfold {
		work := fmt.Sprintf("%s, %d servers", m.work, 10*few)
		if m.limit > 0 {
			b.under(work, m.took, m.limit)
		}
		b.scales(work, m.took, usual[i].took)
	}
	b.note("For each server there are 100 packages and 1,000 advisories.")
})

func (b *bench) measureScan(servers int) []timing {
	const packagesEach = 100
	advisories, rounds := servers*1000, b.size(7, 1)
	packages := servers * packagesEach
	u := b.newResolving(servers, 1000, `"package":"npm:server"`)
	u.lockDistinctPackages(servers, packagesEach)

	// Each locked package has an advisory that must be read, and one in 200 is affected by it.
	records := make([]string, advisories)
	for i := range records {
		fixed := "0.9.0"
		if i%200 == 1 {
			fixed = "1.0.1"
		}
		events := `{"introduced":"0"},{"fixed":"` + fixed + `"}`
		record := workload.Advisory(fmt.Sprint("GHSA-", i), "", "npm", fmt.Sprint("library-", i), events)
		records[i] = `{"details":"` + strings.Repeat("What the flaw allows. ", 40) + `",` + record[1:]
	}
	database := b.tempDir()
	u.write(filepath.Join(database, "npm", "all.zip"), must(workload.Archive(records...)))
	scan := func() {
		out, _ := u.command("scan", "--db", database).Output() // it exits 1 on a finding
		if found := strings.Count(string(out), "error: server"); found != packages/200 {
			failf("aura scan made %d findings, not %d", found, packages/200)
		}
	}

	sbom := func() { u.expect("pkg:npm/library-1@1.0.0", "sbom") }
	return []timing{
		{"`sbom`", median(rounds, sbom), 300 * time.Millisecond},
		{"`scan --db`, the first time", timed(scan), 0},
		{"`scan --db`, after that", median(rounds, scan), 2 * time.Second},
	}
}

// lockDistinctPackages writes a lock in which no two servers share a library. Each package needs the next three.
func (u resolving) lockDistinctPackages(servers, each int) {
	source := must(
		marketplace.Loader{}.Open(u.b.ctx, "team", filepath.Join(u.project, "team.json"), marketplace.Offline),
	)
	group := u.resolve(source, servers).Groups[0]
	pins := map[string]*resolver.Pin{}
	for server, choice := range group.Choices {
		names := []string{"server"}
		for i := 1; i < each; i++ {
			names = append(names, fmt.Sprint("library-", len(pins)*each+i))
		}
		tree := &store.Tree{Name: "server", Version: "1.0.0", Bin: "index.js", Packages: map[string]store.Package{}}
		for i, name := range names {
			needs := map[string]string{}
			for _, next := range names[i+1 : min(i+4, each)] {
				needs[next] = "^1.0.0"
			}
			sum := sha512.Sum512([]byte(name))
			integrity := "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
			tree.Packages["node_modules/"+name] = store.Package{
				Version:      "1.0.0",
				Integrity:    integrity,
				Dependencies: needs,
			}
		}
		pins[server] = choice.Pin.WithTree(tree)
	}
	u.write("aura.lock", string(group.Lock.Encode(pins)))
}
