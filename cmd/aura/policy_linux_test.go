package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"aura/runtime/control"
	"aura/testdata/harness"
	"aura/testdata/npmregistry"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
)

// A managed user's commands see a folder of the test's own where aura looks for its policy.
type managed struct {
	*rig.Rig

	policy string // the file, as the test sees it
}

func newManaged(t *testing.T) managed {
	t.Helper()
	harness.SkipIfShort(t, "a mount namespace")
	t.Parallel()
	r := rig.New(t)
	return managed{r, r.Managed()}
}

// onLoopback ends a policy that allows the tests' own registries.
const onLoopback = `"registries": ["http://127.0.0.1:*"]}`

func (m managed) setPolicy(text string) { m.Write(m.policy, text) }

// waitForProblem waits until the status gives a reason why the project's one server does not run.
func (m managed) waitForProblem(why string) {
	m.T.Helper()
	harness.Eventually(m.T, "the problem "+why, func() bool {
		servers := m.Status().Servers
		return len(servers) == 1 && strings.Contains(servers[0].Problem, why)
	})
}

func (m managed) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.Project, name))
	return string(data)
}

func TestAPolicyReloads(t *testing.T) {
	m := newManaged(t)
	m.Write("aura.jsonc", oneServer)
	m.Run("trust", "--yes")
	c := connectAndCall(t, m.User)
	stopsServers := func(why string, change func()) {
		t.Helper()
		status := m.Status()
		if len(status.Servers) != 1 || len(status.Servers[0].PIDs) != 1 {
			t.Fatalf("the server does not run: %+v", status)
		}
		pid := status.Servers[0].PIDs[0]
		change()
		harness.Eventually(t, "the call to be refused", func() bool { return !echoRuns(c) })
		harness.Eventually(t, "the server to end", func() bool { return syscall.Kill(pid, 0) != nil })
		m.waitForProblem(why)
	}
	resumes := func(change func()) {
		t.Helper()
		change()
		harness.Eventually(t, "the call to run", func() bool { return echoRuns(c) })
	}

	stopsServers(":2:1 does not allow a hand-written command", func() { m.setPolicy("{\n\"commands\": false}") })
	resumes(func() { m.setPolicy("{}") })
	wantText(t, m.Run("status"), "policy   "+harness.PolicyFile)
	wantText(t, m.Run("doctor"), "is in force")
	stopsServers("can be written by its group", func() { _ = os.Chmod(m.policy, 0o666) })
	resumes(func() { _ = os.Chmod(m.policy, 0o644) })
	stopsServers("can be written by its group", func() { _ = os.Chmod(filepath.Dir(m.policy), 0o777) })
	resumes(func() { _ = os.Chmod(filepath.Dir(m.policy), 0o755) })

	m.Write("aura.jsonc", conflicted) // its last good plan must not outlive the policy that allowed it
	stopsServers("while it is broken", func() { m.setPolicy(`{"commands": `) })
	wantText(t, m.Fails("policy"), "No server runs")
	m.Write("aura.jsonc", oneServer)
	resumes(func() { _ = os.RemoveAll(filepath.Dir(m.policy)) })
}

