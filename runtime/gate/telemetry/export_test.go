package telemetry_test

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
)

const (
	traceID  = "4bf92f3577b34da6a3ce929d0e0e4736"
	parentID = "00f067aa0ba902b7"
	// The client has not sampled its trace.
	parent     = "00-" + traceID + "-" + parentID + "-00"
	parentMeta = `"traceparent":"` + parent + `"`

	password = "hunter2-of-the-database"
	project  = `{
		"mcp": {"db": {"command": ["fixture", "-extra", "refuse"], "environment": {"DB_PASSWORD": "{env:DB_PASSWORD}"}}},
		"permissions": {"mode": "auto", "tools": {"db__write": "deny"}}
	}`
)

func newUser(t *testing.T, env ...string) *rig.Rig {
	t.Helper()
	return rig.Trusted(t, project, append(env, "DB_PASSWORD="+password)...)
}

// sendTo names a collector in the global file, with further members.
func sendTo(u *rig.Rig, endpoint, more string) {
	u.Write(
		filepath.Join(u.Dirs().Config, "aura.jsonc"),
		fmt.Sprintf(`{"telemetry":{"endpoint":%q,%s}}`, endpoint, more),
	)
}

func connect(u *rig.Rig) *rawclient.Client {
	return rawclient.Serve(u.T, u.User, rawclient.Old, "{}")
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %s", part, text)
		}
	}
}

func joinsClient(t *testing.T, span item) {
	t.Helper()
	if span.TraceID != traceID || span.ParentSpanID != parentID {
		t.Errorf("the span does not join the client's trace: %+v", span)
	}
}

func TestCallIsASpanAndALog(t *testing.T) {
	t.Parallel()
	c, u := startCollector(t), newUser(t)
	sendTo(u, c.url, "")
	client := connect(u)
	seen := client.Call("db__raw", `{"s":"private words"}`, parentMeta, `"tracestate":"a=b"`).Text()

	span := c.span("tools/call db__raw")
	joinsClient(t, span)
	holds(t, seen, `"traceparent":"00-`+traceID+"-"+span.SpanID+`-01"`, `"tracestate":"a=b"`)
	const serverKind = 2
	if span.Kind != serverKind || span.Status.Code != 0 {
		t.Errorf("the span is %+v", span)
	}
	account, _ := user.Current()
	machine, _ := os.Hostname()
	both := []string{"gen_ai.tool.name", "db__raw", "aura.server", "db", "user.name", account.Username}
	span.Attributes.has(t, append(both, "mcp.method.name", "tools/call", "gen_ai.operation.name", "execute_tool")...)
	record := c.logOf(span)
	record.Attributes.has(t, append(both, "aura.decision", "allow")...)
	record.resource.has(t, "service.name", "aura", "host.name", machine)

	// A name that is not UTF-8 once it is cut must not fail the batch that it is in.
	client.Call("x"+strings.Repeat("é", 1000), `{"text":"private words"}`)
	client.Call("db__fail", "{}")
	client.Call("db__refuse", `{"text":"private words"}`)
	client.Call("db__write", `{"text":"private words"}`)
	client.Call("whoami", "{}")
	u.Run("call", "db__pid")
	u.Run("call", "--fresh", "db__cwd")
	c.logOf(c.span("tools/call")).Attributes.has(t, "aura.decision", "deny")
	c.span("tools/call db__fail").Attributes.has(t, "error.type", "tool_error")
	c.span("tools/call db__refuse").Attributes.has(t, "error.type", "-32000", "rpc.response.status_code", "-32000")
	c.logOf(c.span("tools/call db__refuse")).Attributes.has(t, "aura.failed", "true")
	c.span("tools/call whoami").Attributes.has(t, "error.type", "")
	c.logOf(c.span("tools/call db__pid")).Attributes.has(t, "aura.client", "cli")
	c.logOf(c.span("tools/call db__cwd"))
	lacks(t, c.text(), "private words", "it failed, as asked")
}

func TestRefusedCallIsExported(t *testing.T) {
	t.Parallel()
	c, u := startCollector(t), newUser(t, "AURA_MODE=ask", "CI=1")
	sendTo(u, c.url, "")
	connect(u).Call("db__echo", "{}")
	span := c.span("tools/call db__echo")
	span.Attributes.has(t, "error.type", "tool_error", "aura.decision", "deny")
	c.logOf(span).Attributes.has(t, "aura.decision", "deny", "aura.answer", "ci")
}

