package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

// fixtureEntry is a marketplace's item that runs the fixture. Each version is a JSON object.
func fixtureEntry(name string, versions ...string) string {
	const format = `{"id": "mcp.%s", "type": "mcp", "name": "Team %[1]s", "summary": "Of the team.", "categories": ["Ours"],
		"install": {"command": "fixture"}, "versions": [%s]}`
	return fmt.Sprintf(format, name, strings.Join(versions, ","))
}

func offer(user *harness.User, items ...string) {
	user.Write("team.json", `{"plugins": [`+strings.Join(items, ",")+`]}`)
}

func teamUser(t *testing.T, servers string) *harness.User {
	t.Helper()
	user := harness.NewUser(t)
	offer(user)
	user.Write("aura.jsonc", `{"marketplaces": {"team": "./team.json"}, "mcp": {`+servers+`}}`)
	user.Run("trust", "--yes")
	return user
}

// openMarketplace forgives the refusals that its cases ask for.
func openMarketplace(t *testing.T, user *harness.User) *tab {
	t.Helper()
	b := openTab(t, user, "en")
	b.forgiven = []string{"status of 400", "status of 422"}
	b.click("nav a", "Marketplace")
	return b
}

func (b *tab) openEntry(name string) {
	b.t.Helper()
	b.gone("dialog", "")
	b.until(fmt.Sprintf(`location.hash = "#/marketplace/?query=%s"`, name))
	b.click(".entry .link", "Team "+name)
}

const (
	firstVersion = `{"version": "1.0.0"}`
	takesRegion  = `"install": {"env": {"REGION": "[REGION]"}}, "auth": {"fields": [{"name": "REGION", "required": true}]}`
	takesKey     = `"install": {"env": {"KEY": "[KEY]", "SPARE": "[SPARE]"}}, "auth": {"fields": [
		{"name": "KEY", "required": true, "secret": true, "url": "https://keys.example/new"},
		{"name": "SPARE", "url": "http://plain.example/"}]}`
)

func TestInstallsTellTheTruthAndHaveNoDeadEnds(t *testing.T) {
	user := teamUser(t, `"taken": {"command": ["fixture"]}`)
	offer(
		user,
		fixtureEntry("crashes", `{"version": "1.0.0", "install": {"args": ["-fail", "no database"]}}`),
		fixtureEntry("taken", firstVersion),
		fixtureEntry("keyed", `{"version": "1.0.0", `+takesKey+`}`),
		fixtureEntry("regional", `{"version": "1.0.0", `+takesRegion+`}`),
		`{"id": "plugin.bundle", "type": "plugin", "name": "Team bundle", "version": "1.0.0", "dependencies": {"regional": "^1"}}`,
	)
	set := user.Command("secret", "set", "KEYED_KEY")
	set.Stdin = strings.NewReader("the-stored-value")
	if out, err := set.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	b := openMarketplace(t, user)
	install := func(name string) {
		t.Helper()
		b.see("dialog h2", "Install "+name)
		b.click("dialog footer button", "Install")
	}

	b.openEntry("crashes")
	b.click("dialog footer button", "Review install")
	install("crashes")
	b.see(".toasts .bad", "crashes did not start")
	b.see(".toasts .bad", "no database")
	b.click(".toasts button", "")

	b.openEntry("taken")
	b.click("dialog footer button", "Review install")
	b.see("dialog [role=alert]", "This one can be taken-2")
	b.keys(kb.Enter)
	install("taken-2")
	b.see(".toasts .good", "Installed taken-2")

	b.openEntry("bundle")
	b.click("dialog footer button", "Review install")
	b.see("dialog h2", "Inputs for bundle")
	b.everyLook("plugin-inputs")
	b.fill("[name=REGION]", "north"+kb.Enter)
	install("bundle")
	b.see(".toasts .good", "Installed bundle")

	b.openEntry("keyed")
	b.see("dialog a[href='https://keys.example/new']", "keys.example")
	b.gone("dialog a", "plain.example")
	b.see("dialog", "KEYED_KEY is already stored")
	b.everyLook("entry-inputs")
	b.click("dialog footer button", "Review install")
	install("keyed")
	b.see(".toasts .good", "Installed keyed")
	fileHas(t, user, "aura.jsonc", `"taken-2"`, `"REGION": "north"`, "{secret:KEYED_KEY}")

	b.openEntry("keyed")
	b.fill("[name=KEY]", "another-value"+kb.Enter)
	b.see("dialog .warn", "KEYED_KEY gets the new value")
}

