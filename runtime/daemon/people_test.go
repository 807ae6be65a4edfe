package daemon_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"aura/runtime/gate/audit"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
	"aura/testdata/signer"
)

const heldConfig = `{
	"mcp": {
		"docs": {"command": ["fixture", "-name", "docs", "-resources"]},
		"payroll": {"command": ["fixture", "-name", "payroll", "-resources", "-instructions", "of payroll"]},
		"bare": {"command": ["fixture", "-only", "cwd", "-instructions", "of payroll too"], "prefix": false},
		"ops": {"command": ["fixture", "-name", "ops", "-resources"]}},
	"toolsets": {%s "finance": ["payroll"]},
	"permissions": {"mode": "auto"}}`

// operate posts to one of the API's operations.
func operate(client rawclient.HTTP, name, input string) *rawclient.Response {
	return client.At("/api/v1/" + name).Post(input)
}

func TestAToolsetBindsEveryPath(t *testing.T) {
	harness.SkipIfShort(t, "a gateway and its servers")
	r := rig.Trusted(t, fmt.Sprintf(heldConfig, `"guests": ["docs", "ops__echo"],`))
	key := r.Token("guest", "--toolset", "guests", "--can", "read,call,operate,configure")
	guest := rawclient.NewHTTP(t, r.ServeHTTP("127.0.0.1:0").Origin(), key)
	const ok, forbidden = http.StatusOK, http.StatusForbidden

	for _, client := range []rawclient.HTTP{guest, guest.Session()} {
		client.Ask("tools/list", "").Is(ok, "docs__pid", "ops__echo", "!ops__pid", "!payroll", `!"cwd"`)
		client.Call("ops__echo", `"text":"hello"`).Is(ok, "hello")
		client.Call("whoami", "").Is(ok, "docs", "!payroll", "!bare")
		for _, tool := range []string{"ops__pid", "payroll__echo", "cwd"} {
			client.Call(tool, "").Is(ok, `"error"`)
		}
		client.Ask("prompts/list", "").Is(ok, "docs__greet", "!ops__", "!payroll")
		client.Ask("prompts/get", `"name":"payroll__greet"`).Is(ok, `"error"`)
		client.Ask("resources/list", "").Is(ok, "fixture://docs/own", "!//ops", "!payroll")
		client.Ask("resources/read", `"uri":"fixture://ops/own"`).Is(ok, `!"ops"`, "!of ops")
		const completion = `"ref":{"type":"ref/prompt","name":"ops__greet"},"argument":{"name":"who","value":""}`
		client.Ask("completion/complete", completion).Is(ok, `"error"`)
	}
	guest.Session().Ask("tools/call", `"name":"payroll__echo","task":{}`).Is(ok, "!completed")

	at := func(query string) rawclient.HTTP { return guest.At(rawclient.Endpoint + query) }
	at("?toolset=ops").Ask("tools/list", "").Is(ok, "ops__echo", "!ops__pid", "!docs__")
	at("?toolset=finance").Ask("tools/list", "").Is(ok, "!__")
	at("?tools=*").Ask("tools/list", "").Is(ok, "docs__pid", "!ops__pid", "!payroll")
	at("?tools=ops__pi").Ask("tools/list", "").Is(ok, `"error"`, "!ops__pid")
	at("?toolset=financ").Ask("tools/list", "").Is(http.StatusBadRequest, "!finance")
	search := at("?search=1")
	search.Call("search_tools", `"query":"process id","limit":50`).Is(ok, "docs__pid", "!ops__pid", "!payroll")
	search.Call("describe_tool", `"name":"ops__pid"`).Is(ok, "There is no tool")
	search.Call("call_tool", `"name":"ops__pid"`).Is(ok, "ops__pid", "rror")

	for _, name := range []string{"tools", "cost", "status", "overview", "list_servers", "logs"} {
		operate(guest, name, `{}`).Is(ok, "docs", "!payroll", "!bare", "!ops__pid")
	}
	operate(guest, "search", `{"query":"pid","kind":"tool"}`).Is(ok, "docs__pid", "!ops__pid")
	operate(guest, "get", `{"kind":"server","name":"payroll"}`).Is(http.StatusNotFound)
	operate(guest, "call", `{"tool":"ops__pid"}`).Is(http.StatusUnprocessableEntity)
	operate(guest, "restart", `{"name":"docs"}`).Is(ok)
	for _, refused := range [][2]string{
		{"config", `{}`}, {"validate", `{}`}, {"down", `{}`}, {"cost", `{"known":true}`},
		{"knowledge_search", `{"query":"pay"}`}, {"logs", `{"server":"ops"}`}, {"restart", `{"name":"ops"}`},
		{"install", `{"names":["files"]}`}, {"manage_server", `{"action":"disable","name":"payroll"}`},
		{"manage_server", `{"action":"add","name":"docs","layer":"personal","definition":{"command":["fixture"]}}`},
	} {
		operate(guest, refused[0], refused[1]).Is(forbidden, "guest")
	}
	guest.At("/internal/mcp").Call("overview", "").Is(ok, "docs", "!payroll")
	guest.At("/internal/mcp").Call("config", "").Is(ok, "whole project", "!payroll")
	guest.At("/metrics").Get().Is(ok, `server="docs"`, "!payroll")
}

