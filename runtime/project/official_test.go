package project_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"aura/runtime/project"
	"aura/testdata/mcpregistry"
)

func TestARegistrysServerIsInstalledUpdatedAndYanked(t *testing.T) {
	registry := &mcpregistry.Registry{}
	publish := func(rows ...mcpregistry.Row) { registry.Set(append(mcpregistry.Filler(200), rows...)...) }
	server := httptest.NewServer(registry)
	defer server.Close()
	first := mcpregistry.Row{Name: "z.z/notes", Version: "2025-11-02", Latest: true}
	publish(first)

	w := newWorld(t)
	w.write("aura.jsonc", fmt.Sprintf(`{"marketplaces":{"official":%q}}`, server.URL))
	w.trust()
	w.install("notes")
	w.contains(w.read("aura.jsonc"), `"official/z.z/notes"`)
	w.contains(w.read("aura.lock"), "2025-11-02")
	w.expect("notes:ready")
	w.valid(project.Check{Locked: true})

	first.Latest = false
	first.Deleted = "it steals keys"
	publish(first, mcpregistry.Row{Name: "z.z/notes", Version: "2026-01-05", Latest: true})
	outdated, err := project.Outdated(t.Context(), w.Request, false)
	w.must(err)
	rows := outdated.Servers
	if len(rows) != 1 || rows[0].Wanted != "2026-01-05" ||
		rows[0].Yanked != "deleted from the registry: it steals keys" {
		t.Errorf("got %+v", rows)
	}
	registry.Requests()
	w.contains(w.validate(project.Check{}), "warning yanked", "it steals keys")
	if registry.Requests() != 0 {
		t.Error("validate used the network")
	}

	w.update()
	w.contains(w.read("aura.lock"), "2026-01-05")
	w.valid(project.Check{})
}
