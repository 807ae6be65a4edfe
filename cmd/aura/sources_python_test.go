package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aura/testdata/harness"
)

// publishSource adds a source package with no static metadata, whose build makes a file at the mark.
func (x *pythonIndex) publishSource(name, version, mark string) {
	wheels := pythonIndex{files: map[string][]string{}, data: map[string][]byte{}}
	wheels.publish(name, version, week)
	wheel := name + "-" + version + "-py3-none-any.whl"
	backend := fmt.Sprintf("import shutil\nopen(%q, 'w')\n"+
		"def build_wheel(out, *a, **k):\n shutil.copy(%q, out)\n return %[2]q\n", mark, wheel)
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for path, text := range map[string]string{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py":     backend,
		wheel:            string(wheels.data[wheel]),
	} {
		_ = archive.WriteHeader(
			&tar.Header{Name: name + "-" + version + "/" + path, Mode: 0o644, Size: int64(len(text))},
		)
		_, _ = archive.Write([]byte(text))
	}
	_ = archive.Close()
	_ = compressed.Close()
	x.add(name, name+"-"+version+".tar.gz", packed.Bytes(), week)
}

func TestNoBuildCodeRunsBeforeItIsAccepted(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	index := usePythonIndex(t, u)
	marks := t.TempDir()
	offer := func(version string) {
		index.publishSource("demo", version, filepath.Join(marks, version))
		u.Write("team.json", `{"plugins": [{"id": "demo", "type": "mcp", "name": "Demo", "summary": "A demo.",
			"version": "`+version+`", "install": {"package": "pypi:demo", "scripts": true}}]}`)
	}
	wantBuilt := func(version string, want bool) {
		t.Helper()
		if _, err := os.Stat(filepath.Join(marks, version)); (err == nil) != want {
			t.Fatalf("the build of %s has run: %t", version, !want)
		}
	}
	offer("1.0.0")
	u.Write("aura.jsonc", `{"marketplaces": {"team": "./team.json"}}`)
	u.Run("trust", "--yes")
	_ = u.Command("mcp", "install", "demo").Run() // with no terminal, nobody accepts
	wantBuilt("1.0.0", false)
	u.Run("mcp", "install", "demo", "--yes")
	wantBuilt("1.0.0", true)
	u.Run("validate", "--locked")
	wantAll(t, u.Run("call", "demo__echo", "text=hello"), "hello")

	offer("1.1.0")
	_ = u.Command("mcp", "update").Run()
	wantBuilt("1.1.0", false)
	u.Run("mcp", "update", "--yes")
	wantAll(t, lockedGraph(t, u, "demo"), "pypi:demo@1.1.0")

	// Trust in one release is none in the next.
	u.Run("down", "--all")
	offer("1.2.0")
	if err := os.Remove(filepath.Join(u.Project, "aura.lock")); err != nil {
		t.Fatal(err)
	}
	wantAll(t, printed(t, u, 1, "lock"), "aura trust")
	wantBuilt("1.2.0", false)
	u.Run("trust", "--yes")
	u.Run("lock")
	wantAll(t, lockedGraph(t, u, "demo"), "pypi:demo@1.2.0")
}

func TestAnImportedUVXServerIsLockedAndNeedsNoUV(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	index := usePythonIndex(t, u)
	index.publish("demo", "1.0", week)
	index.publish("demo", "1.1", week)
	// The package's program runs the fixture, which a confined server must be let read.
	u.Write("client.json", fmt.Sprintf(
		`{"mcpServers": {"demo": {"command": "uvx", "args": ["demo@1.0"], "env": {"TOOLS": %q}}}}`, harness.Bin(t)))
	wantAll(
		t,
		printed(t, u, 0, "import", "--lock", "--yes", "client.json")+printed(t, u, 0, "trust", "--yes"),
		"command: pypi:demo@1.0",
	)
	wantAll(t, lockedGraph(t, u, "demo"), "pypi:demo@1.0 true")
	wantAll(t, projectFile(t, u, "aura.jsonc"), `"pypi:demo"`, `"access"`)
	wantAll(t, u.Run("call", "demo__echo", "text=hello"), "hello")
	u.Run("down", "--all")

	u.Env = append(u.Env, "PATH="+harness.Bin(t))
	if report := u.Run("doctor"); strings.Contains(report, "uv") {
		t.Errorf("doctor asks for uv:\n%s", report)
	}
}

func TestATreeIsNotSolvedForPythonsThatItsEntryRulesOut(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	index := usePythonIndex(t, u)
	index.publish("demo", "1.0.0", week, "absent ; python_version >= '3.14'", "native",
		"words<2 ; sys_platform == 'emscripten'", "words>=2 ; sys_platform != 'emscripten'")
	index.publish("words", "1.0", week)
	index.publish("words", "2.0", week)
	index.publish("native", "1.0", week)
	delete(index.files, "native") // it has wheels for real systems alone
	const systems = "manylinux2014_x86_64.manylinux2014_aarch64.macosx_11_0_universal2.win_amd64"
	index.add("native", "native-1.0-py3-none-"+systems+".whl", index.data["native-1.0-py3-none-any.whl"], week)
	u.Write("team.json", `{"plugins": [{"id": "demo", "type": "mcp", "name": "Demo", "summary": "A demo.",
		"version": "1.0.0", "install": {"package": "pypi:demo", "python": "<3.14"}}]}`)
	u.Write("aura.jsonc", `{"marketplaces": {"team": "./team.json"}}`)
	u.Run("trust", "--yes")
	u.Run("mcp", "install", "demo", "--yes")
	wantAll(t, u.Run("call", "demo__echo", "text=hello"), "hello")
}