func TestUpdatesAskTestAndLeaveTheirRange(t *testing.T) {
	user := teamUser(t, "")
	answers := func(version, answer string) string {
		return fmt.Sprintf(`{"version": %q, "install": {"env": {"ANSWER": %q}}}`, version, answer)
	}
	names := []string{"regional", "keyed", "tested", "crashes", "ranged"}
	publish := func(newer ...string) {
		var items []string
		for i, name := range names {
			versions := []string{answers("1.0.0", "forty-two")}
			if newer != nil {
				versions = append(versions, newer[i])
			}
			items = append(items, fixtureEntry(name, versions...))
		}
		offer(user, items...)
	}
	publish()
	user.Env = append(user.Env, "AURA_MODE=auto")
	user.Run(append([]string{"mcp", "install", "--yes"}, names...)...)
	user.Run("call", "tested__env", "name=ANSWER", "--save", "answer")
	user.Run("call", "keyed__echo", "text=hello", "--save", "hello")
	user.Run("call", "crashes__echo", "text=running")
	publish(
		`{"version": "1.1.0", `+takesRegion+`}`,
		`{"version": "1.1.0", `+takesKey+`}`,
		answers("1.1.0", "seven"),
		`{"version": "1.1.0", "install": {"args": ["-fail", "no database"]}}`,
		answers("2.0.0", "forty-two"),
	)
	b := openMarketplace(t, user)
	b.see(".notice", "2.0.0 is outside its range")
	b.everyLook("updates")

	b.click("[aria-label='Update regional']", "")
	b.fill("[name=REGION]", "north"+kb.Enter)
	b.click("dialog footer button", "Update")
	b.see(".toasts .good", "Updated regional to 1.1.0")
	fileHas(t, user, "aura.jsonc", `"REGION": "north"`)

	b.click("[aria-label='Update keyed']", "")
	b.see("dialog a", "keys.example")
	b.everyLook("update")
	b.fill("[name=KEY]", "a-new-key"+kb.Enter)
	b.see(".toasts .good", "Updated keyed to 1.1.0 (1 saved test passed)")
	if listed := user.Run("secret", "list"); !strings.Contains(listed, "KEY") {
		t.Errorf("the secret was not stored:\n%s", listed)
	}

	locked := fileHas(t, user, "aura.lock")
	b.click("[aria-label='Update tested']", "")
	b.click("dialog footer button", "Update")
	b.see("dialog h2", "tested was not updated")
	b.see("dialog .diff", "seven")
	b.everyLook("tests")
	if fileHas(t, user, "aura.lock") != locked {
		t.Error("an update that fails its tests has moved the pin")
	}
	b.click("dialog footer button", "Update all the same")
	b.see(".toasts", "Updated tested to 1.1.0")

	b.click(".notice button", "Move to 2.0.0")
	b.click("dialog footer button", "Update")
	b.see(".toasts .good", "Updated ranged to 2.0.0")
	fileHas(t, user, "aura.jsonc", "^2.0.0")

	b.click("[aria-label='Update crashes']", "")
	b.click("dialog footer button", "Update")
	b.see(".toasts .bad", "crashes did not start")
}

