package marketplace_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

// userWithNPM is a user whose npm knows only the packages "first" and "second".
func userWithNPM(t *testing.T) *harness.User {
	t.Helper()
	t.Parallel()
	harness.Program(t, "npm")
	program := func(name, version string) npmregistry.Package {
		return npmregistry.Package{
			Name:        name,
			Version:     version,
			Description: "The " + name + " server",
			Bin:         map[string]string{name: "main.js"},
			Files:       map[string]string{"main.js": "#!/usr/bin/env node\n", "bulk.txt": strings.Repeat("x", 2<<20)},
		}
	}
	u := harness.NewUser(t)
	u.Env = slices.DeleteFunc(
		u.Env,
		func(pair string) bool { return strings.HasPrefix(strings.ToLower(pair), "npm_config_") },
	)
	u.Env = append(
		u.Env,
		npmregistry.New(t, program("first", "1.0.0"), program("first", "2.0.0"), program("second", "1.0.0")).Env()...)
	return u
}

// says runs a command, and checks its success and what it prints on either stream.
func says(t *testing.T, cmd *exec.Cmd, succeeds bool, want ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if (err == nil) != succeeds ||
		slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(string(out), text) }) {
		t.Fatalf("%s gave %v:\n%s\nwant %q", cmd, err, out, want)
	}
}

func stored(u *harness.User) (names string) {
	files, _ := filepath.Glob(filepath.Join(u.Aura, "cache/store/*/*/node_modules/*/bulk.txt"))
	for _, file := range files {
		names += filepath.Base(filepath.Dir(file)) + " "
	}
	return strings.TrimSpace(names)
}

func committed(u *harness.User) (config, lock string) {
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(u.Project, name))
		return string(data)
	}
	return read("aura.jsonc"), read("aura.lock")
}

func TestInfoShowsTheEntryOfAPackage(t *testing.T) {
	u := userWithNPM(t)
	says(t, u.Command("mcp", "info", "pypi:MCP_server_time"), true, "get_current_time")
	says(t, u.Command("mcp", "info", "npm:@modelcontextprotocol/server-memory@latest"), true, "read_graph")
}

func TestInfoDescribesAnyNPMPackage(t *testing.T) {
	u := userWithNPM(t)
	says(
		t,
		u.Command("mcp", "info", "npm:first@^1"),
		true,
		"npm:first 1.0.0",
		"The first server",
		"unconfined",
		"2.0.0, 1.0.0",
	)
	says(t, u.Command("mcp", "info", "npm:third"), false, "no such package")
}

func TestPruneKeepsWhatAnotherProjectUses(t *testing.T) {
	u := userWithNPM(t)
	other := t.TempDir()
	u.Run("mcp", "install", "npm:first", "--yes")
	u.Write(filepath.Join(other, "aura.jsonc"), "{}")
	u.Run("-C", other, "mcp", "install", "npm:second", "--yes")
	says(t, u.Command("cache", "prune"), true, "Nothing to free")

	u.Write(filepath.Join(other, "aura.lock"), "<<<<<<< HEAD\n")
	says(t, u.Command("cache", "prune"), false, "nothing was removed")
	if err := os.RemoveAll(other); err != nil {
		t.Fatal(err)
	}
	says(t, u.Command("cache", "prune", "--dry-run"), true, "second-", "Would free 2.0 MiB")
	if got := stored(u); got != "first second" {
		t.Errorf("a dry run left %q", got)
	}
	says(t, u.Command("-C", u.Home, "cache", "prune"), true, "second-", "Freed 2.0 MiB")
	if got := stored(u); got != "first" {
		t.Errorf("prune left %q", got)
	}
}

func TestAFullStoreChangesNeitherConfigNorLock(t *testing.T) {
	u := userWithNPM(t)
	if exec.CommandContext(t.Context(), "unshare", "-rm", "true").Run() != nil {
		harness.Missing(t, "a mount namespace of its own (unshare -rm)")
	}
	u.Run("mcp", "install", "npm:first", "--yes")
	config, lock := committed(u)
	cmd := exec.CommandContext(t.Context(), "unshare", "-rm", "sh", "-c",
		`mount -t tmpfs -o size=1m tmpfs "$AURA_HOME/cache/store" && exec aura mcp install npm:second --yes`)
	cmd.Dir, cmd.Env = u.Project, u.Env
	says(t, cmd, false, "no space left", "aura cache prune")
	if newConfig, newLock := committed(u); newConfig != config || newLock != lock {
		t.Errorf("the files changed:\n%s\n%s", newConfig, newLock)
	}
}

func TestAMarketplaceAtAURLIsUpdatedAndServesOffline(t *testing.T) {
	harness.SkipIfShort(t, "a build of aura")
	t.Parallel()
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(
			w,
			`{"plugins":[{"id":"skill.greet","version":"1.%d.0","install":{"prompt":"Say hello."}}]}`,
			version.Load(),
		)
	}))
	defer server.Close()
	u := harness.NewUser(t)
	set := u.Command("secret", "set", "market")
	set.Stdin = strings.NewReader("hunter2\n")
	says(t, set, true)
	address := "http://ci:{secret:market}@" + server.Listener.Addr().String() + "/marketplace.json"
	says(t, u.Command("marketplace", "add", "team", address), true, "Entries: 1")

	version.Store(1)
	says(t, u.Command("mcp", "info", "greet"), true, "team/greet 1.0.0")
	says(t, u.Command("marketplace", "update"), true, "ready")
	server.Close()
	out, err := u.Command("marketplace", "update", "team").CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](
		err,
	); !failed || !strings.Contains(string(out), "cannot fetch") ||
		strings.Contains(string(out), "hunter2") {
		t.Errorf("offline, update gave %v:\n%s", err, out)
	}
	says(t, u.Command("mcp", "info", "greet"), true, "team/greet 1.1.0")
}
