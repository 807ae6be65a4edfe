// Package harness builds aura once for a package's end-to-end tests, and gives each test a home of its own.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"aura/config/fsys/filelock"
)

// Patience is how long a test waits for a condition. It is far above what a loaded machine needs.
const Patience = 60 * time.Second

// PolicyFile is where the tests' build of aura looks for a policy. A test mounts one there for its own commands.
const PolicyFile = "/mnt/aura-test/policy.jsonc"

// Root returns the top folder of the repository.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Sprintf("go env GOMOD: %v", err))
	}
	return filepath.Dir(strings.TrimSpace(string(out)))
})

// Bin returns a folder that holds aura and the fixture server, built from this checkout.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// All packages' tests share one folder, where the go command links again only what is out of date.
var build = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Root(), ".build", "test")
	// Linking without debug information takes half the time.
	args := []string{"build", "-ldflags=-w -X aura/config/home.policyFile=" + PolicyFile}
	if raceEnabled {
		dir, args = dir+"-race", append(args, "-race")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := filelock.WaitPath(context.Background(), dir+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	args = append(args, "-o", dir+".next/", "./cmd/aura", "./testdata/fixture")
	cmd := exec.Command("go", args...)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building aura: %w\n%s", err, out)
	}
	// The go command touches a program that is up to date, and aura restarts a server whose program has changed.
	for _, name := range []string{"aura", "fixture"} {
		if err := replaceIfChanged(filepath.Join(dir+".next", name), filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return dir, nil
})

// replaceIfChanged copies a program, unless the copy is up to date.
func replaceIfChanged(from, to string) error {
	built, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	inUse, _ := os.ReadFile(to) // it is missing at first
	if bytes.Equal(built, inUse) {
		return nil
	}
	// Another process copies it, since a file that this one has open for writing cannot be run by its children.
	if err := exec.Command("cp", from, to+".new").Run(); err != nil {
		return err
	}
	return os.Rename(to+".new", to)
}

// Missing ends a test that lacks something: it skips on a laptop, and fails in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// slowPrograms take seconds to start or need a registry, so "go test -short" does without them.
var slowPrograms = []string{"npm", "npx", "chromium", "chromium-browser", "google-chrome", "nginx", "initdb"}

// SkipIfShort skips a test under "go test -short", in CI too. what is the slow thing that it needs.
func SkipIfShort(t testing.TB, what string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out what needs %s", what)
	}
}

// Program returns the path of the first of these programs that is installed.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if slices.Contains(slowPrograms, name) {
			SkipIfShort(t, name)
		}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, strings.Join(names, " or "))
	return ""
}

// Modules returns the node_modules folder of the pinned servers and client libraries.
func Modules(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "the packages of testdata/npm")
	if _, err := os.Stat(modules()); err != nil {
		Missing(t, "the packages of testdata/npm; run \"make npm\"")
	}
	return modules()
}

func modules() string { return filepath.Join(Root(), "testdata", "npm", "node_modules") }

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("waited %s for %s", Patience, what)
	}
}

func poll(holds func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// A User is a home folder with one project in it, and a daemon that ends with the test.
type User struct {
	Project string   // an empty git repository, in which commands run
	Home    string   // HOME
	Aura    string   // AURA_HOME
	Env     []string // the whole environment of each command; append to it
	Network Network  // in which each command runs, and so a daemon that it starts

	t   testing.TB
	bin string
}

// NewUser makes a user who has never run aura.
func NewUser(t testing.TB) *User {
	t.Helper()
	top := shortTempDir(t)
	u := &User{
		Project: filepath.Join(top, "project"),
		Home:    filepath.Join(top, "home"),
		Aura:    filepath.Join(top, "aura"),
		t:       t,
		bin:     Bin(t),
	}
	u.Env = environment(t, top)
	u.Write(".git/HEAD", "ref: refs/heads/main\n")
	for _, dir := range []string{".git/objects", ".git/refs/heads"} {
		if err := os.MkdirAll(filepath.Join(u.Project, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { endDaemon(t, u.Env) })
	return u
}

// Write saves a file, given its path from the project or an absolute one.
func (u *User) Write(path, content string) {
	u.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.Project, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		u.t.Fatal(err)
	}
}

// Command prepares a run of aura in the project. It is killed when the test ends.
func (u *User) Command(args ...string) *exec.Cmd {
	cmd := u.Network.command(u.t, append([]string{filepath.Join(u.bin, "aura")}, args...)...)
	cmd.Dir, cmd.Env = u.Project, u.Env
	return cmd
}

// Run runs aura, which must succeed, and returns its stdout.
func (u *User) Run(args ...string) string {
	u.t.Helper()
	var stderr bytes.Buffer
	cmd := u.Command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("aura %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// shortTempDir is t.TempDir with a path short enough for a Unix socket, and free of symlinks.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "aura-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// environment confines aura to folders under top. It leaves CI out, since that changes what an ask does.
func environment(t testing.TB, top string) []string {
	t.Helper()
	user := filepath.Join(top, "home")
	if err := os.MkdirAll(user, 0o700); err != nil {
		t.Fatal(err)
	}
	return append([]string{
		"HOME=" + user,
		"AURA_HOME=" + filepath.Join(top, "aura"),
		"AURA_PORT=0",
		"PATH=" + Bin(t) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"SHELL=/bin/sh",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}, npmSettings()...)
}

// npmSettings let npm, in a test's empty home, reach the registry that the developer's own npm does.
var npmSettings = sync.OnceValue(func() []string {
	settings := []string{
		"npm_config_cache=" + filepath.Join(Root(), ".build", "npm-cache"),
		"npm_config_update_notifier=false",
	}
	if user, err := os.UserHomeDir(); err == nil {
		settings = append(settings, "npm_config_userconfig="+filepath.Join(user, ".npmrc"))
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToLower(pair), "=")
		switch name {
		case "npm_config_registry",
			"npm_config_userconfig",
			"npm_config_cafile",
			"node_extra_ca_certs",
			"ssl_cert_file",
			"http_proxy",
			"https_proxy",
			"no_proxy":
			settings = append(settings, pair)
		}
	}
	return settings
})

func endDaemon(t testing.TB, env []string) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(Bin(t), "aura"), "down", "--all")
	cmd.Dir, cmd.Env = "/", env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Logf("aura down --all: %v\n%s", err, out)
	}
}
