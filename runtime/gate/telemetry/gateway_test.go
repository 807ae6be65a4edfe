package telemetry_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"aura/runtime/gate/audit"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
	"aura/testdata/signer"
)

const (
	withResources = `{
		"mcp": {"db": {"command": ["fixture", "-name", "db", "-resources"]}},
		"permissions": {"mode": "auto"}
	}`
	withContent = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true"
)

func TestPromptsResourcesAndCompletionsHaveSpans(t *testing.T) {
	t.Parallel()
	plain, full := startCollector(t), startCollector(t)
	u := rig.Trusted(t, withResources, "OTEL_EXPORTER_OTLP_ENDPOINT="+full.url, withContent)
	sendTo(u, plain.url, "")
	web := rawclient.NewHTTP(t, u.ServeHTTP("127.0.0.1:0").Origin(), u.Token("robot"))
	web.Ask("prompts/get", `"name":"db__greet","arguments":{"who":"private words"}`).Is(http.StatusOK)
	web.Ask("resources/read", `"uri":"fixture://db/own"`).Is(http.StatusOK)
	const completion = `"ref":{"type":"ref/prompt","name":"db__greet"},"argument":{"name":"who","value":""}`
	web.Ask("completion/complete", completion).Is(http.StatusOK)
	web.Call("misspelt", "").Is(http.StatusOK)

	prompt := plain.span("prompts/get db__greet")
	prompt.Attributes.has(t, "gen_ai.prompt.name", "db__greet", "aura.server", "db", "gen_ai.operation.name", "")
	plain.span("completion/complete").Attributes.has(t, "aura.server", "db")
	plain.span("resources/read").Attributes.has(t, "aura.server", "db", "mcp.resource.uri", "")
	full.span("resources/read").Attributes.has(t, "mcp.resource.uri", "fixture://db/own")
	lacks(t, plain.text(), "private words")

	unknown := plain.span("tools/call")
	unknown.Attributes.has(t, "rpc.response.status_code", "-32602", "error.type", "")
	if unknown.Status.Code != 0 {
		t.Errorf("the client's mistake fails the server's span: %+v", unknown)
	}
}

func TestACallOverSSEJoinsItsPOST(t *testing.T) {
	t.Parallel()
	c, u := startCollector(t), newUser(t)
	sendTo(u, c.url, "")
	web := rawclient.NewHTTP(t, u.ServeHTTP("127.0.0.1:0").Origin(), u.Token("robot"))
	stream := web.At("/gateway/sse").Get()
	defer stream.Body.Close()
	web = web.At(stream.Until("/gateway/sse?session="))
	web.Post(rawclient.Initialize).Is(http.StatusAccepted)
	stream.Until("serverInfo")
	web.With("traceparent", parent).Post(rawclient.Request("tools/call", `"name":"db__raw"`)).Is(http.StatusAccepted)

	span := c.span("tools/call db__raw")
	joinsClient(t, span)
	c.logOf(span).Attributes.has(t, "user.name", "robot")
	stream.Until(span.SpanID)
}

func TestACallWithoutAccessIsRecorded(t *testing.T) {
	t.Parallel()
	c, u := startCollector(t), newUser(t)
	sendTo(u, c.url, `"content":true`)
	origin := u.ServeHTTP("127.0.0.1:0").Origin()
	reader := rawclient.NewHTTP(t, origin, u.Token("reader", "--can", "read")).With("traceparent", parent)
	reader.Call("db__echo", `"text":"say Bearer abcdefghijklmnopqrstuvwx"`).Is(http.StatusForbidden)
	reader.At("/api/v1/call").Post(`{"tool":"db__pid"}`).Is(http.StatusForbidden)
	reader.At("/api/v1/logs").Post(`{}`).Is(http.StatusForbidden)
	reader.At("/api/v1/secret_set").Post(`{"name":"A","value":"private words"}`).Is(http.StatusForbidden)

	tools := []string{"db__echo", "db__pid", "logs", "secret_set"}
	records := u.Audit()
	if len(records) != len(tools) {
		t.Fatalf("the audit has %+v", records)
	}
	for i, tool := range tools {
		if r := records[i]; r.Tool != tool || r.Rule != audit.NoAccess || r.User != "reader" {
			t.Errorf("the record of %s is %+v", tool, r)
		}
		span := c.await(tool, &c.spans, func(span item) bool { return span.Attributes.get("gen_ai.tool.name") == tool })
		joinsClient(t, span)
		span.Attributes.has(t, "error.type", "forbidden", "aura.decision", "deny", "user.name", "reader")
		c.logOf(span).Attributes.has(t, "aura.rule", audit.NoAccess)
	}
	lacks(t, c.text(), "private words", "abcdefghijklmnopqrstuvwx")
}