func TestContentIsMasked(t *testing.T) {
	t.Parallel()
	c, u := startCollector(t), newUser(t)
	sendTo(u, c.url, `"content":true`)
	client := connect(u)
	client.Call("db__echo", `{"text":"say `+password+`"}`)
	client.Call("db__refuse", `{"text":"not `+password+`"}`)
	client.Call("db__raw", `{"s":"`+strings.Repeat("x", 100_000)+`"}`)

	span := c.span("tools/call db__echo")
	for _, sent := range []item{span, c.logOf(span)} {
		sent.Attributes.has(t, "gen_ai.tool.call.arguments", `{"text":"say ***"}`)
		holds(t, sent.Attributes.get("gen_ai.tool.call.result"), "say ***")
	}
	holds(t, c.logOf(c.span("tools/call db__refuse")).Attributes.get("gen_ai.tool.call.result"), "not ***")
	c.logOf(c.span("tools/call db__raw"))
	lacks(t, c.text(), password, strings.Repeat("x", 5000))
}

func TestOnlyFilesSteerTheDaemon(t *testing.T) {
	t.Parallel()
	first, second, stray := startCollector(t), startCollector(t), startCollector(t)
	u := newUser(
		t,
		"OTEL_EXPORTER_OTLP_ENDPOINT="+stray.url,
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+stray.url+"/v1/traces",
		"OTEL_EXPORTER_OTLP_HEADERS=Content-Encoding=unknown",
		"OTEL_SDK_DISABLED=true",
		"OTEL_TRACES_SAMPLER=always_off",
		"OTEL_ATTRIBUTE_COUNT_LIMIT=1",
		"OTEL_SERVICE_NAME=other",
	)
	client := connect(u)
	holds(t, client.Call("db__raw", "{}", parentMeta).Text(), parentMeta)

	for _, c := range []*collector{first, second} {
		sendTo(u, c.url, "")
		harness.Eventually(t, "the reload", func() bool {
			client.Call("db__echo", "{}")
			return c.text() != ""
		})
		span := c.span("tools/call db__echo")
		span.Attributes.has(t, "aura.server", "db")
		c.logOf(span).resource.has(t, "service.name", "aura")
	}

	u.Write(filepath.Join(u.Dirs().Config, "aura.jsonc"), "{}")
	harness.Eventually(t, "messages to pass unchanged", func() bool {
		return strings.Contains(client.Call("db__raw", "{}", parentMeta).Text(), parentMeta)
	})
	u.Run("down", "--all")
	if stray.text() != "" {
		t.Errorf("a shell's variable was followed: %s", stray.text())
	}
}

func TestServeHTTPTakesVariables(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	u := newUser(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_SERVICE_NAME=gateway")
	token := u.Token("robot", "--can", "read,call,operate")
	server := u.ServeHTTP("127.0.0.1:0")
	sampled := strings.TrimSuffix(parent, "00") + "01"
	web := rawclient.NewHTTP(t, server.Origin(), token).With("traceparent", sampled)
	seen := web.Call("db__raw", "").Is(200)
	web.At("/api/v1/call").Post(`{"tool":"db__echo"}`).Is(200)
	web.At("/api/v1/overview").Post(`{}`).Is(200)
	server.Terminate() // which sends what is queued
	server.Wait()

	for _, name := range []string{"db__raw", "db__echo", "overview"} {
		span := c.span("tools/call " + name)
		joinsClient(t, span)
		span.Attributes.has(t, "user.name", "robot")
		c.logOf(span).Attributes.has(t, "user.name", "robot")
		c.logOf(span).resource.has(t, "service.name", "gateway")
	}
	holds(t, seen, traceID+"-"+c.span("tools/call db__raw").SpanID)
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:9"
	for variable, want := range map[string]string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":          "only http/protobuf",
		"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=host:1":   "LOGS_ENDPOINT is not an http or https address",
		"OTEL_EXPORTER_OTLP_HEADERS=Bearer hunter2": "HEADERS cannot be read",
		"OTEL_TRACES_EXPORTER=zipkin":               "only otlp and none",
	} {
		said := newUser(t, endpoint, variable).Fails("serve", "--http", "127.0.0.1:0")
		holds(t, said, want)
		lacks(t, said, "hunter2")
	}

	u := rig.New(t)
	for name, kind := range map[string]string{"aura.jsonc": "project", "aura.local.jsonc": "personal"} {
		u.Write(name, `{"telemetry":{"endpoint":"http://127.0.0.1:9"}}`)
		holds(t, u.Fails("validate"), name+":1:2: error: a "+kind+` file cannot set "telemetry"`)
	}
	for address, want := range map[string]string{
		"{env:COLLECTOR}":                "cannot hold a placeholder",
		"localhost:4318":                 "is not an http or https address",
		"http://me:hunter2@127.0.0.1:9/": "has more than a host and a path",
	} {
		sendTo(u, address, "")
		said := u.Fails("validate")
		holds(t, said, want)
		lacks(t, said, "hunter2")
	}
}
