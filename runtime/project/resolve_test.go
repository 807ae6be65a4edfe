package project_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"

	"aura/runtime/project"
	"aura/runtime/project/edit"
)

func TestTheNewestReleaseInTheRangeIsPicked(t *testing.T) {
	for within, want := range map[string]string{
		"": "2.0.0", "*": "2.0.0", "latest": "2.0.0", "^1": "1.10.0", "~1.2": "1.2.5", "1.2.0": "1.2.0", ">=1.2 <1.10": "1.2.5", "1.2.0 || 1.10.x": "1.10.0",
		">=3.0.0-0": "3.0.0-rc.1", "3.0.0-rc.1": "3.0.0-rc.1",
	} {
		w := newWorld(t)
		w.offer(
			entry(
				"db",
				"1.2.0",
				"2.0.0",
				"1.10.0",
				"1.2.5",
				"3.0.0-rc.1",
				`{"version":"1.11.0","yanked":"loses data"}`,
			),
		)
		w.use(`"db": {"use": "db", "version": "` + within + `"}`)
		if within == "" {
			w.use(`"db": {"use": "db"}`)
		}
		w.lock()
		w.expectReleases("db:" + want)
	}
}

func TestWhatCannotBePickedIsExplainedAtItsLine(t *testing.T) {
	for server, want := range map[string][]string{
		`"use": "db", "version": "^9"`:       {`no version of "db" fits: the config asks for db ^9`, "db has 3.0.0-rc.1, 1.0.0"},
		`"use": "db", "version": "^3"`:       {"a prerelease is picked only by a range that names one"},
		`"use": "db", "version": "1.1.0"`:    {"db 1.1.0 is yanked: loses data"},
		`"use": "future"`:                    {"db 1.0.0 needs aura >=2, and this is 1.0.0"},
		`"use": "db", "version": "newest"`:   {"range"},
		`"use": "memroy"`:                    {`did you mean "memory"?`},
		`"use": "taem/db"`:                   {`did you mean "team"?`},
		`"use": "memory"`:                    {"ambiguous", "aura/memory", "team/memory"},
		`"use": "needy"`:                     {"db 1.0.0 needs absent", `no marketplace has an entry "absent"`},
		`"use": "npm:../x"`:                  {"npm package"},
		`"use": "slack", "version": "^2025"`: {"SLACK_TEAM_ID"},
	} {
		w := newWorld(t)
		w.offer(
			entry("db", "1.0.0", `{"version":"1.1.0","yanked":"loses data"}`, "3.0.0-rc.1"),
			entry("fine", "1.0.0"),
			entry("memory", "1.0.0"),
			entry(
				"future",
				`{"version":"1.0.0","requires":{"aura":">=2"}}`,
			),
			entry("needy", `{"version":"1.0.0","dependencies":{"absent":"*"}}`),
		)
		w.use(`"fine": {"use": "fine"}`, `"db": {`+server+`}`)
		w.contains(w.validate(project.Check{}), append(want, "aura.jsonc:3: error")...)
	}
}

func TestDependenciesBacktrackAndAConflictNamesItsChain(t *testing.T) {
	w := newWorld(t)
	w.offer(
		entry(
			"app",
			`{"version":"1.0.0","dependencies":{"mid":"^1"}}`,
			`{"version":"2.0.0","dependencies":{"mid":"^2"}}`,
		),
		entry(
			"mid",
			`{"version":"1.0.0","dependencies":{"base":"^1"}}`,
			`{"version":"2.0.0","dependencies":{"base":"^2"}}`,
		),
		entry("base", "1.0.0", "2.0.0"),
		entry("other", "1.0.0"),
	)
	w.use(`"app": {"use": "app"}`, `"base": {"use": "base", "version": "^1"}`, `"other": {"use": "other"}`)
	w.trust()
	w.lock()
	w.expectReleases("app:1.0.0 base:1.0.0 mid:1.0.0 other:1.0.0")
	w.expect("app:ready base:ready mid:ready other:ready")

	lock := w.read("aura.lock")
	w.replace("aura.jsonc", `"use": "app"`, `"use": "app", "version": "^2"`)
	w.contains(
		w.validate(project.Check{}),
		"aura.jsonc:2: error conflict",
		"the config asks for base ^1",
		"app 2.0.0 needs mid 2.0.0, which needs base ^2",
	)
	w.fails(w.tryLock(), "aura.jsonc:2:", "needs base ^2")
	if w.read("aura.lock") != lock {
		t.Error("a failed lock changed the file")
	}
	w.trust()
	w.expect("app:broken base:ready other:ready")
}

