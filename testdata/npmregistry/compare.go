package npmregistry

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
)

// CI has `npm ci` install a package's locked tree, and returns the folder.
func CI[P any](t testing.TB, env []string, name, version string, packages map[string]P) string {
	t.Helper()
	root := map[string]any{"dependencies": map[string]string{name: version}}
	locked := map[string]any{"": root}
	for folder, p := range packages {
		locked[folder] = p
	}
	work := t.TempDir()
	for file, value := range map[string]any{
		"package.json":      root,
		"package-lock.json": map[string]any{"lockfileVersion": 3, "packages": locked},
	} {
		// npm leaves out nested packages unless the lock is sorted, as its own are.
		data, err := json.Marshal(value, json.Deterministic(true))
		if err == nil {
			err = os.WriteFile(filepath.Join(work, file), data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	cmd.Dir = work
	cmd.Env = env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("npm ci: %v\n%s", err, out)
	}
	return work
}

// Compare fails unless two folders hold the same node_modules: every link and file, with its content and whether it
// can be run.
func Compare(t testing.TB, fromNpm, dir string) {
	t.Helper()
	want, got := describe(t, fromNpm), describe(t, dir)
	for path, description := range want {
		if got[path] != description {
			t.Errorf("%s is %q, and from npm %q", path, got[path], description)
		}
		delete(got, path)
	}
	for path := range got {
		t.Errorf("npm makes no %s", path)
	}
	t.Logf("compared %d files", len(want))
}

// describe leaves out folders, since npm leaves some empty, and the note that npm keeps for itself.
func describe(t testing.TB, dir string) map[string]string {
	t.Helper()
	described := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), "node_modules", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == "node_modules/.package-lock.json" {
			return err
		}
		full := filepath.Join(dir, path)
		if target, err := os.Readlink(full); err == nil {
			described[path] = "a link to " + target
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := os.ReadFile(full)
		described[path] = fmt.Sprintf("%x, executable: %t", sha256.Sum256(content), info.Mode()&0o100 != 0)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return described
}
