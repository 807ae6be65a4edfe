package assistant_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/control"
	"aura/runtime/secret/token"
	"aura/testdata/harness"
	"aura/testdata/rig"
)

// A sample is one request, with what the manual says of it. None has an effect that changes the answer to another.
type sample struct {
	input  string
	needs  control.Capability
	person bool
}

func samples() map[string][]sample {
	read := func(input string) []sample { return []sample{{input, control.Read, false}} }
	call := func(input string) []sample { return []sample{{input, control.Call, false}} }
	return map[string][]sample{
		"overview": read(
			`{}`,
		),
		"search":              read(`{"query":"echo"}`),
		"get":                 read(`{"kind":"tool","name":"demo__echo"}`),
		"metrics":             read(`{}`),
		"logs":                {{`{}`, control.Operate, false}},
		"validate":            read(`{}`),
		"config":              read(`{}`),
		"audit":               read(`{}`),
		"marketplace_search":  read(`{}`),
		"marketplace_details": read(`{"name":"files"}`),
		"outdated":            read(`{}`),
		"knowledge_search": read(
			`{"query":"x"}`,
		),
		"note_search": read(`{"query":"x"}`),
		"note_save":   call(`{"title":"t","text":"x"}`),
		"skill_list":  read(`{}`),
		"skill_load":  read(`{"name":"debug"}`),
		"run_start": call(
			`{"tool":"demo__echo"}`,
		),
		"run_wait":   call(`{"id":"x"}`),
		"run_cancel": call(`{"id":"x"}`),
		"run_result": call(`{"id":"x"}`),
		"install": {
			{`{"names":["files"]}`, control.Configure, true},
			{`{"names":["files"],"preview":true}`, control.Configure, false},
		},
		"update": {{`{}`, control.Configure, true}},
		"manage_server": {
			{`{"action":"restart","name":"demo"}`, control.Operate, false},
			{`{"action":"remove","name":"absent"}`, control.Configure, false},
			{`{"action":"disable","name":"absent"}`, control.Configure, false},
			{`{"action":"enable","name":"demo"}`, control.Configure, true},
			{`{"action":"add","name":"more","definition":{"command":["fixture"]}}`, control.Configure, true},
		},
	}
}

func TestBothFacesAgreeOnTheWholeTable(t *testing.T) {
	w := newUnattendedWorld(t, demoConfig)
	for _, held := range token.Grantable() {
		key := w.token(string(held), string(held))
		api, tools := w.api(key), w.tools(w.overHTTP(key, ""))
		for _, op := range new(control.Service).Operations() {
			if op.Toolset == "" {
				tools.refuses(t, op.Name, `{}`, "")
				if op.Needs != held {
					api.refuses(t, op.Name, `{}`, `needs the capability "`+string(op.Needs))
				}
				continue
			}
			if op.Needs == control.Owner || samples()[op.Name] == nil {
				t.Errorf("the tool %s needs owner, or this test has no sample for it", op.Name)
			}
			for _, s := range samples()[op.Name] {
				first, second := api(op.Name, s.input), tools(op.Name, s.input)
				lacks, waits := strings.Contains(
					first.text,
					`needs the capability "`+string(s.needs),
				), strings.Contains(
					first.text,
					"needs a person",
				)
				switch {
				case first.failed != second.failed || first.failed && first.text != second.text:
					t.Errorf("with %s, %s %s differs:\n API %+v\n MCP %+v", held, op.Name, s.input, first, second)
				case first.failed && lacks != (s.needs != held), !first.failed && s.needs != held:
					t.Errorf("with %s, %s %s gives %+v, though it needs %s", held, op.Name, s.input, first, s.needs)
				case s.needs == held && s.person != (first.failed && waits):
					t.Errorf("%s %s gives %+v; needing a person should be %v", op.Name, s.input, first, s.person)
				}
			}
		}
	}
	if after, _ := os.ReadFile(filepath.Join(w.Project, "aura.jsonc")); string(after) != demoConfig {
		t.Errorf("a refused request changed the config:\n%s", after)
	}
}

func (w *world) faces(can string) map[string]face {
	key := w.token("script", can)
	return map[string]face{"api": w.api(key), "http": w.tools(w.overHTTP(key, "")), "stdio": w.tools(w.overStdio())}
}