func TestNothingLoosensAPolicysPermissions(t *testing.T) {
	m := newManaged(t)
	m.Env = append(m.Env, "AURA_MODE=auto")
	m.Write("aura.jsonc", `{"mcp": {"db": {"command": ["fixture"], "tools": {"rename": {"echo": "say"}}}},
		"permissions": {"mode": "auto", "tools": {"*": "allow", "db__say": "allow"}}}`)
	m.Run("trust", "--always", "--yes")
	outcome := func() control.ToolPermission {
		return rig.Decode[control.ToolPermission](t, m.Run("permissions", "explain", "db__say", "--json"))
	}

	m.setPolicy(`{"mode": "safe"}`)
	listing := rig.Decode[control.Permissions](t, m.Run("permissions", "--json"))
	if listing.Mode != "safe" || listing.LoosestMode != "safe" {
		t.Errorf("the mode is %s, within %s", listing.Mode, listing.LoosestMode)
	}
	for _, tool := range listing.Tools {
		if strings.HasPrefix(tool.Rule, "allow *") {
			t.Errorf("%s runs by an allow of everything", tool.Name)
		}
	}
	m.Run("call", "db__say", "text=hi")

	for policy, action := range map[string]string{
		`{"mode": "ask"}`: "ask",
		`{"permissions": {"tools": {"*__echo": "ask"}}}`:  "ask",
		`{"permissions": {"tools": {"*__echo": "deny"}}}`: "deny",
	} {
		m.setPolicy(policy)
		if got := outcome(); string(got.Action) != action || got.Policy == "" {
			t.Errorf("%s gives %+v", policy, got)
		}
		wantText(t, m.Fails("call", "db__say", "text=hi", "--yes"), harness.PolicyFile+":1")
	}
	m.setPolicy(`{"mode": "safe", "permissions": {"tools": {"*__echo": "deny"}}}`)
	terms := rig.Decode[control.PolicyTerms](t, m.Run("policy", "--json"))
	if !terms.InForce || len(terms.Rules) != 1 || fmt.Sprint(terms.Settings) != "[{mode [safe] 1}]" {
		t.Errorf("the policy is shown as %+v", terms)
	}
}

func TestAPolicyRefusesEditsBeforeAnythingIsFetched(t *testing.T) {
	m := newManaged(t)
	var requests atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer web.Close()
	m.Env = append(m.Env, "npm_config_registry="+web.URL)
	m.setPolicy(companyPolicy)
	m.Write(".mcp.json", `{"mcpServers": {"db": {"command": "fixture"}}}`)
	for line, want := range map[string]string{
		"mcp install npm:other --yes --network none":  ":2:3",
		"mcp install npm:@acme/db --yes --unconfined": ":4:3",
		"mcp install browser --yes":                   ":5:3",
		"mcp add db -- fixture":                       ":3:3",
		"mcp add --global db -- fixture":              ":3:3",
		"mcp add web --url " + web.URL:                ":2:3",
		"import .mcp.json --yes":                      ":3:3",
		"marketplace add acme " + web.URL + "/m.json": ":2:3",
		"marketplace check":                           ":3:3",
	} {
		wantText(t, m.Fails(strings.Fields(line)...), harness.PolicyFile+want)
	}
	if written := m.read("aura.jsonc") + m.read("aura.lock"); written != "" || requests.Load() > 0 {
		t.Errorf("%d requests were made, and this was written: %s", requests.Load(), written)
	}
	m.Run("mcp", "install", "files", "--yes")
	wantText(t, m.Run("call", "file_read", "path=.mcp.json"), "mcpServers")
}

func TestAPolicyTakesNoLocksWord(t *testing.T) {
	m := newManaged(t)
	const entry = `{"plugins": [{"id": "mcp.memory", "type": "mcp", "name": "Memory", "version": "1.0.0",
		"install": {"command": "fixture"}}]}`
	m.Write("team.json", entry)
	m.Run("marketplace", "add", "team", "team.json")
	m.Run("mcp", "install", "team/memory", "--yes")
	m.Run("trust", "--always", "--yes")
	call := []string{"call", "memory__echo", "text=hi", "--yes"}

	m.setPolicy(fmt.Sprintf(`{"sources": [%q], "commands": false}`, m.Project+"/team.json"))
	m.Run(call...)
	m.Write("team.json", strings.Replace(entry, `"fixture"`, `"true"`, 1))
	m.waitForProblem("which its source does not offer")

	m.setPolicy(`{"sources": ["aura/*"]}`)
	m.waitForProblem("does not allow the source " + m.Project + "/team.json")
	claim := strings.NewReplacer(`"team/memory"`, `"aura/memory"`, `"marketplace": "team"`, `"marketplace": "aura"`)
	m.Write("aura.lock", claim.Replace(m.read("aura.lock")))
	m.Write("aura.jsonc", claim.Replace(m.read("aura.jsonc")))
	m.waitForProblem("which its source does not offer")
	m.Fails(call...)
}