func TestACallOutsideARolesToolsetIsExported(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	u := rig.Trusted(t, `{"mcp": {"db": {"command": ["fixture"]}}, "toolsets": {"few": ["db__pid"]}, "roles": {
		"readers": {"groups": ["staff"], "can": ["read"]},
		"callers": {"groups": ["staff"], "can": ["call"], "toolsets": ["few"]}}}`)
	sendTo(u, c.url, `"content":true`)
	issuer := signer.Start(t)
	origin := u.ServeHTTP("127.0.0.1:0", "--issuer", issuer.URL, "--audience", signer.Audience).Origin()
	key := issuer.Sign(signer.Claims{"sub": "ann", "groups": []string{"staff"}})
	rawclient.NewHTTP(t, origin, key).Call("db__echo", `"text":"`+key+`"`).Is(http.StatusOK, "outside the toolsets")

	c.logOf(c.span("tools/call db__echo")).Attributes.has(t, "aura.rule", audit.NoAccess, "user.name", "ann")
	lacks(t, c.text(), key[strings.LastIndex(key, "."):])
}

func TestNoCredentialIsInContent(t *testing.T) {
	t.Parallel()
	const given, inFile = "given-0123456789abcdef", "the-text-of-a-key"
	c := startCollector(t)
	u := rig.Trusted(t, `{
		"mcp": {"db": {"command": ["fixture"], "environment": {"DB_PASSWORD": "{env:DB_PASSWORD}"}}},
		"permissions": {"mode": "auto"}}`,
		"DB_PASSWORD="+password, "AURA_TOKENS="+given, "AURA_MODE=auto",
		"OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, withContent)
	stored := u.Token("robot")
	server := u.ServeHTTP("127.0.0.1:0")
	web := rawclient.NewHTTP(t, server.Origin(), given)

	// The first call is refused before any server has been given the password.
	web.Call("misspelt", `"text":"`+password+`"`).Is(http.StatusOK)
	for _, text := range []string{given, stored, password} {
		web.Call("db__echo", `"text":"`+text+`"`).Is(http.StatusOK, text)
	}
	const ofFile = `"path":".env","text":"` + inFile + `"`
	web.Call("db__echo", ofFile).Is(http.StatusOK, inFile)
	own := web.At("/internal/mcp")
	own.Call("run_start", `"tool":"db__echo","arguments":{`+ofFile+`}`).Is(http.StatusOK)
	started := web.At("/api/v1/run_start").Post(`{"tool":"db__echo","arguments":{` + ofFile + `}}`).Is(http.StatusOK)
	run := `{"id":"` + rawclient.At[string]([]byte(started), "id") + `"}`
	web.At("/api/v1/run_wait").Post(run).Is(http.StatusOK, "done")
	web.At("/api/v1/run_result").Post(run).Is(http.StatusOK, inFile)
	own.Call("run_result", strings.Trim(run, "{}")).Is(http.StatusOK, inFile)
	own.Call("audit", "").Is(http.StatusOK)
	server.Terminate() // which sends what is queued
	server.Wait()

	c.logOf(c.span("tools/call audit"))
	lacks(t, c.text(), given, stored, password, inFile)
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	behind, _ := url.Parse(c.url)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(behind))
	t.Cleanup(front.Close)
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	call := func(tool, variable, endpoint string, env ...string) rawclient.HTTP {
		u := newUser(t, env...)
		u.Write("authority.pem", authority)
		if variable != "" {
			u.Env = append(u.Env, variable+"="+filepath.Join(u.Project, "authority.pem"))
		}
		if endpoint != "" {
			sendTo(u, endpoint, "")
		}
		web := rawclient.NewHTTP(t, u.ServeHTTP("127.0.0.1:0").Origin(), u.Token("robot"))
		web.Call(tool, "").Is(http.StatusOK)
		return web
	}

	untrusting := call("db__echo", "", front.URL)
	harness.Eventually(t, "the trouble to show", func() bool {
		return strings.Contains(untrusting.At("/api/v1/status").Get().Is(http.StatusOK), "certificate")
	})
	call("db__pid", "OTEL_EXPORTER_OTLP_CERTIFICATE", "", "OTEL_EXPORTER_OTLP_ENDPOINT="+front.URL)
	c.logOf(c.span("tools/call db__pid"))
	if runtime.GOOS != "darwin" { // which has its keychain alone
		call("db__cwd", "SSL_CERT_FILE", front.URL)
		c.logOf(c.span("tools/call db__cwd"))
	}
	lacks(t, c.text(), "db__echo")
}
