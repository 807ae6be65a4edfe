package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"aura/config/home"
	"aura/runtime/project"
)

var _ = section("install", "Installing packages", func(b *bench) {
	servers := []string{"memory", "filesystem", "sequential-thinking", "context7", "everything"}
	first := b.onlineUser()
	firstInstall := timed(func() { first.run(slices.Concat([]string{"mcp", "install", "--yes"}, servers)...) })
	first.run("down", "--all")
	five := installed{b: b, first: first, servers: servers}
	lock, faults := project.ReadLock(filepath.Join(first.project, "aura.lock"))
	check(faults.Err())
	for _, name := range servers {
		five.specs = append(five.specs, lock.Pins[name].Tree.String())
	}

	five.trees()
	npxUser := b.onlineUser()
	npx := timed(func() { five.throughNpx(npxUser) })
	b.sooner("clone to five servers answering", timed(five.cloneAndServe), 6, "`npx`", npx)
	b.sooner("the first `mcp install` of the five, with no lock", firstInstall, 1, "`npx`", npx)
	five.secondProject()

	ours := b.firstAnswer(first, "memory__read_graph", "{}", "entities")
	theirs := b.peerAnswer(npxUser, "read_graph", "{}", "entities", "npx", "-y", five.specs[0])
	b.sooner("a stopped Node server's first answer", ours, 3, "`npx`", theirs)
	b.note("Every cache starts empty, and the registry is the one in your npm settings. " +
		"pnpm and bun make one tree from a lock of their own, and aura makes five. " +
		"The rows about trees time only their installing; `mcp install` also starts each server once.")
})

// The role installs the trees of the project that it runs in, and starts nothing.
var _ = role("trees", func(servers []string) {
	env := home.ParseEnv(os.Environ())
	request := project.Request{Dir: must(os.Getwd()), Env: env, Dirs: must(home.Find(env))}
	p := must(project.Load(context.Background(), request))
	check(p.Err())
	check(p.Download(context.Background()))
	for _, name := range servers {
		if server := p.Plan.Server(name); server == nil || server.Package == nil || server.Problem != "" {
			failf("%s was not installed", name)
		}
	}
})

// sooner reports a time that must be so many times shorter than that of another, which is named.
func (t *table) sooner(work string, took time.Duration, times float64, other string, base time.Duration) {
	ratio := float64(base) / float64(took)
	target := fmt.Sprintf("%gx sooner than %s (%s)", times, other, show(base))
	t.target(work, target, fmt.Sprintf("%s, %.2fx", show(took), ratio), ratio >= times)
}

// onlineUser is a user with empty caches and this machine's way to the registries.
func (b *bench) onlineUser() *user {
	u := b.newUser()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		isSetting := strings.HasPrefix(name, "NPM_CONFIG_") || strings.HasPrefix(name, "UV_")
		isRoute := strings.HasSuffix(name, "_PROXY") || strings.Contains(name, "CERT")
		if isSetting && !strings.Contains(name, "CACHE") || isRoute {
			u.env = append(u.env, pair)
		}
	}
	if settings, err := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".npmrc")); err == nil {
		u.write(filepath.Join(home.ParseEnv(u.env)["HOME"], ".npmrc"), string(settings))
	}
	u.env = append(u.env, "npm_config_cache="+b.tempDir(), "npm_config_yes=true", "npm_config_update_notifier=false")
	return u
}

// installed is a project whose servers have been locked.
type installed struct {
	b       *bench
	first   *user
	servers []string
	specs   []string // NAME@VERSION of each server's package
}

// cloneInto gives a user the project's files.
func (in installed) cloneInto(u *user) *user {
	for _, name := range []string{"aura.jsonc", "aura.lock"} {
		u.write(name, string(must(os.ReadFile(filepath.Join(in.first.project, name)))))
	}
	u.run("trust", "--yes")
	return u
}

func (in installed) download(u *user) time.Duration {
	return timed(func() { output(u.program(in.b.role("trees", in.servers...)...)) })
}

func (in installed) trees() {
	b := in.b
	rounds := b.size(5, 1)
	aura := medianOf(rounds, func() time.Duration { return in.download(in.cloneInto(b.onlineUser())) })

	// peer locks the five as one project, then times installs from that lock.
	peer := func(pattern, lockName string, install func(*exec.Cmd) time.Duration) time.Duration {
		programs := must(filepath.Glob(filepath.Join(b.root, "testdata", "peers", "node_modules", pattern)))
		if len(programs) == 0 {
			failf("%s is not installed; \"make bench\" installs it", pattern)
		}
		locker := b.onlineUser()
		locker.write("package.json", "{}")
		output(locker.program(slices.Concat(programs[:1], []string{"add", "--ignore-scripts"}, in.specs)...))
		return medianOf(rounds, func() time.Duration {
			u := b.onlineUser()
			for _, name := range []string{"package.json", lockName} {
				u.write(name, string(must(os.ReadFile(filepath.Join(locker.project, name)))))
			}
			return install(u.program(programs[0], "install", "--frozen-lockfile", "--ignore-scripts"))
		})
	}
	const work = "five trees, from a lock"
	b.sooner(work, aura, 2, "pnpm", peer("@pnpm/exe.*/pnpm", "pnpm-lock.yaml", timePnpm))
	b.within(work, aura, 4, "bun", peer("@oven/bun-*/bin/bun", "bun.lock", timeWhole))
}

