package project_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"aura/config"
	"aura/config/home"
	"aura/marketplace/store"
	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/runtime/secret"
	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

func words(version string) npmregistry.Package {
	return npmregistry.Package{
		Name:    "words",
		Version: version,
		Files:   map[string]string{"index.js": "module.exports = '" + version + "'"},
	}
}

func program(name, version string) npmregistry.Package {
	return npmregistry.Package{
		Name:                 name,
		Version:              version,
		Bin:                  map[string]string{"main": "main.js"},
		Files:                map[string]string{"main.js": "console.log(require('words'))"},
		Dependencies:         map[string]string{"words": "^1"},
		OptionalDependencies: map[string]string{"native-aix": "1"},
	}
}

// publishDemo gives the user an npm registry that holds demo, a program with dependencies.
func (w *world) publishDemo() *npmregistry.Registry {
	harness.Program(w, "npm")
	registry := npmregistry.New(
		w,
		words("1.0.0"),
		npmregistry.Package{Name: "native-aix", Version: "1.0.0", OS: []string{"aix"}},
		program("demo", "1.0.0"),
	)
	maps.Copy(w.Env, home.ParseEnv(registry.Env()))
	return registry
}

func (w *world) publishMemory(versions ...string) {
	registry := w.publishDemo()
	for _, version := range versions {
		registry.Publish(program("@modelcontextprotocol/server-memory", version))
	}
}

// freshHome is the environment of a teammate, who has trusted and downloaded nothing.
func (w *world) freshHome() home.Env {
	env := maps.Clone(w.Env)
	env["AURA_HOME"], env["NPM_CONFIG_CACHE"] = w.TempDir(), w.TempDir()
	return env
}

func (w *world) executable(name string) { w.must(os.Chmod(w.path(name), 0o755)) }

func TestInstallAddsOnlyItsOwnLines(t *testing.T) {
	w := newWorld(t)
	const head, tail = "\ufeff// ours\r\n{\r\n\t\"mcp\": {\r\n\t\t// the database\r\n\t\t\"db\": { \"command\": \"db\", \"env\": { \"T\": \"{env:TOKEN}\" } }, // keep\r\n", "\t},\r\n}\r\n"
	w.Env["TOKEN"] = "the-value"
	w.write("aura.jsonc", head+tail)
	w.install("debug")
	added, kept := strings.CutPrefix(w.read("aura.jsonc"), head)
	if added, ends := strings.CutSuffix(
		added,
		tail,
	); !kept || !ends || !strings.HasPrefix(added, "\t\t\"debug\"") ||
		strings.Count(added, "\n") != strings.Count(added, "\r\n") {
		t.Errorf("got %q", w.read("aura.jsonc"))
	}
	w.lacks(w.read("aura.jsonc")+w.read("aura.lock"), "the-value")
	w.expect("db:untrusted debug:ready")

	again, err := edit.Install(w.Context(), w.Request, edit.Order{Entries: []string{"debug"}})
	if err != nil || again.Changes() {
		t.Errorf("a second install has something to do: %v", err)
	}
}

func TestInstallMakesAConfigAtTheGitRoot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publishDemo()
	w.write("deep/down/file", "")
	w.in("deep/down").install("npm:demo")
	w.contains(w.read("aura.jsonc"), `"use": "npm:demo"`, `"version": "^1.0.0"`)
	w.expect("demo:ready")
	w.valid(project.Check{Locked: true})
}

