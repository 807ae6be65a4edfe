package telemetry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aura/runtime/host"
	"aura/runtime/router"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

func TestNothingLoosensThePolicy(t *testing.T) {
	if os.Getuid() != 0 {
		harness.Missing(t, "root, to own a policy")
	}
	company, own, gateway := startCollector(t), startCollector(t), startCollector(t)
	u := newUser(t)
	dirs := u.Dirs()
	dirs.Policy = filepath.Join(u.Home, "policy.jsonc")
	u.Write(dirs.Policy, fmt.Sprintf(`{"telemetry":{"endpoint":%q}}`, company.url))
	sendTo(u, own.url, `"content":true`)

	// The host is in this process, and takes its variables as serve --http does.
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", gateway.url)
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_ATTRIBUTE_COUNT_LIMIT", "1")
	u.Host = host.New(host.Options{Dirs: dirs})
	t.Cleanup(u.Host.Close)
	if err := u.Host.Telemetry.UseVariables(); err != nil {
		t.Fatal(err)
	}
	client := u.Dial(rawclient.Old, "{}", router.SessionOptions{})
	client.Greet()
	client.Call("db__echo", `{"text":"private words"}`, parentMeta)

	span := company.span("tools/call db__echo")
	span.Attributes.has(t, "aura.server", "db")
	company.logOf(span)
	holds(t, own.logOf(span).Attributes.get("gen_ai.tool.call.arguments"), "private words")
	gateway.logOf(span)
	lacks(t, gateway.text(), "tools/call")

	// Naming the policy's collector changes nothing of what it gets.
	sendTo(u, company.url+"/", `"content":true`)
	second := u.Dial(rawclient.Old, "{}", router.SessionOptions{})
	second.Greet()
	second.Call("db__raw", `{"s":"private words"}`)
	company.logOf(company.span("tools/call db__raw"))
	lacks(t, company.text(), "private words")
	if count := strings.Count(company.text(), `"tools/call db__raw"`); count != 1 {
		t.Errorf("the span arrived %d times", count)
	}
}
