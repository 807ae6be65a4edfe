package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"aura/testdata/harness"
)

// TestRealServers also gives the manual its picture; it is servers.png in the folder that SCREENSHOTS names.
func TestRealServers(t *testing.T) {
	user := harness.NewUser(t)
	user.Project = filepath.Join(filepath.Dir(user.Project), "storefront")
	user.Env = append(user.Env, "BIN="+filepath.Join(harness.Modules(t), ".bin"))
	user.Write("README.md", "# Storefront\n\nOrders are kept in Postgres.\n")
	user.Write("src/orders.ts", "export function total(order: Order) {\n  // TODO: round before adding tax\n}\n")
	user.Write("src/cart.ts", "// TODO: keep the cart across sign-in\n")
	user.Write("aura.jsonc", `{
  "mcp": {
    "files": { "use": "files" },
    "knowledge": { "use": "knowledge" },
    "memory": { "command": ["{env:BIN}/mcp-server-memory"], "environment": { "MEMORY_FILE_PATH": "{project}/memory.jsonl" }, "shared": true },
    "thinking": { "command": ["{env:BIN}/mcp-server-sequential-thinking"] },
    "postgres": { "command": ["./tools/db"], "enabled": false },
  },
  "permissions": {
    "tools": { "memory__delete_*": "deny", "memory__create_*": "allow" },
    "rules": [{ "tool": "file_*", "when": { "path": { "glob": "**/.env*" } }, "action": "deny" }],
  },
}`)
	user.Run("trust", "--yes")
	user.Run("tools")
	entity := `{"entities": [{"name": "orders", "entityType": "table", "observations": ["in cents"]}]}`
	for _, call := range [][]string{{"memory__create_entities", entity}, {"file_read", "path=README.md"}, {"file_read", "path=.env"}, {"file_read", "path=absent"}} {
		_ = user.Command(append([]string{"call"}, call...)...).Run() // the last two are meant to fail
	}

	b := openTab(t, user, "en")
	b.click(".server-list a", "memory")
	b.see(".tool", "read_graph")
	b.gone(".tool", "delete_entities")
	b.click(".tool summary", "search_nodes")
	b.fill(".try textarea.growing", "orders")
	b.click(".try button", "Run")
	b.see(".result pre", "in cents")
	b.click(".try button", "Run") // the first run started a process
	b.see(".result pre", "in cents")
	callAsAgent(
		t,
		user,
		b,
		`{"tool": "file_write", "arguments": {"path": "docs/tax.md", "content": "Round before adding tax."}}`,
	)
	b.see(".approval", "file_write")
	b.until(`!document.querySelector("[aria-disabled]")`)
	// The picture gets a folder such as a reader has, in place of the test's.
	origin := element(".approval p", "Called by")
	b.until(
		fmt.Sprintf(`((e) => (e.textContent = e.textContent.replace(%q, "~/storefront")))(%s)`, user.Project, origin),
	)
	b.picture("servers")
	b.click(".approval button", "Deny")
	b.see(".toasts", "Denied")

	b.click("nav a", "Permissions")
	b.see(".rules tr", "deny memory__delete_*")
	b.see(".rules tr", "depends on arguments")
	b.picture("permissions")
	b.click("[aria-label=file_edit] label", "Allow")
	b.see(".rules tr", "allow file_edit")
	b.click("nav a", "Activity")
	b.see(".records tr", "Not approved")
	b.see(".figures div", "Refused2")
	b.see(".figures div", "Errors1")
	b.picture("activity")
	if _, err := os.Stat(filepath.Join(user.Project, "docs", "tax.md")); err == nil {
		t.Error("a call that was denied has run")
	}
}