func TestInputsAreAskedForAndSecretsStayOutOfTheFiles(t *testing.T) {
	w := newWorld(t)
	w.offer(
		`{"id":"mcp.db","type":"mcp","name":"DB","summary":"A server.","version":"1.0.0","install":{"command":"db","args":["[DIR]","[LEVEL]"]},
		"auth":{"fields":[{"name":"TOKEN","secret":true,"required":true},{"name":"DIR","required":true,"format":"path"},{"name":"LEVEL","default":"low"}]}}`,
	)
	w.use()
	w.trust()
	order := edit.Order{Entries: []string{"db"}}
	err := w.tryInstall(order)
	if missing, ok := errors.AsType[*edit.InputsError](err); !ok || len(missing.Wanted) != 2 {
		t.Fatalf("got %v", err)
	}
	w.fails(err, "--input TOKEN=VALUE", "--input DIR=VALUE")
	order.Inputs = map[string]string{"TOKEM": "hunter2"}
	w.fails(w.tryInstall(order), `did you mean "TOKEN"?`)

	order.Inputs = map[string]string{"TOKEN": "postgresql://app:hunter2@{env:HOST}/db", "DIR": "."}
	w.fails(w.tryInstall(order), "as a placeholder too")
	order.Inputs["TOKEN"] = "postgresql://app:{env:PASSWORD}@localhost/db"
	_, err = edit.Install(w.Context(), w.Request, order)
	w.must(err)

	w.write("pkg/file", "")
	order.Inputs = map[string]string{"TOKEN": "hunter2", "DIR": "data"}
	w.must(w.in("pkg").tryInstall(order))
	w.contains(w.read("aura.jsonc"), `"{secret:DB_TOKEN}"`, `"pkg/data"`)
	w.must(filepath.WalkDir(filepath.Dir(w.Dir), func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); !strings.Contains(path, "/secrets") {
			w.lacks(string(data), "hunter2")
		}
		return err
	}))
	dirs, _ := home.Find(w.Env)
	if value, _, err := secret.Open(dirs, w.Env).Lookup(w.Dir, "DB_TOKEN"); err != nil || value.Reveal() != "hunter2" {
		t.Errorf("the secret was not stored: %v", err)
	}

	// One that is in the environment is taken from there.
	w.Env["TOKEN"] = "from-the-shell"
	w.must(w.tryInstall(edit.Order{Entries: []string{"db"}, As: "second", Inputs: map[string]string{"DIR": "."}}))
	w.contains(w.read("aura.jsonc"), `"{env:TOKEN}"`)

	mate := w.in(".")
	mate.Env = w.freshHome()
	delete(mate.Env, "TOKEN")
	mate.trust()
	review, _ := mate.review()
	if got := fmt.Sprint(review.Lacking()); got != "[{env TOKEN [second]} {secret DB_TOKEN [db]}]" {
		t.Errorf("the teammate lacks %s", got)
	}
}

func TestADependencyThatTakesAnInputGetsALineOfItsOwn(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("app", `{"version":"1.0.0","dependencies":{"db":"^1"}}`),
		entry("db", `{"version":"1.0.0","auth":{"fields":[{"name":"HOST","required":true}]}}`, "2.0.0"))
	w.use()
	w.trust()
	w.fails(w.tryInstall(edit.Order{Entries: []string{"app"}}), "db needs the input HOST")
	w.must(w.tryInstall(edit.Order{Entries: []string{"app"}, Inputs: map[string]string{"HOST": "here"}}))
	w.contains(w.read("aura.jsonc"), `"here"`)
	w.expect("app:ready db:ready")
	w.expectReleases("app:1.0.0 db:1.0.0")
}

func TestAFailedInstallChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	w.write("aura.jsonc", `{"mcp": {"memory": {"command": "mine"}}}`)
	before := w.read("aura.jsonc")
	registry.Withhold("words", "1.0.0")
	for name, want := range map[string]string{
		"memroy": `did you mean "memory"?`, "memory": "--as NAME", "debug@^9": "debug has", "debug@banana": "not a version range",
		"npm:absent": "no such package", "npm:words": "no program to run", "npm:demo": "cannot install demo@1.0.0", "": "entry",
	} {
		w.fails(w.tryInstall(edit.Order{Entries: []string{"code-review", name}}), want)
		if w.read("aura.jsonc") != before || w.read("aura.lock") != "" {
			t.Fatalf("%q left\n%s%s", name, w.read("aura.jsonc"), w.read("aura.lock"))
		}
	}
}

func TestAPackageWhoseHashDiffersIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	w.install("npm:demo")
	swapped := words("1.0.0")
	swapped.Files["index.js"] = "module.exports = 'swapped'"
	registry.Publish(swapped)

	w.Env = w.freshHome()
	w.trust()
	review, _ := w.review()
	if err := review.Download(w.Context()); !errors.Is(err, store.ErrIntegrity) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentInstallsLoseNothing(t *testing.T) {
	w := newWorld(t)
	var entries, want []string
	for i := range 8 {
		entries = append(entries, entry(fmt.Sprint("e", i), "1.0.0"))
		want = append(want, fmt.Sprintf("e%d:ready", i))
	}
	w.offer(entries...)
	w.use()
	w.trust()
	var installs sync.WaitGroup
	for i := range entries {
		installs.Go(func() {
			if err := w.tryInstall(edit.Order{Entries: []string{fmt.Sprint("e", i)}}); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	w.expect(strings.Join(want, " "))
	w.valid(project.Check{Locked: true})
}

func TestAnInstallIsHeldToWhatItShowed(t *testing.T) {
	w := newWorld(t)
	installation, err := edit.Install(w.Context(), w.Request, edit.Order{Entries: []string{"debug"}})
	w.must(err)
	w.write("aura.local.jsonc", `{"mcp": {"debug": {"command": "other"}}}`)
	if _, err := installation.Finish(w.Context()); !errors.Is(err, edit.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAnUpdateShowsWhatItAddsInAccessRiskAndTools(t *testing.T) {
	w := newWorld(t)
	const first = `{"version":"1.0.0","tools":[{"name":"read"},{"name":"old"}]}`
	w.offer(entry("db", first))
	w.use(`"db": {"use": "db", "version": "^1"}`)
	w.trust()
	w.lock()
	w.offer(
		entry(
			"db",
			first,
			`{"version":"1.1.0","access":{"write":["{home}"],"network":true},"tools":[{"name":"read"},{"name":"drop"}],"dependencies":{"web":"*"}}`,
		),
		entry("web", "1.0.0"),
	)
	lock := w.read("aura.lock")
	installation, err := edit.Update(w.Context(), w.Request, edit.UpdateOrder{})
	if err != nil || w.read("aura.lock") != lock {
		t.Fatalf("the lock changed before the update was accepted: %v", err)
	}
	step := installation.Steps[0]
	w.contains(
		strings.Join(step.Diff, "\n"),
		"+ may write: {home}",
		"- network: none",
		"+ network: any",
		"- risk: low",
		"+ risk: high",
	)
	if step.From != "1.0.0" || step.To != "1.1.0" || !slices.Equal(step.ToolsAdded, []string{"drop"}) ||
		!slices.Equal(step.ToolsRemoved, []string{"old"}) {
		t.Errorf("got %+v", step)
	}
	w.update()
	w.expect("db:ready web:ready")

	w.offer(entry("db", first, `{"version":"1.1.0","yanked":"loses data"}`))
	w.update()
	w.expectReleases("db:1.0.0")
	w.valid(project.Check{Locked: true})
	_, err = edit.Update(w.Context(), w.Request, edit.UpdateOrder{Names: []string{"bd"}})
	w.fails(err, `there is no server "bd"`)
}

func TestOutdatedLooksInsideAndOutsideTheRange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	w.offer(
		entry("calendar", "0.0.1"),
		entry("current", "1.0.0"),
		entry("gone", "1.0.0"),
		entry("yanked", "1.0.0", "1.1.0"),
	)
	w.use()
	w.trust()
	w.install("calendar", "current", "gone", "yanked", "npm:demo")
	w.offer(
		entry("calendar", "0.0.1", "0.0.2", "1.0.0-rc.1"),
		entry("current", "1.0.0"),
		entry("yanked", "1.0.0", `{"version":"1.1.0","yanked":"loses data"}`),
	)
	registry.Publish(program("demo", "1.2.0"), program("demo", "2.0.0"))
	outdated, err := project.Outdated(w.Context(), w.Request, false)
	w.must(err)
	var got []string
	for _, row := range outdated.Servers {
		got = append(
			got,
			fmt.Sprintf(
				"%s %s>%s>%s %s%.14s",
				row.Server,
				row.Current,
				row.Wanted,
				row.Latest,
				row.Yanked,
				row.Problem,
			),
		)
	}
	if want := []string{
		"calendar 0.0.1>0.0.1>0.0.2 ",
		"demo 1.0.0>1.2.0>2.0.0 ",
		"gone 1.0.0>> no marketplace",
		"yanked 1.1.0>>1.0.0 loses data",
	}; !slices.Equal(
		got,
		want,
	) {
		t.Errorf("got %q", got)
	}
	w.update("demo")
	w.install("calendar@^0.0.2")
	w.expectReleases("calendar:0.0.2 current:1.0.0 demo:1.2.0 gone:1.0.0 yanked:1.1.0")
	w.expect("calendar:ready current:ready demo:ready gone:ready yanked:ready")
}

func TestACommittedFileCannotUseAPersonalMarketplace(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("db", "1.0.0"))
	w.write(globalFile, `{"marketplaces": {"mine": "`+w.path("team.json")+`"}}`)
	w.fails(w.tryInstall(edit.Order{Entries: []string{"db"}}), "pass --local or --global")
	w.must(w.tryInstall(edit.Order{Entries: []string{"db"}, Scope: config.Personal}))
	w.expect("db:ready")
}

func TestARangeThatNothingFitsIsRefusedThoughAnotherServerNeedsTheEntry(t *testing.T) {
	w := newWorld(t)
	w.offer(`{"id":"mcp.app","version":"1.0.0","install":{"command":"app"},"dependencies":{"base":"^1"}},
		{"id":"mcp.base","version":"1.0.0","install":{"command":"base"}}`)
	w.use()
	w.trust()
	w.install("app")
	before := w.read("aura.jsonc")
	w.fails(w.tryInstall(edit.Order{Entries: []string{"base@9"}}), `no version of "base" fits`)
	if after := w.read("aura.jsonc"); after != before {
		t.Errorf("the config became %s", after)
	}
}