func TestARenamedToolsetServesNothing(t *testing.T) {
	harness.SkipIfShort(t, "a daemon and its servers")
	r := rig.Trusted(t, fmt.Sprintf(heldConfig, `"guests": ["docs"],`))
	key := r.Token("guest", "--toolset", "guests")
	guest := rawclient.NewHTTP(t, r.DaemonURL(), key)
	session := guest.Session()
	session.Call("docs__echo", `"text":"hello"`).Is(http.StatusOK, "hello")

	r.Write("aura.jsonc", fmt.Sprintf(heldConfig, `"visitors": ["docs"],`))
	harness.Eventually(t, "an empty list", func() bool {
		return !strings.Contains(session.Ask("tools/list", "").Is(http.StatusOK), "__")
	})
	for _, client := range []rawclient.HTTP{session, guest} {
		client.Call("docs__echo", `"text":"hello"`).Is(http.StatusOK, `"error"`)
	}
}

func TestNoServerOrToolsetStandsInForAnother(t *testing.T) {
	harness.SkipIfShort(t, "a gateway and its servers")
	const given = "given-0123456789abcdef"
	r := rig.Trusted(t, fmt.Sprintf(heldConfig, `"guests": ["docs"],`), "AURA_TOKENS="+given+" given toolset=guests")
	ofToolset, ofServer := r.Token("a", "--toolset", "guests"), r.Token("b", "--toolset", "docs")
	r.Write("aura.jsonc", `{
		"mcp": {"docs": {"command": ["fixture"]}, "guests": {"command": ["fixture"]}},
		"toolsets": {"docs": ["*"]}}`)
	r.Run("trust", "--yes")

	server := r.ServeHTTP("127.0.0.1:0")
	for _, key := range []string{ofToolset, given} {
		rawclient.NewHTTP(t, server.Origin(), key).Ask("tools/list", "").Is(http.StatusOK, "!__")
	}
	rawclient.NewHTTP(t, server.Origin(), ofServer).Ask("tools/list", "").Is(http.StatusOK, "docs__echo", "!guests__")
	if log := server.Log(); !strings.Contains(log, "toolset does not exist") {
		t.Errorf("the log is %s", log)
	}
}