func TestACycleOfDependenciesResolves(t *testing.T) {
	w := newWorld(t)
	w.offer(
		entry("a", `{"version":"1.0.0","dependencies":{"b":"^1"}}`),
		entry("b", `{"version":"1.0.0","dependencies":{"a":"^1"}}`),
	)
	w.use()
	w.trust()
	w.install("a")
	w.expect("a:ready b:ready")
}

func TestAReleaseThatThisMachineCannotRunIsPassedOver(t *testing.T) {
	other := map[string]string{"linux": "darwin", "darwin": "linux"}[runtime.GOOS]
	w := newWorld(t)
	w.write("../bin/node", "#!/bin/sh\necho v20.1.0\n")
	w.executable("../bin/node")
	w.Env["PATH"] = w.path("../bin")
	w.offer(
		entry(
			"db",
			"1.0.0",
			`{"version":"1.1.0","requires":{"node":">=22"}}`,
			`{"version":"1.2.0","requires":{"os":["`+other+`"]}}`,
			`{"version":"1.3.0","requires":{"aura":">=2"}}`,
		),
		entry(
			"foreign",
			`{"version":"1.0.0","requires":{"os":["`+other+`"]}}`,
		),
		entry("modern", `{"version":"1.0.0","requires":{"node":">=22"}}`),
	)
	w.use()
	w.trust()
	w.install("db")
	w.expectReleases("db:1.0.0")
	w.fails(w.tryInstall(edit.Order{Entries: []string{"modern"}}), "needs Node.js >=22, and this is 20.1.0")
	w.fails(w.tryInstall(edit.Order{Entries: []string{"foreign"}}), "foreign needs", "and this is")

	// A teammate's server for another system is locked and valid, and only does not run here.
	w.use(`"db": {"use": "db"}`, `"foreign": {"use": "foreign"}`)
	w.lock()
	w.valid(project.Check{Locked: true})
	w.trust()
	w.expect("db:ready foreign:broken")
}

func TestAFileThatNeedsANewerAuraIsRefused(t *testing.T) {
	w := newWorld(t)
	w.write("aura.jsonc", `{"requires": ">=2"}`)
	w.contains(w.validate(project.Check{}), "error requires: this file needs aura >=2, and this is 1.0.0")
}

func TestAPluginBringsItsServersAndASkillIsAPrompt(t *testing.T) {
	w := newWorld(t)
	w.offer(
		entry("db", "1.0.0"),
		`{"id":"plugin.kit","type":"plugin","name":"Kit","summary":"A kit.","versions":[{"version":"1.0.0","dependencies":{"db":"^1","debug":"*"}}]}`,
	)
	w.use()
	w.trust()
	w.install("kit")
	w.expect("db:ready debug:ready")
	if skill := w.plan().Server("debug"); skill.Builtin != "skill" || skill.Prompt == "" {
		t.Errorf("got %+v", skill)
	}
	w.valid(project.Check{Locked: true})
	w.use(`"kit": {"use": "kit"}`, `"db": {"enabled": false}`)
	w.expect("db:disabled debug:ready")
	w.use(`"kit": {"use": "kit", "enabled": false}`)
	w.expect("")
}

