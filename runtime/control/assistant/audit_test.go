package assistant_test

import (
	"strings"
	"testing"
)

func TestTheAuditHidesAFileOnceItIsDenied(t *testing.T) {
	const files = `"mcp": {"files": {"use": "files"}}`
	w := newWorld(t, `{`+files+`}`)
	w.Write("pay.csv", "zebra")
	w.Run("call", "file_read", "path=pay.csv")
	api := w.api(w.token("script", "read,operate"))
	api.gives(t, "audit", `{"tool":"file_read"}`, "zebra")

	deny := `{"tool": "file_read", "action": "deny", "when": {"path": {"glob": "*.csv"}}}`
	w.Write("aura.jsonc", `{`+files+`, "permissions": {"rules": [`+deny+`]}}`)
	w.Run("trust", "--yes")
	for _, read := range []face{api, w.tools(w.overStdio())} {
		if text := read.gives(t, "audit", `{}`, "pay.csv"); strings.Contains(text, "zebra") {
			t.Errorf("the file's text shows in %s", text)
		}
	}
	if stored := w.Run("audit", "--json"); !strings.Contains(stored, "zebra") {
		t.Errorf("the stored record was changed: %s", stored)
	}
}

func TestASearchCannotGuessConcealedArguments(t *testing.T) {
	const files = `"mcp": {"files": {"use": "files"}}`
	w := newWorld(t, `{`+files+`}`)
	w.Run("call", "file_write", "path=pay.csv", "content=zebra", "--yes")
	api := w.api(w.token("script", "read,operate"))
	api.gives(t, "audit", `{"server":"files","search":"zeb"}`, "pay.csv")
	api.gives(t, "metrics", `{"server":"files","search":"zeb"}`, `"total":{"calls":1,`)

	deny := `{"tool": "file_read", "action": "deny", "when": {"path": {"glob": "*.csv"}}}`
	w.Write("aura.jsonc", `{`+files+`, "permissions": {"rules": [`+deny+`]}}`)
	w.Run("trust", "--yes")
	api.gives(t, "audit", `{"server":"files","search":"pay"}`, "pay.csv")
	api.gives(t, "audit", `{"server":"files","search":"zeb"}`, `"records":[]`)
	api.gives(t, "metrics", `{"server":"files","search":"zeb"}`, `"total":{"calls":0,`)
	w.api(w.token("watcher", "read")).gives(t, "metrics", `{"server":"files","search":"pay"}`, `"total":{"calls":0,`)
}
