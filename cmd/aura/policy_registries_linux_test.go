package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"aura/config"
	"aura/config/home"
	"aura/marketplace/store"
	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

const listIt = `ask your administrator to list it in "registries"`

// unasked returns the address of a registry that no request may reach.
func unasked(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a refused registry was asked for %s", r.URL)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// failsWith runs a command that must fail, with more variables.
func (m managed) failsWith(variables []string, args ...string) string {
	m.T.Helper()
	before := m.Env
	defer func() { m.Env = before }()
	m.Env = slices.Concat(before, variables)
	return m.Fails(args...)
}

func TestAPolicyHoldsNPMToTheSystemsRegistry(t *testing.T) {
	node := harness.Program(t, "node")
	harness.Program(t, "npm")
	m := newManaged(t)
	registry := npmregistry.New(t, npmregistry.Package{
		Name:    "@acme/db",
		Version: "1.0.0",
		Bin:     map[string]string{"db": "db.js"},
		Files:   map[string]string{"db.js": ""},
	})
	m.Env = append(m.Env, registry.Env()...)
	m.Write("aura.jsonc", `{"mcp": {"db": {"use": "npm:@acme/db"}}}`)
	m.Run("trust", "--yes")
	refusal := ":1:2 does not allow the npm registry at "
	for _, policy := range []string{`{"minimumAge": "1d"}`, `{"sources": ["npm:@acme/*"]}`} {
		m.setPolicy(policy)
		wantText(t, m.Fails("lock"), refusal+registry.URL, listIt)
	}

	// npm's global file lies beside the folder of node.
	prefix := t.TempDir()
	global := filepath.Join(prefix, "etc", "npmrc")
	m.Write(global, "registry="+registry.URL+"\n")
	m.Write(filepath.Join(prefix, "bin", "node"), fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", node))
	_ = os.Chmod(filepath.Join(prefix, "bin", "node"), 0o755)
	m.Env = append(m.Env, "PATH="+filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
	other := unasked(t)
	m.Write("user.npmrc", "@acme:registry="+other+"\n")
	for _, variable := range []string{"npm_config_userconfig", "npm_config_globalconfig"} {
		wantText(t, m.failsWith([]string{variable + "=" + m.Project + "/user.npmrc"}, "lock"), refusal+other)
	}
	_ = os.Chmod(global, 0o666)
	wantText(t, m.Fails("lock"), refusal+registry.URL)
	_ = os.Chmod(global, 0o644)
	m.Run("lock")
}

func TestAPolicyHoldsUVToItsIndexes(t *testing.T) {
	m := newManaged(t)
	usePythonIndex(t, m.User).publish("db", "1.0", week)
	m.Write("aura.jsonc", `{"mcp": {"db": {"use": "pypi:db"}}}`)
	m.Run("trust", "--yes")
	m.setPolicy(`{"sources": ["pypi:db"]}`)
	wantText(t, m.Fails("lock"), ":1:2 does not allow the PyPI registry at http://127.0.0.1", listIt)

	m.setPolicy(`{` + onLoopback)
	m.Write("index.toml", "[[index]]\nurl = \"https://me:hunter2@127.0.0.1:1/simple\"\n")
	m.Write("needs.toml", "[[dependency-metadata]]\nname = \"db\"\nrequires-dist = [\"other\"]\n")
	const other = ":1:2 does not allow the PyPI registry at https://127.0.0.1:1;"
	for variable, want := range map[string]string{
		"UV_EXTRA_INDEX_URL=https://127.0.0.1:1":      other,
		"UV_CONFIG_FILE=" + m.Project + "/index.toml": other,
		"UV_FIND_LINKS=" + m.Project:                  "does not allow the PyPI registry",
		"UV_CONFIG_FILE=" + m.Project + "/needs.toml": `does not allow "dependency-metadata"`,
	} {
		wantText(t, m.failsWith([]string{variable}, "lock"), want)
	}
	m.Run("lock")
}

func TestAPolicyHoldsGoToItsProxy(t *testing.T) {
	m := newManaged(t)
	m.UseGo()
	other := unasked(t)
	m.Write("aura.jsonc", `{"mcp": {"db": {"use": "go:git.acme.invalid/db"}}}`)
	m.Run("trust", "--yes")
	m.Write("go.env", "GOPROXY="+other+"\n")
	const refusal = ":1:2 does not allow the Go registry "
	const unchecked = "at https://git.acme.invalid"
	m.setPolicy(`{"sources": ["go:git.acme.invalid/*"]}`)
	for _, c := range []struct {
		variables []string
		want      string
	}{
		{[]string{"GOPROXY=" + other}, "at " + other},
		{[]string{"GOPROXY=", "GOENV=" + m.Project + "/go.env"}, "at " + other},
		{[]string{"GOPRIVATE=*.acme.invalid"}, unchecked},
		{[]string{"GOPROXY=direct", "GONOSUMDB=git.acme.invalid"}, unchecked},
		{[]string{"GOPROXY=direct", "GOSUMDB=off"}, unchecked},
	} {
		wantText(t, m.failsWith(c.variables, "lock"), refusal+c.want, listIt)
	}
	m.setPolicy(`{` + onLoopback)
	wantText(t, m.failsWith([]string{"GOPROXY=" + other + ",direct"}, "lock"), refusal)
}

func TestAPolicyAllowsEachToolsOwnRegistry(t *testing.T) {
	harness.Program(t, "npm")
	u := harness.NewUser(t)
	u.UseUV()
	u.Write("policy.jsonc", `{"minimumAge": "7d"}`)
	policy := config.ReadPolicyDraft(filepath.Join(u.Project, "policy.jsonc"))
	env := home.Env{
		"PATH":             home.ParseEnv(u.Env)["PATH"],
		"HOME":             t.TempDir(),
		"GOPRIVATE":        "git.acme.invalid",
		"npm_config_proxy": unasked(t),
	}
	packages := store.Open(home.Dirs{Cache: t.TempDir()}, env)
	for _, use := range []string{"npm:@acme/db", "pypi:db", "go:public.invalid/db"} {
		request, _ := store.ParseRequest(use)
		if err := packages.CheckRegistry(t.Context(), request, policy); err != nil {
			t.Errorf("%s: %v", use, err)
		}
	}
}
