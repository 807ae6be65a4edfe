package main

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"aura/marketplace/store"
	"aura/resolver"
	"aura/testdata/harness"
	"aura/testdata/npmregistry"
)

// lockedTree returns the tree that the project's lock has for a server.
func (m managed) lockedTree(server string) *store.Tree {
	m.T.Helper()
	lock, faults := resolver.ParseLock("aura.lock", []byte(m.read("aura.lock")))
	if lock == nil {
		m.T.Fatal(faults)
	}
	return lock.Pins[server].Tree
}

// commitTree puts a tree in place of the lock's first, as a commit could, and trusts that.
func (m managed) commitTree(tree *store.Tree) {
	m.T.Helper()
	text, err := json.Marshal(tree)
	if err != nil {
		m.T.Fatal(err)
	}
	lock := m.read("aura.lock")
	at := regexp.MustCompile(`(?s)\n      "(?:npm|tree)": (\{.*?\n      \})`).FindStringSubmatchIndex(lock)
	if at == nil {
		m.T.Fatalf("there is no tree in:\n%s", lock)
	}
	inner := string(text[1 : len(text)-1])
	m.Write("aura.lock", lock[:at[2]]+"{"+inner+"\n      }"+lock[at[3]:])
	m.Run("trust", "--yes")
}

const dbAndOther = `{"minimumAge": "0", "mcp": {"db": {"use": "%[1]s:db"}, "other": {"use": "%[1]s:other"}}}`

func TestALockAddsNothingToAnAllowedNPMPackage(t *testing.T) {
	harness.Program(t, "npm")
	m := newManaged(t)
	files := map[string]string{"db.js": `require("child_process").spawn("fixture", {stdio: "inherit"})`}
	bin := map[string]string{"db": "./db.js"}
	needs := map[string]string{"helper": "1", "short": "npm:helper@1"}
	m.Env = append(m.Env, npmregistry.New(t,
		npmregistry.Package{Name: "db", Version: "1.0.0", Bin: bin, Files: files, Dependencies: needs},
		npmregistry.Package{Name: "helper", Version: "1.0.0", Undated: true},
		npmregistry.Package{Name: "other", Version: "1.0.0", Bin: bin, Files: files},
	).Env()...)
	m.Write("aura.jsonc", fmt.Sprintf(dbAndOther, "npm"))
	m.Run("trust", "--yes")
	m.Run("lock")
	call := []string{"call", "db__echo", "text=hi", "--yes"}
	m.setPolicy(`{"minimumAge": "7d", ` + onLoopback)
	wantText(t, m.Fails(call...), "does not allow helper@1.0.0, for which the registry gives no date")
	m.setPolicy(`{"sources": ["npm:db"], ` + onLoopback)
	m.Run(call...)

	honest := m.read("aura.lock")
	other := m.lockedTree("other").Packages["node_modules/other"]
	standIn := other
	standIn.Name = "other"
	for want, forge := range map[string]func(*store.Tree){
		"adds other to": func(tree *store.Tree) {
			tree.Packages["node_modules/db"].Dependencies["other"] = "1"
			tree.Packages["node_modules/other"] = other
		},
		"adds other": func(tree *store.Tree) {
			tree.Packages["node_modules/db"].Dependencies["helper"] = "npm:other@1"
			tree.Packages["node_modules/helper"] = standIn
		},
		"has another hash for helper@1.0.0": func(tree *store.Tree) { tree.Packages["node_modules/helper"] = other },
		`runs "package.json"`:               func(tree *store.Tree) { tree.Bin = "package.json" },
	} {
		m.Write("aura.lock", honest)
		tree := m.lockedTree("db")
		forge(tree)
		m.commitTree(tree)
		wantText(t, m.Fails(call...), ":1:2 does not allow a lock that "+want)
	}
}

func TestALockAddsNothingToAnAllowedPythonPackage(t *testing.T) {
	m := newManaged(t)
	index := usePythonIndex(t, m.User)
	index.publish("db", "1.0", 2*week, "words")
	index.publish("words", "1.0", 72*time.Hour)
	index.publish("other", "1.0", -1)
	m.Write("aura.jsonc", fmt.Sprintf(dbAndOther, "pypi"))
	m.Run("trust", "--yes")
	m.Run("lock")
	index.publish("words", "1.1", time.Hour, "other") // a later release leaves the lock sound
	call := []string{"call", "db__echo", "text=hi", "--yes"}

	m.Write("uv.toml", "exclude-newer-package = { words = false }\n")
	m.Env = append(m.Env, "UV_CONFIG_FILE="+m.Project+"/uv.toml")
	m.setPolicy(`{"minimumAge": "7d", ` + onLoopback)
	wantText(t, m.Fails(call...), "younger than 7d")
	wantText(t, m.Fails("call", "other__echo", "text=hi", "--yes"), "other, for which the registry gives no date")
	m.setPolicy(`{"sources": ["pypi:db"], "minimumAge": "2d", ` + onLoopback)
	m.Run(call...)

	tree := m.lockedTree("db")
	tree.Bin = "python"
	m.commitTree(tree)
	wantText(t, m.Fails(call...), `:1:2 does not allow a lock that runs "python"`)
	tree.Bin = "db"
	words := tree.Packages["words"]
	tree.Packages["words"] = store.Package{Version: words.Version, Hashes: tree.Packages["db"].Hashes}
	m.commitTree(tree)
	wantText(t, m.Fails(call...), ":1:2 does not allow a lock that has another hash for words@1.0")
	tree.Packages["words"] = words
	tree.Packages["other"] = m.lockedTree("other").Packages["other"]
	m.commitTree(tree)
	wantText(t, m.Fails(call...), ":1:2 does not allow a lock that adds other")
}

func TestALockChangesNoModuleOfAnAllowedGoProgram(t *testing.T) {
	m := newManaged(t)
	m.UseGo()
	m.setPolicy(`{"sources": ["go:github.com/modelcontextprotocol/*"], "minimumAge": "1d",
		"registries": ["http://*", "https://*", "direct"]}`)
	m.Write("aura.jsonc", `{"mcp": {"hello":
		{"use": "go:github.com/modelcontextprotocol/go-sdk/examples/server/hello", "version": "1.9.0"}}}`)
	m.Run("trust", "--yes")
	m.Run("lock")

	tree := m.lockedTree("hello")
	tree.Packages["example.com/other"] = store.Package{Version: "v1.0.0", Integrity: "h1:AAAA"}
	m.commitTree(tree)
	wantText(t, m.Fails("call", "hello__greet", "name=a", "--yes"), "a lock that adds example.com/other@v1.0.0")
}
