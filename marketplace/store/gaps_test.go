package store

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"aura/config/home"
	"aura/testdata/npmregistry"
)

func TestAnOptionalPeerThatNothingNeedsIsNotInstalled(t *testing.T) {
	t.Parallel()
	packages := demo()
	packages[0].PeerDependencies = map[string]string{"spare": "1", "peer": "1"}
	packages[0].PeerDependenciesMeta = map[string]npmregistry.PeerMeta{
		"spare": {Optional: true},
		"peer":  {Optional: true},
	}
	packages[1].Dependencies = map[string]string{"spare": "2"}
	spare := library("spare", "1.0.0", "")
	spare.Dependencies = map[string]string{"for-spare": "1"}
	others := []pkg{spare, library("spare", "2.0.0", ""), library("for-spare", "1.0.0", "")}
	s := newStore(t, npmregistry.New(t, slices.Concat(packages, others)...))
	tree := resolveDemo(t, s)
	dir := runDemo(t, s, tree).Dir
	if _, locked := tree.Packages[modules+"for-spare"]; !locked || exists(dir, modules, "for-spare") {
		t.Errorf("want a package that is locked and not installed: %v", tree.Packages)
	}
	npmregistry.Compare(t, npmregistry.CI(t, s.env.Pairs(), tree.Name, tree.Version, tree.Packages), dir)
}

func TestALockThatLacksABuildIsToldOf(t *testing.T) {
	t.Parallel()
	other := map[string]string{"linux": "darwin", "darwin": "linux"}[runtime.GOOS]
	for _, lacking := range []string{"nothing", other, runtime.GOOS} {
		t.Run(lacking, func(t *testing.T) {
			t.Parallel()
			mirrored := slices.DeleteFunc(demo(), func(p pkg) bool { return p.Name == "native-"+lacking })
			s := newStore(t, npmregistry.New(t, mirrored...))
			var said strings.Builder
			s.Progress = func(line string) { said.WriteString(line) }
			tree := resolveDemo(t, s)
			if told := strings.Contains(
				said.String(),
				"could not get its optional packages native-",
			); told == (lacking == "nothing") {
				t.Errorf("locking said %q", &said)
			}
			_, err := s.Ensure(t.Context(), tree)
			must(t, err)
			if told := strings.Contains(
				said.String(),
				"has no build for "+runtime.GOOS,
			); told != (lacking == runtime.GOOS) {
				t.Errorf("installing said %q", &said)
			}
		})
	}
}

func TestNpmIsAskedForItsDefaultRegistryOnce(t *testing.T) {
	packages := npmregistry.New(t)
	bin := t.TempDir()
	put(t, "#!/bin/sh\necho "+packages.URL, bin, "npm")
	must(t, os.Chmod(filepath.Join(bin, "npm"), 0o755))
	dirs := home.Dirs{Cache: t.TempDir(), State: t.TempDir()}
	env := home.Env{"HOME": t.TempDir(), "PATH": bin}
	repaired(t, Open(dirs, env), lock(packages, serverAt("1.0.0")...), Owner{})
	must(t, os.Remove(filepath.Join(bin, "npm")))
	repaired(t, Open(dirs, env), lock(packages, serverAt("2.0.0")...), Owner{})
}
