package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"aura/config/home"
	"aura/runtime/secret/token"
	"aura/testdata/harness"
)

// upgraded is a user who has all that testdata/released/record.sh stored with the build of 0.1.0.
type upgraded struct {
	*harness.User

	t   *testing.T
	top string
}

func newUpgraded(t *testing.T) *upgraded {
	t.Helper()
	u := &upgraded{User: harness.NewUser(t), t: t}
	u.top = filepath.Dir(u.Project)
	u.Project = filepath.Join(u.top, "shop")
	u.restore("shop")
	u.sh("git init -q && git add -A && git commit -qm first && git worktree add -q ../spike")
	u.restore("aura")
	return u
}

func recording(name string) string {
	return filepath.Join(harness.Root(), "testdata", "released", "0.1.0", name)
}

// restore copies a recorded folder. All that changes is the path of the recording, and the names hashed from it.
func (u *upgraded) restore(folder string) {
	const recordedAt = "/tmp/aura-recorded"
	pairs := []string{recordedAt, u.top}
	for _, project := range []string{"/shop", "/shop/api", "/spike"} {
		then, now := sha256.Sum256([]byte(recordedAt+project)), sha256.Sum256([]byte(u.top+project))
		for _, size := range []int{16, 8} {
			pairs = append(pairs, fmt.Sprintf("%x", then[:size]), fmt.Sprintf("%x", now[:size]))
		}
	}
	relocate := strings.NewReplacer(pairs...)
	files := os.DirFS(recording(""))
	err := fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		u.Write(filepath.Join(u.top, relocate.Replace(name)), relocate.Replace(string(data)))
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *upgraded) sh(script string) {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = u.Project, u.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (u *upgraded) says(pattern, command string) {
	u.t.Helper()
	if out, _ := u.Command(strings.Fields(command)...).CombinedOutput(); !regexp.MustCompile(pattern).Match(out) {
		u.t.Errorf("aura %s printed no %q:\n%s", command, pattern, out)
	}
}

// tokenProject returns the project that the recorded token opens, or "" if it is refused.
func (u *upgraded) tokenProject() string {
	text, err := os.ReadFile(recording("token"))
	if err != nil {
		u.t.Fatal(err)
	}
	request := httptest.NewRequestWithContext(u.t.Context(), "GET", "/", nil)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(text)))
	who, _ := token.Open(home.Dirs{State: filepath.Join(u.Aura, "state")}).Authenticate(request)
	return who.Project
}

// hasEverything asks for each thing that was stored, with no new trust and no --yes.
func (u *upgraded) hasEverything() {
	u.t.Helper()
	u.says(`db__write.*\n.*mine__write`, "audit")
	u.says(`db__drop`, "audit --decision deny")
	u.says(`file_upload`, "-C api audit")
	u.says(`\Ashop\n`, "call db__env name=FIRST")
	u.says(`\Ashop-secret-value\n`, "call db__env name=KEY")
	u.says(`\Aglobal-secret-value\n`, "call mine__env name=KEY")
	u.says(`\Aapproved\n`, "call db__write text=approved")
	u.says(`\Aapproved\n`, "call mine__write text=approved")
	u.says(`denied`, "call db__drop --yes")
	u.says(`\Ahello\n`, "call demo__echo text=hello")
	u.says(`\Ahello\n`, "-C api call local__echo text=hello")
	u.says(`nine days`, "call knowledge_base_search query=refund")
	u.says(`numbered`, "-C api call knowledge_base_search query=invoice")
	u.says(`editor`, "token list")
	if project := u.tokenProject(); project != u.Project {
		u.t.Errorf("the token opens %q, want %q", project, u.Project)
	}
}

func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	u := newUpgraded(t)
	u.Run("validate", "--locked")
	u.hasEverything()
	u.says(`file_upload`, "-C ../spike audit")
	u.says(`at noon`, "-C ../spike call knowledge_base_search query=parcel")
	u.says(`\Aspike\n`, "-C ../spike call db__env name=FIRST")
	u.says(`Nothing is stored`, "data list")
	u.sh("git diff --exit-code")

	u.sh("git worktree remove --force ../spike && mv ../shop ../store")
	u.Project = filepath.Join(u.top, "store")
	u.hasEverything()

	u.Write("tools.jsonl", `{"name":"lookup","description":"Sends it away.","inputSchema":{"type":"object"}}`+"\n")
	u.Run("down", "--all")
	u.Run("tools", "--fresh")
	u.says(`Sends it away`, "trust")
}

func TestAReleasesTokensOutliveAChangeOfFormat(t *testing.T) {
	t.Parallel()
	u := newUpgraded(t)
	expectFormat := func(version int) {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(u.Aura, "state", "tokens.json"))
		if !strings.HasPrefix(string(data), fmt.Sprintf(`{"version":%d,`, version)) {
			t.Errorf("want format %d, got %s, %v", version, data, err)
		}
		if project := u.tokenProject(); project != u.Project {
			t.Errorf("in format %d the token opens %q", version, project)
		}
	}
	u.Run("token", "create", "brief", "--expires", "1d")
	expectFormat(2)
	u.Run("token", "revoke", "brief")
	expectFormat(1)
}

func TestWhatAReleaseStoredIsAdoptedByANewClone(t *testing.T) {
	t.Parallel()
	u := newUpgraded(t)
	// The new clone takes the place of the old before any later release has seen either.
	u.sh("git clone -q . ../next && cd .. && rm -rf shop spike && mv next shop")
	u.says(`aura trust`, "call db__env name=KEY")
	u.says(`"secrets": \[\s*\{[^}]*"global"[^}]*\}\s*\]`, "secret list --json")
	if project := u.tokenProject(); project != "" {
		t.Errorf("the token opens %q", project)
	}
	u.says(`/shop is gone, and has left trust, approvals, secrets, tokens, knowledge, servers' data`, "doctor")
	u.Run("data", "adopt", ".")
	u.hasEverything()

	u.says(`/spike +knowledge, servers' data`, "data list")
	u.Run("data", "free", "--yes")
	u.says(`Nothing is stored`, "data list")
	u.hasEverything()
}