func TestCancelChangesNothingOrSaysThatItWasTooLate(t *testing.T) {
	harness.Program(t, "npm")
	packaged := npmregistry.Package{
		Name:    "slow",
		Version: "1.0.0",
		Bin:     map[string]string{"slow": "main.js"},
		Files:   map[string]string{"main.js": ""},
	}
	young := packaged
	young.Name = "young"
	young.Published = time.Now()
	registry := npmregistry.New(t, packaged, young)
	downloading, abandoned := make(chan bool, 8), make(chan bool, 8)
	serve := registry.Config.Handler
	registry.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".tgz") {
			serve.ServeHTTP(w, r)
			return
		}
		downloading <- true
		<-r.Context().Done()
		abandoned <- true
	})
	user := teamUser(t, "")
	user.Env = append(user.Env, registry.Env()...)
	const item = `{"id": "mcp.%s", "type": "mcp", "name": "Team %[1]s", "version": "1.0.0", "install": {"package": "npm:%[1]s"},
		"auth": {"fields": [{"name": "KEY", "secret": true}]}}`
	offer(user, fmt.Sprintf(item, "slow"), fmt.Sprintf(item, "young"),
		fixtureEntry("late", `{"version": "1.0.0", "install": {"args": ["-delay", "1h"]}}`))
	before := fileHas(t, user, "aura.jsonc")
	b := openMarketplace(t, user)

	for _, leave := range []func(){
		func() { b.click("dialog footer button", "Cancel"); b.see(".toasts", "Nothing was changed") },
		func() { b.keys(kb.Escape); b.see(".toasts", "Nothing was changed") },
		func() { b.do(chromedp.Reload()) },
	} {
		b.gone(".toasts", "Nothing was changed")
		b.openEntry("slow")
		b.fill("[name=KEY]", "never-stored"+kb.Enter)
		b.see("dialog h2", "Install slow")
		b.click("dialog footer button", "Install")
		harness.Eventually(t, "the download", func() bool { return len(downloading) > 0 })
		<-downloading
		leave()
		harness.Eventually(t, "the download to be given up", func() bool { return len(abandoned) > 0 })
		<-abandoned
		b.until(`document.querySelector(".toasts").replaceChildren() ?? true`)
	}
	_, noLock := os.Stat(filepath.Join(user.Project, "aura.lock"))
	if noLock == nil || fileHas(t, user, "aura.jsonc") != before ||
		strings.Contains(user.Run("secret", "list"), "KEY") {
		t.Error("a cancelled install has changed the lock, the config or the secrets")
	}

	b.openEntry("young")
	b.click("dialog footer button", "Review install")
	b.see("dialog", "young 1.0.0 is younger than the minimum age")
	b.click("dialog footer button", "Review 1.0.0 all the same")
	b.see("dialog h2", "Install young")
	b.keys(kb.Escape)

	b.openEntry("late")
	b.click("dialog footer button", "Review install")
	b.see("dialog h2", "Install late")
	b.click("dialog footer button", "Install")
	harness.Eventually(t, "the save", func() bool { return fileHas(t, user, "aura.jsonc") != before })
	b.click("dialog footer button", "Cancel")
	b.see(".toasts .warn", "Installed late\nIt was too late to cancel.")
}

func TestBrowsingGoesOnBesideAMarketplaceThatHangs(t *testing.T) {
	answer := make(chan bool)
	hanging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-answer:
			fmt.Fprintf(w, `{"plugins": [%s]}`, fixtureEntry("tardy", firstVersion))
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(hanging.Close)
	user := harness.NewUser(t)
	user.Write(
		filepath.Join(user.Aura, "aura.jsonc"),
		`{"marketplaces": {"far": "`+hanging.URL+`/far.json"}}`,
	)
	user.Write("aura.jsonc", "{}")
	out, err := user.Command("mcp", "search", "memory").CombinedOutput()
	if err != nil || !strings.Contains(string(out), `"far": it is slow to answer`) ||
		!strings.Contains(string(out), "memory") {
		t.Errorf("the search gave %v:\n%s", err, out)
	}
	user.Run("mcp", "install", "files", "--yes")

	b := openMarketplace(t, user)
	b.see(".notice", "far has not answered yet")
	b.see(".entry", "airtable")
	b.everyLook("categories")
	b.click(".categories a", "Database")
	b.gone(".entry", "brave")
	b.fill("[type=search]", "postgres")
	b.gone(".entry", "mongodb")
	b.do(chromedp.Reload())
	b.see(".categories [aria-current]", "Database")
	b.until(`document.querySelector("[type=search]").value === "postgres"`)
	b.until(
		`document.querySelector(".categories [aria-current] .count").textContent == document.querySelectorAll(".entry").length`,
	)

	b.until(`location.hash = "#/marketplace/?query=tavily"`)
	b.click(".entry .link", "Tavily")
	for _, fact := range []string{"api.tavily.com", "tokens of a model's context", "It took a call", "not been scanned"} {
		b.see("dialog dd", fact)
	}
	b.everyLook("entry")
	b.keys(kb.Escape)

	b.until(`location.hash = "#/marketplace/?query=tardy"`)
	b.see("main", "Nothing found")
	close(answer)
	b.see(".entry", "Team tardy")
	b.gone(".notice", "far")
}

func TestAnEntryThatThePolicyRefusesHasNoForm(t *testing.T) {
	user := harness.NewUser(t)
	user.Write(user.Managed(), `{"network": ["api.doppler.com"]}`)
	user.Write("aura.jsonc", "{}")
	b := openMarketplace(t, user)
	b.fill("[type=search]", "tavily")
	b.click(".entry .link", "Tavily")
	b.see("dialog .bad", "does not allow")
	b.gone("dialog input, dialog footer", "")
	b.keys(kb.Escape)

	b.until(`location.hash = "#/marketplace/?query=doppler"`)
	b.click(".entry .link", "Doppler")
	b.see("dialog footer button", "Review install")
}
