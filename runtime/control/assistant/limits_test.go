package assistant_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
)

func TestTheLargestRequestsAndResults(t *testing.T) {
	w := newWorld(t, demoConfig)
	key := w.token("script", "read,call,operate")
	api, session := w.api(key), w.overHTTP(key, "")
	api.gives(t, "audit", `{"limit":10000}`, "records")
	api.refuses(t, "audit", `{"limit":10001}`, "10000")
	api.gives(t, "logs", `{"lines":100000}`, "lines")
	api.refuses(t, "logs", `{"lines":100001}`, "100000")

	echo := func(size int) {
		if status, text := w.request(
			http.MethodPost,
			"/api/v1/call",
			key,
			fmt.Sprintf(`{"tool":"demo__pid","arguments":{"text":%q}}`, strings.Repeat("x", size)),
		); status != http.StatusOK {
			t.Fatal(text)
		}
	}
	read := mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "aura://audit"}}
	echo(1_000_000)
	if _, err := session.ReadResource(t.Context(), read); err != nil {
		t.Error(err)
	}
	echo(50_000)
	w.tools(session).refuses(t, "audit", `{}`, "limit of 1 MiB")
	if _, err := session.ReadResource(
		t.Context(),
		read,
	); err == nil ||
		!strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("as a resource: %v", err)
	}
	api.refuses(t, "note_save", `{"title":"t","text":"`+strings.Repeat("x", 1<<20)+`"}`, "limit of 1 MiB")
}