// answer waits for the one call that waits for a person, and approves or denies it.
func (w *world) answer(verb string) {
	w.T.Helper()
	type list struct {
		Pending []struct {
			ID string `json:"id"`
		} `json:"pending"`
	}
	var waiting list
	harness.Eventually(w.T, "a call to wait", func() bool {
		waiting = rig.Decode[list](w.T, w.Run("approve", "--json"))
		return len(waiting.Pending) == 1
	})
	w.Run(verb, waiting.Pending[0].ID)
}

func TestNewCodeWaitsForAPersonOnce(t *testing.T) {
	harness.SkipIfShort(t, "a daemon of its own for over a second")
	for _, permissions := range []string{`{"mode": "auto", "tools": {"aura__*": "allow"}}`, `{"mode": "safe"}`} {
		w := newWorld(t, `{"permissions": `+permissions+`}`)
		for name, f := range w.faces("configure") {
			for _, verb := range []string{"deny", "approve"} {
				done := make(chan outcome)
				go func() {
					done <- f("manage_server", `{"action":"add","name":"`+name+`","definition":{"command":["fixture"]}}`)
				}()
				w.answer(verb)
				got, added := <-done, strings.Contains(w.Run("tools"), name+"__echo")
				if got.failed != (verb == "deny") || added != (verb == "approve") {
					t.Errorf("%s under %s, after %s: %+v; served: %v", name, permissions, verb, got, added)
				}
			}
		}
	}
}

func TestRemovingAnOverrideNeedsAPerson(t *testing.T) {
	harness.SkipIfShort(t, "a daemon of its own for over a second")
	w := newUnattendedWorld(t, demoConfig)
	w.Run("mcp", "disable", "demo", "--local")
	for _, f := range w.faces("configure") {
		f.refuses(t, "manage_server", `{"action":"remove","name":"demo","layer":"personal"}`, "needs a person")
	}
}

func TestRulesAndTheAuditCoverEveryFace(t *testing.T) {
	harness.SkipIfShort(t, "a daemon of its own for over a second")
	w := newUnattendedWorld(t, `{"mcp": {"demo": {"command": ["fixture"]}},
		"permissions": {"tools": {"aura__logs": "deny", "demo__pid": "deny"},
			"rules": [{"tool": "aura__search", "when": {"query": {"equals": "secret"}}, "action": "deny", "reason": "not that"}]}}`)
	for _, f := range w.faces("read,call,operate") {
		f.refuses(t, "logs", `{}`, "denied")
		f.refuses(t, "search", `{"query":"secret"}`, "not that")
		f.gives(t, "skill_list", `{}`, "debug")
		for tool, refusal := range map[string]string{"demo__pid": "denied", "demo__write": "approval"} {
			id := `{"id":"` + rig.Decode[control.Run](
				t,
				f.gives(t, "run_start", `{"tool":"`+tool+`"}`, "running"),
			).ID + `"}`
			f.gives(t, "run_wait", id, "done")
			if got := f("run_result", id); !strings.Contains(got.text, refusal) {
				t.Errorf("%s in a run: %+v", tool, got)
			}
		}
	}
	if _, err := w.overStdio().
		ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "aura://logs/demo"}}); err == nil {
		t.Error("a denied tool can be read as a resource")
	}
	if records := w.Run(
		"audit",
		"--json",
		"--server",
		"aura",
		"--tool",
		"skill_list",
	); strings.Count(
		records,
		"\n",
	) != 3 {
		t.Errorf("want one record for each face:\n%s", records)
	}
}

func TestARuleOnManageServerHoldsForRestart(t *testing.T) {
	w := newUnattendedWorld(
		t,
		`{"mcp": {"demo": {"command": ["fixture"]}, "other": {"command": ["fixture"]}}, "permissions": {"mode": "auto", "rules": [
		{"tool": "aura__manage_server", "when": {"action": {"equals": "restart"}, "name": {"equals": "demo"}}, "action": "deny", "reason": "it stays up"}]}}`,
	)
	api := w.api(w.token("ops", "operate"))
	api.refuses(t, "restart", `{"name":"demo"}`, "it stays up")
	api.gives(t, "restart", `{"name":"other"}`, "other")
}