func timeWhole(install *exec.Cmd) time.Duration { return timed(func() { output(install) }) }

// timePnpm takes the time that pnpm states, and has it trust its lock as aura and bun do. On a machine that reaches
// only a mirror, its check of the lock waits 10 s, and its exit 5 s more.
func timePnpm(install *exec.Cmd) time.Duration {
	install.Args = append(install.Args, "--trust-lockfile")
	_, rest, _ := strings.Cut(output(install), "Done in ")
	took, _, _ := strings.Cut(rest, " ")
	return must(time.ParseDuration(took))
}

// throughNpx starts all the servers at once, and waits for their tools.
func (in installed) throughNpx(u *user) {
	faults := make([]error, len(in.specs))
	var started sync.WaitGroup
	for i, spec := range in.specs {
		line := []string{"npx", "-y", spec}
		if in.servers[i] == "filesystem" {
			line = append(line, u.project)
		}
		p := in.b.startPipe(u.program(line...))
		started.Go(func() {
			faults[i] = attempt(func() {
				if len(connect(p).tools()) == 0 {
					failf("%s lists no tools", spec)
				}
			})
		})
	}
	started.Wait()
	check(errors.Join(faults...))
}

func (in installed) cloneAndServe() {
	u := in.cloneInto(in.b.onlineUser())
	u.run("mcp", "install")
	tools := u.serve().tools()
	for _, name := range in.servers {
		if !slices.ContainsFunc(tools, func(tool string) bool { return strings.HasPrefix(tool, name+"__") }) {
			failf("%s lists no tools", name)
		}
	}
}

func (in installed) secondProject() {
	second := in.b.newUser()
	second.env = in.first.env
	in.cloneInto(second)
	stored := func() mebibytes { return diskUse(filepath.Join(in.first.home, "cache", "store")) }
	before := stored()
	took := in.download(second)
	whole := timed(func() { second.run("mcp", "install") })
	second.run("down", "--all")
	in.b.under("a second project's five trees", took, 300*time.Millisecond)
	in.b.info("its whole `mcp install`", show(whole))
	added := stored() - before + diskUse(filepath.Join(in.first.home, "state", "packages"))
	in.b.target("disk for a second project", "no second copy", fmt.Sprintf("%s more than %s", added, before), added < 1)
}

// diskUse counts a file with several links once.
func diskUse(dir string) (total mebibytes) {
	seen := map[uint64]bool{}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if stat, ok := must(entry.Info()).Sys().(*syscall.Stat_t); ok && !seen[stat.Ino] {
			seen[stat.Ino] = true
			total += mebibytes(stat.Blocks*512) / (1 << 20)
		}
		return nil
	})
	return total
}

// firstAnswer times a call to a server that is installed and not running, from the start of a client.
func (b *bench) firstAnswer(u *user, tool, arguments, want string) time.Duration {
	u.write(filepath.Join(u.home, "aura.jsonc"), `{"permissions":{"mode":"auto"}}`)
	return medianOf(b.size(7, 1), func() time.Duration {
		u.run("down")
		return timed(func() { u.serve().call(tool, arguments, want) })
	})
}

// peerAnswer is firstAnswer for a command whose caches are full after one run.
func (b *bench) peerAnswer(u *user, tool, arguments, want string, line ...string) time.Duration {
	return median(b.size(7, 1), func() { b.stdio(u.program(line...)).call(tool, arguments, want) })
}

var _ = section("python", "Starting a Python server", func(b *bench) {
	const (
		work      = "a stopped Python server's first answer"
		arguments = `{"timezone":"UTC"}`
	)
	if _, err := exec.LookPath("uvx"); err != nil {
		b.info(work, "not measured: uvx is not on PATH")
		return
	}
	u := b.onlineUser()
	u.run("mcp", "install", "--yes", "--as", "time", "pypi:mcp-server-time")
	lock, faults := project.ReadLock(filepath.Join(u.project, "aura.lock"))
	check(faults.Err())
	spec := "mcp-server-time@" + lock.Pins["time"].Tree.Version
	uvx := b.peerAnswer(u, "get_current_time", arguments, "UTC", "uvx", spec)
	b.sooner(work, b.firstAnswer(u, "time__get_current_time", arguments, "UTC"), 1, "`uvx`", uvx)
})