func TestAnExpiredTokenIsToldSoAndLosesItsStream(t *testing.T) {
	harness.SkipIfShort(t, "it waits for a token to expire")
	r := rig.Trusted(t, `{}`)
	origin := r.ServeHTTP("127.0.0.1:0").Origin()
	brief := rawclient.NewHTTP(t, origin, r.Token("brief", "--expires", "4s"))
	brief.Session().Get().Is(http.StatusOK) // which reads the stream to its end

	refused := brief.Ask("tools/list", "")
	refused.Is(http.StatusUnauthorized, "expired at")
	if challenge := refused.Header.Get("WWW-Authenticate"); !strings.Contains(challenge, "expired") {
		t.Errorf("the challenge is %s", challenge)
	}
	operate(brief, "status", `{}`).Is(http.StatusUnauthorized, "expired at")
	if list := r.Run("token", "list"); !strings.Contains(list, "expired") {
		t.Errorf("the list is %s", list)
	}
	rawclient.NewHTTP(t, origin, r.Token("brief")).Ask("tools/list", "").Is(http.StatusOK)
}

func TestTwoPeopleOfOneNameShareNothing(t *testing.T) {
	harness.SkipIfShort(t, "a gateway and its servers")
	r := rig.Trusted(t, `{
		"mcp": {
			"db": {"command": ["fixture"], "environment": {"STORE": "{env:AURA_DATA_DIR}"}},
			"other": {"command": ["fixture"]}},
		"maxResult": 2000,
		"permissions": {"mode": "auto", "rules": [{"tool": "db__cwd", "limit": "2/1h"}]},
		"roles": {
			"readers": {"groups": ["staff"], "can": ["read"]},
			"callers": {"groups": ["staff"], "can": ["call"], "toolsets": ["db"]}}}`)
	issuer := signer.Start(t)
	operator := r.Token("operator", "--can", "read,operate")
	origin := r.ServeHTTP("127.0.0.1:0", "--issuer", issuer.URL, "--audience", signer.Audience).Origin()
	signIn := func(subject string) rawclient.HTTP {
		claims := signer.Claims{"sub": subject, "email": "sam@acme.example", "groups": []string{"staff"}}
		return rawclient.NewHTTP(t, origin, issuer.Sign(claims))
	}
	first, second := signIn("1"), signIn("2")
	const ok = http.StatusOK

	first.Ask("tools/list", "").Is(ok, "other__echo")
	first.Call("other__echo", "").Is(ok, "outside the toolsets")
	for tool, arguments := range map[string]string{"db__pid": "", "db__env": `"name":"STORE"`} {
		if same := first.Call(tool, arguments).Is(ok); same == second.Call(tool, arguments).Is(ok) {
			t.Errorf("both get %s", same)
		}
	}
	cut := first.Call("db__big", `"size":9000`).Is(ok)
	id := `"id":"` + regexp.MustCompile(`id: (\w+)`).FindStringSubmatch(cut)[1] + `"`
	first.Call("read_result", id).Is(ok, "xxxx")
	second.Call("read_result", id).Is(ok, "!xxxx")

	first.Call("db__echo", `"text":"private"`).Is(ok)
	operate(first, "audit", `{}`).Is(ok, "private")
	operate(second, "audit", `{}`).Is(ok, "db__pid", "!private")
	operate(second, "metrics", `{}`).Is(ok, "!db__echo")
	operate(rawclient.NewHTTP(t, origin, operator), "audit", `{}`).Is(ok, "!private")
	if own := r.Run("audit", "--user", "sam@acme.example", "--tool", "echo"); !strings.Contains(own, "private") {
		t.Errorf("the owner's audit has %s", own)
	}

	operate(first, "logs", `{}`).Is(http.StatusForbidden, "operate")
	first.Call("db__crash", "").Is(ok, "its log says more", "!last words")
	operate(second, "status", `{}`).Is(ok, "!last words")
	operate(rawclient.NewHTTP(t, origin, operator), "logs", `{}`).Is(ok, "last words")

	first.Call("db__cwd", "").Is(ok, "!rate limit")
	first.Session().Call("db__cwd", "").Is(ok, "!rate limit")
	signIn("1").Session().Call("db__cwd", "").Is(ok, "Try again in", `"aura/retryAfterSeconds":1`)
	records := r.Audit()
	last := records[len(records)-1]
	if last.Decision != audit.Deny || !strings.HasPrefix(last.Rule, "limit db__cwd to 2/1h") {
		t.Errorf("the audit has %+v", last)
	}
	second.Call("db__cwd", "").Is(ok, "!rate limit")
}

