package main

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"aura/config"
	"aura/config/home"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/testdata/workload"
)

var _ = section("resolve", "Resolving, locking and trust", func(b *bench) {
	rounds := b.size(15, 1)
	var usualDiff time.Duration
	for _, size := range []struct{ servers, entries int }{{20, 1000}, {200, b.size(10_000, 1000)}} {
		u := b.newResolving(size.servers, size.entries, `"command":`+toJSON(b.build("./testdata/fixture")))
		row := func(what string, f func()) {
			b.info(fmt.Sprintf("%d servers, %d entries: %s", size.servers, size.entries, what), show(median(rounds, f)))
		}
		row("`aura lock`, from no lock", func() {
			_ = os.Remove(filepath.Join(u.project, "aura.lock"))
			u.run("lock")
		})
		u.run("trust", "--yes")
		row("`aura validate`", func() { u.run("validate", "--strict") })
		row("`aura mcp outdated`", func() { u.expect("entry0", "mcp", "outdated") })
		row("`aura mcp install`, which starts two servers, then `aura mcp remove`", func() {
			u.run("mcp", "install", fmt.Sprint("entry", size.entries-2), "--yes")
			u.run("mcp", "remove", fmt.Sprint("entry", size.entries-2))
		})

		u = b.newResolving(size.servers, size.entries, `"package":"npm:server"`)
		lock := u.lockPackages(size.servers)
		lockSize := mebibytes(len(lock)) / (1 << 20)
		what := fmt.Sprintf("%d npm servers of 100 packages each, a lock of %v: ", size.servers, lockSize)
		took := median(rounds, func() { u.run("validate", "--locked", "--strict") })
		if size.servers == 20 {
			b.under(what+"`aura validate --locked`", took, 25*time.Millisecond)
		} else {
			b.info(what+"`aura validate --locked`", show(took))
		}
		b.info(what+"`aura untrust`, then `aura trust`", show(median(rounds, func() {
			u.run("untrust")
			u.expect("packages: 100", "trust", "--yes")
		})))
		u.commitThenChangePackages(lock)
		took = median(rounds, func() { u.expect(fmt.Sprint(size.servers, " changes"), "diff") })
		b.under(what+"`aura diff`, with a package of each changed", took, 300*time.Millisecond)
		if size.servers == 20 {
			usualDiff = took
		} else {
			b.scales(what+"`aura diff`", took, usualDiff)
		}
	}
	b.note("Each entry has five releases. The servers come in pairs, where the first needs the second " +
		"and the config holds the second back, so the solver goes back four times for each pair.")
})

// A resolving user has a marketplace in team.json, and uses servers from all over it.
type resolving struct {
	*user
	config *config.Config
}

func (b *bench) newResolving(servers, entries int, install string) resolving {
	u := b.newUser()
	u.write("team.json", workload.Marketplace(entries, install))
	u.write("aura.jsonc", workload.Config(servers, entries))
	c := config.Load(u.project, must(home.Find(home.ParseEnv(u.env))))
	check(c.Diagnostics.Err())
	return resolving{u, c}
}

// resolve makes the plan with no lock, in which every server must have gone back to its first release.
func (u resolving) resolve(source *marketplace.Source, servers int) *resolver.Result {
	result := resolver.Resolve(resolver.Input{
		Config: u.config, Grants: resolver.Grants{Always: true},
		Lock:  func(path string) *resolver.Lock { return &resolver.Lock{Path: path} },
		Open:  func(string, config.Setting, bool) (*marketplace.Source, error) { return source, nil },
		Files: func(*config.Server, bool) []string { return nil },
	})
	for _, server := range result.Plan.Servers {
		if server.Standing == resolver.Ready && server.Release == "1.0.0" {
			servers--
		}
	}
	if servers != 0 {
		failf("%d servers were not resolved to 1.0.0: %v", servers, result.Diagnostics)
	}
	return result
}

// commitThenChangePackages commits the project, and then gives one package of each server another version.
func (u resolving) commitThenChangePackages(lock []byte) {
	output(u.program("git", "add", "."))
	output(u.program("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-m", "base"))
	const library = `/library-7": {"version":"1.0.`
	u.write("aura.lock", strings.ReplaceAll(string(lock), library+"0", library+"1"))
}

// lockPackages writes a lock with made-up trees the size of a real server's, which npm would take minutes to resolve.
func (u resolving) lockPackages(servers int) []byte {
	path := filepath.Join(u.project, "team.json")
	source := must(marketplace.Loader{}.Open(u.b.ctx, "team", path, marketplace.Offline))
	group := u.resolve(source, servers).Groups[0]
	pins := map[string]*resolver.Pin{}
	for name, choice := range group.Choices {
		tree := &store.Tree{Name: "server", Version: "1.0.0", Bin: "index.js", Packages: map[string]store.Package{}}
		folder := "server"
		for i := range 100 {
			sum := sha512.Sum512([]byte(name + folder))
			next := fmt.Sprint("library-", i)
			tree.Packages["node_modules/"+folder] = store.Package{
				Version:      "1.0.0",
				Integrity:    "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
				Dependencies: map[string]string{next: "^1.0.0", "server": "^1.0.0"},
			}
			folder = next
		}
		pins[name] = choice.Pin.WithTree(tree)
	}
	lock := group.Lock.Encode(pins)
	u.write("aura.lock", string(lock))
	return lock
}
