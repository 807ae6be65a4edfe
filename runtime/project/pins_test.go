package project_test

import (
	"strings"
	"testing"
	"time"

	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/testdata/npmregistry"
)

func TestAnUpdateKeepsAPinThatIsStillYoung(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	lower, only := program("demo", "1.1.0"), program("only", "1.0.0")
	lower.Published, only.Published = time.Now(), time.Now()
	registry.Publish(lower, only)
	w.write(
		"aura.jsonc",
		`{"minimumAge": "0", "mcp": {"demo": {"use": "npm:demo", "version": "^1"}, "only": {"use": "npm:only"}}}`,
	)
	w.trust()
	w.lock()
	w.replace("aura.jsonc", `"minimumAge": "0",`, "")
	if steps := w.update(); len(steps) > 0 {
		t.Errorf("the update moved %+v", steps)
	}
	w.expectReleases("demo:1.1.0 only:1.0.0")
}

func TestAnUpdateFillsInWhatAMirrorLacked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	demo := program("demo", "1.0.0")
	demo.OptionalDependencies["native-sunos"] = "1"
	registry.Publish(demo)
	w.write("aura.jsonc", `{"mcp": {"demo": {"use": "npm:demo"}}}`)
	w.trust()
	w.lock()
	if gaps := w.plan().Server("demo").Package.Gaps(); len(gaps) != 1 {
		t.Fatalf("the lock lacks %v", gaps)
	}
	registry.Publish(npmregistry.Package{Name: "native-sunos", Version: "1.0.0", OS: []string{"sunos"}})
	w.update()
	if gaps := w.plan().Server("demo").Package.Gaps(); len(gaps) != 0 {
		t.Errorf("the lock still lacks %v", gaps)
	}
}

func TestAnUpdateLowersNoYoungDependency(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	young := words("1.1.0")
	young.Published = time.Now()
	registry.Publish(young)
	w.write("aura.jsonc", `{"minimumAge": "0", "mcp": {"demo": {"use": "npm:demo"}}}`)
	w.trust()
	w.lock()
	w.replace("aura.jsonc", `"minimumAge": "0",`, "")
	if steps := w.update(); len(steps) > 0 {
		t.Errorf("the update moved %+v", steps)
	}

	next := program("demo", "1.1.0")
	next.Dependencies["words"] = "1.0.0"
	registry.Publish(next)
	w.update()
	w.expectReleases("demo:1.1.0") // which itself asks for the lower one
}

func TestALockMergeKeepsEachSidesTrees(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.publishDemo()
	w.write("aura.jsonc", `{"mcp": {"both": {"use": "npm:demo"}, "one": {"use": "npm:demo"}}}`)
	w.trust()
	w.lock()
	w.commit()
	w.git("checkout", "--quiet", "-b", "other")
	registry.Publish(program("demo", "1.1.0"), words("1.1.0"))
	w.update()
	w.commit()
	w.git("checkout", "--quiet", "main")
	registry.Publish(program("demo", "1.2.0"), words("1.2.0"))
	w.update("both")
	w.commit()
	if _, err := w.tryGit("merge", "other"); err == nil {
		t.Fatal("the locks did not conflict")
	}

	registry.Close() // so the trees can come only from the two sides
	w.lock()
	w.valid(project.Check{Locked: true})
	for name, want := range map[string]string{"both": "1.2.0", "one": "1.1.0"} {
		tree := w.plan().Server(name).Package
		if words := tree.Packages["node_modules/words"].Version; tree.Version != want || words != want {
			t.Errorf("%s has %s and words %s, want %s", name, tree, words, want)
		}
	}
}

func TestAMoveCountsTheNewPackagesAndDoesNotListThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publishDemo().Publish(program("successor", "2.0.0"))
	w.write("team.json", `{"plugins": [{"id": "db", "type": "mcp", "install": {"package": "npm:successor"},
		"versions": [{"version": "2.0.0"},
			{"version": "1.0.0", "former": "It is archived.", "install": {"package": "npm:demo"}}]}]}`)
	w.write("aura.jsonc", `{"marketplaces": {"team": "./team.json"}, "mcp": {"db": {"use": "db", "version": "^1"}}}`)
	w.trust()
	w.lock()
	w.replace("aura.jsonc", "^1", "^2")
	steps := w.update("db")
	if len(steps) != 1 {
		t.Fatalf("the update has the steps %+v", steps)
	}
	diff := strings.Join(steps[0].Diff, "\n")
	w.contains(diff, "each locked by its hash")
	w.lacks(diff, "package: ")
}

func TestAnEntryInstallsWhereAnotherNodeFits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publishDemo()
	w.write("team.json", `{"plugins": [{"id": "modern", "type": "mcp", "version": "1.0.0",
		"requires": {"node": ">=900"}, "install": {"package": "npm:demo"}}]}`)
	w.write("aura.jsonc", `{"marketplaces": {"team": "./team.json"}}`)
	w.trust()
	w.fails(w.tryInstall(edit.Order{Entries: []string{"modern"}}), "needs Node.js >=900")

	w.write("../nvm/versions/node/v900.0.0/bin/node", "#!/bin/sh\necho v900.0.0\n")
	w.executable("../nvm/versions/node/v900.0.0/bin/node")
	w.Env["NVM_DIR"] = w.path("../nvm")
	w.install("modern")
	w.expectReleases("modern:1.0.0")
}

func TestAnUpdateStaysWithItsMarketplaceWhenAuraTakesTheSameName(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("jira", "1.0.0"))
	w.use(`"jira": {"use": "team/jira"}`)
	w.trust()
	w.lock()
	// The files as they were written while only the team's marketplace had the name.
	w.replace("aura.jsonc", `"team/jira"`, `"jira"`)
	w.replace("aura.lock", `"team/jira"`, `"jira"`)
	w.trust()

	w.offer(entry("jira", "1.0.0", "1.1.0"))
	w.update()
	w.contains(w.read("aura.lock"), `"marketplace": "team"`, `"1.1.0"`)
}