func TestASharedServerKeepsTwoPeoplesTasksAndMessagesApart(t *testing.T) {
	harness.SkipIfShort(t, "a gateway and its servers")
	r := rig.Trusted(t, `{
		"mcp": {
			"jobs": {"command": ["fixture", "-era", "new", "-tasks"], "shared": true},
			"db": {"command": ["fixture"], "shared": true}},
		"permissions": {"mode": "auto"},
		"roles": {"staff": {"groups": ["staff"]}}}`)
	issuer := signer.Start(t)
	origin := r.ServeHTTP("127.0.0.1:0", "--issuer", issuer.URL, "--audience", signer.Audience).Origin()
	connect := func(subject string) *rawclient.Client {
		signed := issuer.Sign(signer.Claims{"sub": subject, "groups": []string{"staff"}})
		return rawclient.NewHTTP(t, origin, signed).Connect(rawclient.Old, `{"elicitation":{}}`)
	}
	first, second := connect("1"), connect("2")
	if one, other := first.Call("db__pid", ""), second.Call("db__pid", ""); one.Text() != other.Text() {
		t.Fatalf("the server is not shared: %s and %s", one.Line, other.Line)
	}

	second.Send("tools/call", rawclient.Params("db__sleep", `{"ms":1000}`))
	first.Call("db__log", `{"text":"private"}`)
	started := first.Do("tools/call", rawclient.Params("jobs__confirm_delete", "{}")+`,"task":{}`)
	id := rawclient.At[string](started.Result, "task", "taskId")
	task := fmt.Sprintf(`"taskId":%q`, id)
	fetch := first.Send("tasks/result", task)
	question := first.Next("elicitation/create")
	for _, method := range []string{"tasks/get", "tasks/result", "tasks/cancel"} {
		if line := second.Do(method, task).Line; !strings.Contains(line, "has no task") {
			t.Errorf("the other person's %s gives %s", method, line)
		}
	}
	first.Reply(question, `{"action":"accept","content":{"confirm":"private"}}`)
	if line := first.Answer(fetch).Line; !strings.Contains(line, "private") {
		t.Errorf("the task gives %s", line)
	}

	seen := fmt.Sprint(second.Do("tasks/list", "").Line, second.Unread())
	for _, text := range []string{id, "private", "elicitation"} {
		if strings.Contains(seen, text) {
			t.Errorf("the other person has seen %s: %s", text, seen)
		}
	}
}

func TestALimitShowsInCommandsAndInTheAPI(t *testing.T) {
	harness.SkipIfShort(t, "a daemon and its server")
	r := rig.Trusted(t, `{"mcp": {"db": {"command": ["fixture"]}},
		"permissions": {"rules": [{"tool": "{db__echo,overview}", "action": "allow", "limit": "1/d"}]}}`)
	for _, shown := range []string{r.Run("permissions"), r.Run("permissions", "explain", "db__echo")} {
		if !strings.Contains(shown, "to 1/1d (aura.jsonc:2)") {
			t.Errorf("no limit in %s", shown)
		}
	}
	r.Run("call", "db__echo", "text=one")
	if refusal := r.Fails("call", "db__echo", "text=two"); !strings.Contains(refusal, "Try again in") {
		t.Errorf("got %s", refusal)
	}

	script := rawclient.NewHTTP(t, r.DaemonURL(), r.Token("script"))
	operate(script, "overview", `{}`).Is(http.StatusOK)
	refused := operate(script, "overview", `{}`)
	refused.Is(http.StatusTooManyRequests, "rate_limited")
	if refused.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}

	r.Write("aura.jsonc", `{"permissions": {"rules": [{"tool": "a", "limit": "often"}, {"tool": "b"}]}}`)
	faults := r.Fails("validate")
	for _, want := range []string{"aura.jsonc:1:51", `"10/1m"`, `"action"`} {
		if !strings.Contains(faults, want) {
			t.Errorf("no %s in %s", want, faults)
		}
	}
}
