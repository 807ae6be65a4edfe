package dashboard_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"aura/runtime/control"
	"aura/testdata/harness"
	"aura/testdata/rig"
	"aura/testdata/workload"
)

// reachingServer has one tool, which reads a path or connects to HOST:PORT.
const reachingServer = `
const reach = (target) => new Promise((resolve, reject) => {
  const [host, port] = target.split(":");
  if (!port) return resolve(require("fs").readFileSync(target, "utf8"));
  require("net").connect(port, host, function () { this.destroy(); resolve("connected"); }).on("error", reject);
});
const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "reach", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "reach", inputSchema: { type: "object" } }] }),
  "tools/call": (call) => reach(call.arguments.target).then(
    (text) => ({ content: [{ type: "text", text }] }),
    (error) => ({ content: [{ type: "text", text: error.message }], isError: true })),
};
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`

// listening returns the address of a new server on loopback.
func listening(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
}

func TestRefusalsAreGrantedWithinThePolicy(t *testing.T) {
	t.Parallel()
	harness.Program(t, "node")
	granted, allowed, forbidden := listening(t), listening(t), listening(t)
	r := rig.New(t)
	policy := r.Managed()
	r.Write("server.js", reachingServer)
	r.Write("<b>notes", "private")
	r.Write(filepath.Join(r.Home, ".aws", "credentials"), "key")
	r.Write("aura.jsonc", fmt.Sprintf(`{"permissions": {"mode": "auto"}, "mcp": {
		"db": {"command": ["node", "server.js"], "access": {"network": [%q]}},
		"free": {"command": ["fixture"]}}}`, granted))
	r.Run("trust", "--yes")
	b := openTab(t, r.User, "en")
	b.click(".choice label", "Sandbox")
	b.see(".sandbox li", granted)
	b.gone(".policy", "")

	for _, target := range []string{allowed, forbidden, "<b>notes", filepath.Join(r.Home, ".aws", "credentials")} {
		r.Fails("call", "db__reach", "target="+target)
		b.see(".needs .notice", target)
	}
	b.see(".needs .notice:not(:has(button))", "could give away credentials")
	b.gone(".server", "aura mcp grant")

	r.Write(policy, fmt.Sprintf("{\n\"network\": [%q, %q],\n%s}", granted, allowed,
		`"permissions": {"tools": {"*__drop": "deny"}}`))
	b.click(".policy summary", "policy is in force")
	b.see(".policy dd", allowed)
	b.see(".policy li", "*__drop")
	r.Fails("call", "db__reach", "target="+forbidden)
	b.see(".needs .notice:not(:has(button))", ":2:1 does not allow a server to reach "+forbidden)
	r.Fails("call", "db__reach", "target="+allowed)
	b.see(".needs .notice:has(button)", allowed)
	b.everyLook("refusals")

	b.click(fmt.Sprintf("button[aria-label='Grant network %s']", allowed), "")
	b.see("dialog .diff .good", "+ network: "+allowed)
	b.see("dialog", "the project's file "+filepath.Join(r.Project, "aura.jsonc"))
	b.everyLook("grant")
	if strings.Contains(fileHas(t, r.User, "aura.jsonc"), allowed) {
		t.Error("the review has changed the file")
	}
	b.click("dialog footer button", "Grant")
	b.see(".toasts .good", "Widened the access of db in the project's file")
	b.see(".sandbox li", allowed)
	b.gone(".needs .notice", allowed)
	r.Run("call", "db__reach", "target="+allowed)

	r.Fails("call", "db__reach", "target=<b>notes")
	b.see(".needs .notice", "<b>notes")
	b.tabTo("Grant…")
	b.keys(kb.Enter)
	b.click("dialog label", "Only for me")
	b.see("dialog", "your personal file")
	b.click("dialog footer button", "Grant")
	b.see(".toasts .good", "in your personal file")
	fileHas(t, r.User, "aura.local.jsonc", `"./<b>notes"`)
	r.Run("call", "db__reach", "target=<b>notes")

	b.click(".server-list a", "free")
	b.see(".needs .bad", "Stopped by line 2")
	b.everyLook("forbidden")
	r.Write(policy, `{"network": `)
	b.see(".notice", "is broken, so no server runs")
}