// serveMarketplace serves team.json, and counts the requests.
func (w *world) serveMarketplace() (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = response.Write([]byte(w.read("team.json")))
	}))
	w.Cleanup(server.Close)
	return server, &requests
}

func TestAMarketplaceIsFetchedOnlyOnceTrusted(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("db", "1.0.0"))
	server, requests := w.serveMarketplace()
	w.write("aura.jsonc", `{"marketplaces": {"team": "`+server.URL+`/team.json"}, "mcp": {"db": {"use": "team/db"}}}`)
	w.expect("db:untrusted")
	w.contains(w.validate(project.Check{}), "warning unchecked")
	w.fails(w.tryLock(), "aura trust")
	w.fails(w.tryInstall(edit.Order{Entries: []string{"team/db"}}), "aura trust")
	_, err := project.Outdated(w.Context(), w.Request, false)
	w.must(err)
	_, err = edit.Pin(w.Context(), w.Request)
	w.must(err)
	review, shown := w.review()
	if w.contains(shown, "marketplace team\n+ address: "+server.URL); requests.Load() != 0 {
		t.Fatal("it was fetched before it was trusted")
	}

	// Trust in the address is not trust in what it offers.
	w.must(review.Accept(false))
	_, shown = w.review()
	w.contains(shown, "server db", "+ command: db")
	w.expect("db:untrusted")
	w.trust()
	w.expect("db:ready")

	server.Close()
	w.valid(project.Check{})
	w.lock()
	w.replace("aura.jsonc", "/team.json", "/other.json")
	_, shown = w.review()
	w.contains(shown, "- address: "+server.URL+"/team.json")
	w.lacks(shown, "server db")
}

func TestAnAddressFromAFileOfTheRepositoryIsTrustedWithThatFile(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("db", "1.0.0"))
	w.write("where", "team.json")
	w.write("aura.jsonc", `{"marketplaces": {"team": "{file:where}"}}`)
	w.commit()
	w.contains(w.trust(), `content of "where"`)
	w.write("other.json", w.read("team.json"))
	w.write("where", "other.json")
	w.fails(w.tryInstall(edit.Order{Entries: []string{"team/db"}}), "aura trust")
	w.trust()
	w.install("team/db")
}

func TestTrustCoversAManifestAndNotTheWholeMarketplace(t *testing.T) {
	w := newWorld(t)
	w.offer(entry("db", "1.0.0"), entry("web", "1.0.0"))
	w.use(`"db": {"use": "db"}`, `"web": {"use": "web"}`)
	w.trust()
	w.offer(
		entry("db", "1.0.0"),
		entry("web", "1.0.0", `{"version":"1.1.0","install":{"args":["--more"]}}`),
		entry("new", "1.0.0"),
	)
	w.expect("db:ready web:untrusted")

	// First use pins what was seen. `aura lock` pins the rest, which stays untrusted.
	_, err := edit.Pin(w.Context(), w.Request)
	w.must(err)
	w.lacks(w.read("aura.lock"), `"web"`)
	w.lock()
	w.expectReleases("db:1.0.0 web:1.1.0")
	w.expect("db:ready web:untrusted")
	w.contains(w.trust(), "+ command: web --more")
	w.expect("db:ready web:ready")
}

func TestAPinFromTheEmbeddedMarketplaceNeedsNoSecondReview(t *testing.T) {
	w := newWorld(t)
	w.publishMemory("2026.7.4", "2026.8.31")
	w.write("aura.jsonc", `{"mcp": {"memory": {"use": "memory", "version": "2026.7.4"}}}`)
	w.trust()
	w.replace("aura.jsonc", "2026.7.4", "^2026.8")
	_, err := edit.Pin(w.Context(), w.Request, "memory")
	w.must(err)
	w.contains(w.read("aura.lock"), `"version": "2026.8.31"`)
	w.expect("memory:ready")
	w.Env = w.freshHome()
	w.lacks(w.trust(), "no such manifest")
}