func TestAFaultInARuleShowsAModelOnlyItsPlace(t *testing.T) {
	harness.SkipIfShort(t, "a daemon of its own for over a second")
	const faulty = `{"agent": {}, "permissions": {"tools": {"guarded__a": "deny"}, "rules": [{"tool": "guarded[", "action": "ask"}]}}`
	w := newUnattendedWorld(t, `{}`)
	faces := w.faces("read")
	w.Write("aura.jsonc", faulty)
	for name, f := range faces {
		f.gives(t, "validate", `{}`, "Aura Work") // a fault on the same line, outside the rules
		f.gives(t, "validate", `{"draft":`+strconv.Quote(faulty)+`}`, "guarded[")
		for _, op := range []string{"validate", "overview", "config"} {
			if got := f(
				op,
				`{}`,
			).text; strings.Contains(got, "guarded") ||
				op != "overview" && !strings.Contains(got, "a permission rule has a fault") {
				t.Errorf("%s on %s gives %s", op, name, got)
			}
		}
	}
	if out, _ := w.Command("validate").
		CombinedOutput(); !strings.Contains(
		string(out),
		`"guarded[" is not a valid glob`,
	) {
		t.Errorf("the user is told %s", out)
	}
}

func TestATokenStaysInItsProject(t *testing.T) {
	harness.SkipIfShort(t, "a daemon of its own for over a second")
	w := newUnattendedWorld(t, demoConfig)
	w.Run("mcp", "add", "mine", "--global", "--", "fixture", "-name", "private-word")
	key := w.token("script", "read,call,operate,configure")
	for _, f := range []face{w.api(key), w.tools(w.overHTTP(key, ""))} {
		f.refuses(t, "manage_server", `{"action":"disable","name":"mine","layer":"global"}`, "never the global file")
		f.refuses(t, "install", `{"names":["files"],"layer":"global"}`, "never the global file")
		for name, input := range map[string]string{"config": `{}`, "overview": `{}`, "search": `{"query":"mine"}`, "get": `{"kind":"server","name":"mine"}`} {
			if got := f.gives(t, name, input, ""); strings.Contains(got, "private-word") {
				t.Errorf("%s shows the global file: %s", name, got)
			}
		}
	}
	w.api(key).refuses(t, "call", `{"tool":"demo__write","yes":true}`, `"owner"`)
	w.tools(w.overStdio()).
		gives(t, "manage_server", `{"action":"disable","name":"mine","layer":"global"}`, `"changed":true`)
}

func TestATokenIsNoDashboardSession(t *testing.T) {
	w := newWorld(t, demoConfig)
	key := w.token("script", "read,call,operate,configure")
	for path, method := range map[string]string{"/ui/session": http.MethodPost, "/ui/changes": http.MethodGet} {
		if status, _ := w.request(method, path, key, ""); status != http.StatusUnauthorized {
			t.Errorf("a token gets %d at %s", status, path)
		}
	}
}

func TestScopesOnlySubtract(t *testing.T) {
	w := newWorld(t, demoConfig)
	key := w.token("script", "read")
	for query, want := range map[string]string{
		"?toolset=core":             "get metrics overview search whoami aura://overview",
		"?tools=logs":               "logs whoami",
		"?toolset=audit&tools=logs": "audit logs whoami aura://audit",
		"?toolset=onboarding":       "skill_list skill_load whoami set_up_project",
		"?toolset=runs,knowledge":   "knowledge_search note_save note_search run_cancel run_result run_start run_wait whoami",
		"?toolset=marketplace":      "install marketplace_details marketplace_search outdated update whoami",
	} {
		c := w.overHTTP(key, query)
		tools, err1 := c.ListTools(t.Context(), mcp.ListToolsRequest{})
		resources, err2 := c.ListResources(t.Context(), mcp.ListResourcesRequest{})
		prompts, err3 := c.ListPrompts(t.Context(), mcp.ListPromptsRequest{})
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, tool := range tools.Tools {
			names = append(names, tool.Name)
		}
		slices.Sort(names)
		for _, resource := range resources.Resources {
			names = append(names, resource.URI)
		}
		for _, prompt := range prompts.Prompts {
			names = append(names, prompt.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s serves %s, want %s", query, got, want)
		}
		w.tools(c).refuses(t, "validate", `{}`, "")
	}
	w.tools(w.overStdio("--toolset", "core")).refuses(t, "logs", `{}`, "")
}