func TestOnlyTheOwnerGrantsScansOrLogsIn(t *testing.T) {
	t.Parallel()
	harness.SkipIfShort(t, "a daemon")
	r := rig.Trusted(t, `{"permissions": {"mode": "auto"}, "mcp": {"db": {"command": ["fixture"], "access": {}}}}`)
	key := r.Token("all", "--can", "read,call,operate,configure")
	origin, _, _ := strings.Cut(r.Run("ui", "--print"), "/#")
	for _, name := range []string{"grant", "sandbox", "scan", "advisories", "login_start", "login_end", "logout"} {
		if op, err := new(control.Service).Operation(name); err != nil || op.Toolset != "" {
			t.Errorf("%s is missing, or a model's tool: %v", name, err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, origin+"/api/v1/"+name, nil)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusForbidden {
			t.Errorf("%s answers a token with %s", name, response.Status)
		}
	}
}

func TestTheCostIsThatOfWhatIsServed(t *testing.T) {
	t.Parallel()
	r := rig.Trusted(t, `{"permissions": {"tools": {"db__write": "deny"}}, "mcp": {
		"db": {"command": ["fixture", "-only", "echo,write,env"], "tools": {"rename": {"echo": "say_it_again"}}},
		"docs": {"use": "files"}}}`)
	b := openTab(t, r.User, "en")
	agrees := func(tools int) {
		t.Helper()
		cost := rig.Decode[control.Cost](t, r.Run("tools", "--cost", "--json"))
		for _, server := range cost.Servers {
			if server.Name == "db" && server.Tools != tools {
				t.Errorf("db has %d tools", server.Tools)
			}
			figure := fmt.Sprintf(`(%d).toLocaleString("en") + " tokens"`, server.Tokens)
			b.click(".server-list a", server.Name)
			b.until(`document.querySelector(".server-list [aria-current] .marks").textContent === ` + figure)
		}
		if want := fmt.Sprintf("an estimated %d tokens", cost.Tokens); !strings.Contains(r.Run("doctor"), want) {
			t.Errorf("doctor does not say %s", want)
		}
	}
	agrees(2)
	r.Run("permissions", "deny", "db__env")
	agrees(1)
}

func lockWith(qs string) string {
	pin := func(name, more string) string {
		return fmt.Sprintf(
			`%q: {"use": "npm:%[1]s", "digest": "", "manifest": {}, "npm": {"name": %[1]q, "version": "1.0.0",
			"packages": {"node_modules/%[1]s": {"version": "1.0.0"%s}}}`,
			name,
			more,
		)
	}
	web := pin("web", `, "dependencies": {"qs": "^6"}}, "node_modules/qs": {"version": "`+qs+`"}`)
	return `{"lockVersion": 1, "servers": {` + pin("clean", "}") + "," + web + "}}"
}

func TestAdvisoriesAreShownAndNeverSoughtUnasked(t *testing.T) {
	t.Parallel()
	flaw := workload.Advisory("GHSA-qs", "", "npm", "qs", `{"introduced":"0"},{"fixed":"6.2.0"}`)
	flaw = strings.Replace(flaw, "{", `{"database_specific":{"severity":"HIGH"},`, 1)
	var asked atomic.Int32
	answer := make(chan struct{})
	osv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		asked.Add(1)
		_, _ = io.Copy(io.Discard, request.Body)
		select {
		case <-answer:
		case <-request.Context().Done():
		}
		http.NotFound(w, request)
	}))
	t.Cleanup(osv.Close)
	r := rig.New(t)
	r.Env = append(r.Env, "AURA_OSV_URL="+osv.URL)
	archive, err := workload.Archive(flaw)
	if err != nil {
		t.Fatal(err)
	}
	r.Write("osv/npm/all.zip", archive)
	// Nothing is trusted, so no package is fetched.
	r.Write("aura.jsonc", `{"mcp": {"web": {"use": "npm:web"}, "clean": {"use": "npm:clean"}}}`)
	r.Write("aura.lock", lockWith("6.1.0"))
	b := openTab(t, r.User, "en")
	b.forgiven = append(b.forgiven, "/api/v1/scan")
	const web, clean = ".server-list [data-key=web]", ".server-list [data-key=clean]"
	b.click(web, "not checked")
	b.see(".server h2", "web")
	b.click(".choice label", "Advisories")
	b.see(".advisories", "No scan has covered its 2 packages")
	b.click("button", "Scan…")
	b.see("dialog code", osv.URL)
	b.everyLook("scan")
	if asked.Load() > 0 {
		t.Error("packages were sent before the user chose to")
	}

	b.click("dialog footer button", "Scan")
	b.see(".server .bar", "Scanning…")
	b.gone("dialog", "")
	close(answer)
	b.see(".toasts .bad", "Nothing was scanned")
	b.see(web, "not checked")

	b.click("button", "Scan…")
	b.fill("dialog input", "osv"+kb.Enter)
	b.see(".toasts .warn", "Found 1 advisory")
	b.see(web+" .badge", "1 advisory")
	b.see(clean, "no advisories")
	for _, fact := range []string{"GHSA-qs", "high", "qs 6.1.0", "6.2.0"} {
		b.see(".finding", fact)
	}
	b.everyLook("advisories")

	r.Write("aura.lock", lockWith("6.2.0"))
	b.see(web, "not checked")
	b.see(clean, "no advisories")
	r.Run("scan", "--db", "osv")
	b.see(".advisories h2", "No advisories")
}
