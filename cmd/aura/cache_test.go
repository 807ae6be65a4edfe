package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

// noter is a release of a server that adds a line to a file beside its code whenever it starts.
func noter(version string) npmregistry.Package {
	const note = `try { require("fs").appendFileSync(__dirname + "/notes", "started\n") } catch {}`
	return npmregistry.Package{
		Name: "noter", Version: version, Bin: map[string]string{"noter": "main.js"},
		Files: map[string]string{"main.js": note + readerSource, "README": "original"},
	}
}

func userWith(t *testing.T, packages ...npmregistry.Package) *harness.User {
	t.Helper()
	harness.Program(t, "npm")
	u := harness.NewUser(t)
	u.Env = slices.DeleteFunc(u.Env, func(pair string) bool { return strings.HasPrefix(pair, "npm_config_") })
	u.Env = append(u.Env, npmregistry.New(t, packages...).Env()...)
	return u
}

// printed runs aura, and returns all that it prints if it exits with the status.
func printed(t *testing.T, u *harness.User, status int, args ...string) string {
	t.Helper()
	cmd := u.Command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("aura %v exited with %d:\n%s", args, cmd.ProcessState.ExitCode(), out)
	}
	return string(out)
}

func TestAServersFilesOutliveRepairAndUpgrade(t *testing.T) {
	t.Parallel()
	young := noter("1.1.0")
	young.Published = time.Now()
	u := userWith(t, noter("1.0.0"), young)
	u.Write("aura.jsonc", `{"mcp":{"it":{"use":"npm:noter","version":"^1"}}}`)
	wantAll(t, printed(t, u, 0, "mcp", "install", "--yes"), "Skipped noter@1.1.0")
	wantAll(t, printed(t, u, 0, "cache", "verify"), "Checked the packages of 1 server")
	copies, _ := filepath.Glob(filepath.Join(u.Aura, "state/packages/*/node_modules/noter"))
	if len(copies) != 1 {
		t.Fatalf("the copies are %v", copies)
	}

	u.Write(filepath.Join(copies[0], "README"), "edited")
	u.Write(filepath.Join(copies[0], "data"), "kept")
	wantAll(t, printed(t, u, 1, "cache", "verify"), "node_modules/noter/README", "aura mcp install")
	wantAll(t, printed(t, u, 1, "doctor"), "README is changed")
	u.Run("mcp", "install")
	u.Run("cache", "verify")

	u.Write("aura.jsonc", `{"mcp":{"it":{"use":"npm:noter","version":"1.1.0"}}}`)
	u.Run("mcp", "install", "--yes")
	u.Run("cache", "prune")
	for name, want := range map[string]string{"data": "kept", "notes": "started", "package.json": "1.1.0"} {
		got, _ := os.ReadFile(filepath.Join(copies[0], name))
		wantAll(t, string(got), want)
	}
}

func TestAPackageThatNeedsAnotherNodeSaysSo(t *testing.T) {
	t.Parallel()
	future := noter("1.0.0")
	future.Engines = map[string]string{"node": ">=999"}
	future.Files["main.js"] = "require('node:future')"
	u := userWith(t, future)
	out, _ := u.Command("mcp", "install", "npm:noter", "--yes").CombinedOutput()
	wantAll(t, string(out), "needs Node.js >=999")
	wantAll(t, printed(t, u, 1, "doctor"), "needs Node.js >=999")
}

func TestAnEntryFallsBackToAReleaseThatIsOldEnough(t *testing.T) {
	t.Parallel()
	young := noter("1.1.0")
	young.Published = time.Now()
	u := userWith(t, noter("1.0.0"), young)
	u.Write("team.json", `{"plugins":[{"id":"mcp.demo","type":"mcp","name":"Demo","summary":"A demo.",
		"install":{"package":"npm:noter"},"versions":[{"version":"1.1.0"},{"version":"1.0.0"}]}]}`)
	u.Write("aura.jsonc", `{"marketplaces":{"team":"./team.json"},"mcp":{"it":{"use":"team/demo"}}}`)
	u.Run("trust", "--yes")
	wantAll(t, printed(t, u, 0, "lock"), "Skipped team/demo 1.1.0")
	lock, _ := os.ReadFile(filepath.Join(u.Project, "aura.lock"))
	wantAll(t, string(lock), `"node_modules/noter": {"version":"1.0.0"`)
}