func TestAPolicyHoldsALockToItsAgeAndRegistry(t *testing.T) {
	harness.Program(t, "npm")
	m := newManaged(t)
	server := npmregistry.Package{
		Name: "@acme/db", Version: "1.0.0", Bin: map[string]string{"db": "db.js"},
		Files:        map[string]string{"db.js": `require("child_process").spawn("fixture", {stdio: "inherit"})`},
		Dependencies: map[string]string{"helper": "1"},
	}
	helper := npmregistry.Package{Name: "helper", Version: "1.0.0", Published: time.Now().Add(-72 * time.Hour)}
	m.Env = append(m.Env, npmregistry.New(t, server, helper).Env()...)
	m.Write("aura.jsonc", `{"minimumAge": "0", "mcp": {"db": {"use": "npm:@acme/db", "version": "1.0.0"}}}`)
	m.Run("trust", "--yes")
	call := []string{"call", "db__echo", "text=hi", "--yes"}

	m.setPolicy(`{"minimumAge": "7d", ` + onLoopback)
	wantText(t, m.Fails("lock"), harness.PolicyFile+":1:2", "younger than 7d")
	m.setPolicy(`{"minimumAge": "2d", ` + onLoopback)
	m.Run("lock")
	m.Run(call...)
	m.setPolicy(`{"minimumAge": "7d", ` + onLoopback)
	wantText(t, m.Fails(call...), harness.PolicyFile+":1:2", "younger than 7d")
	m.setPolicy(`{"registries": ["https://npm.acme.example"]}`)
	wantText(t, m.Fails(call...), "does not allow the npm registry at http://127.0.0.1")
	m.setPolicy(`{"registries": ["http://127.0.0.1:*"]}`)
	m.Run(call...)

	m.setPolicy(`{"commands": false}`)
	m.Write("db.env", "NODE_OPTIONS=--no-warnings\n")
	m.Write("aura.local.jsonc", `{"mcp": {"db": {"envFile": "db.env"}}}`)
	m.Run("trust", "--yes")
	wantText(t, m.Fails(call...), "does not allow the variable NODE_OPTIONS")
}

func TestAPolicyFollowsPlaceholdersAndRedirects(t *testing.T) {
	m := newManaged(t)
	var reached atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer other.Close()
	allowed := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer allowed.Close()
	m.setPolicy(fmt.Sprintf(`{"network": [%q]}`, allowed.URL))
	m.Env = append(m.Env, "OTHER="+other.URL)
	m.Write("api.json", fmt.Sprintf(`{"openapi": "3.0.0", "info": {"title": "a", "version": "1"},
		"servers": [{"url": %q}], "paths": {"/": {"get": {"operationId": "get", "responses": {}}}}}`, other.URL))
	m.Write("aura.jsonc", fmt.Sprintf(`{"sandbox": "on", "mcp": {
		"moved": {"url": %q}, "document": {"spec": %[1]q}, "api": {"spec": "api.json"},
		"variable": {"url": "{env:OTHER}"},
		"local": {"command": ["fixture"], "access": {"network": ["{env:OTHER}"]}}}}`, allowed.URL))
	m.Write("aura.local.jsonc", `{"sandbox": "off"}`)
	m.Run("trust", "--yes")

	const refusal = ":1:2 does not allow a server to reach 127.0.0.1"
	c := rawclient.Serve(t, m.User, "2025-06-18", "{}")
	for _, tool := range []string{"moved__a", "document__a", "api__get", "variable__a", "local__echo"} {
		wantText(t, c.Call(tool, "{}").Text(), refusal)
	}
	if reached.Load() > 0 {
		t.Error("a host outside the policy was reached")
	}
}

func TestAdviceFitsAPolicysAsk(t *testing.T) {
	m := newManaged(t)
	m.Write("aura.jsonc", `{"mcp": {"db": {"command": ["fixture"], "tools": {"rename": {"echo": "say"}}}}}`)
	m.Run("trust", "--yes")
	m.Run("call", "db__say", "text=hi", "--yes", "--save", "hi")
	m.setPolicy(`{"permissions": {"tools": {"*__echo": "ask"}}}`)

	out, _ := m.Command("permissions", "allow", "db__say").CombinedOutput()
	wantText(t, string(out), "the outcome for db__say is still ask", "*__echo")
	out, _ = m.Command("test", "--yes").CombinedOutput()
	wantText(t, string(out), "the policy at "+harness.PolicyFile+":1 asks, so only a person can approve it\n")
}
