package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
)

// namesNoCommand holds while nothing on the page tells the user to run aura.
const namesNoCommand = `![...document.querySelectorAll("code")].some((e) => e.textContent.startsWith("aura "))`

func TestAPageHasAControlWhereATerminalGetsACommand(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	user := harness.NewUser(t)
	user.Write(
		filepath.Join(user.Aura, "aura.jsonc"),
		`{"mcp": {"keyed": {"command": ["fixture"], "environment": {"KEY": "{secret:key}"}}}}`,
	)
	if status := user.Run("status"); !strings.Contains(status, "aura secret set key") {
		t.Errorf("a terminal is not told what to do:\n%s", status)
	}

	// Outside a project, a global server lacks a secret.
	p := openServers(t, user)
	p.see(".server .notice", "has no value")
	p.click(".server button", "Restart")
	p.see(".toasts .bad", "has no value")
	p.until(namesNoCommand)
	p.click(".toasts button", "")
	p.click("[aria-label='Set key']", "")
	p.see("dialog h2", "Set key")
	p.everyLook("set-secret")
	p.fill("dialog [type=password]", "a-dummy-value"+kb.Enter)
	p.gone(".notice", "cannot start")

	// A commit from elsewhere holds the project's own server back.
	git := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir = user.Project
		command.Env = user.Command().Env
		command.Env = append(command.Env, "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com",
			"GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	user.Write("own.sh", "exec fixture\n")
	user.Write("aura.jsonc", `{"mcp": {"own": {"command": ["sh", "./own.sh"]}}}`)
	git("init", "--initial-branch=main")
	git("add", ".")
	git("commit", "--message=First")
	user.Run("trust", "--yes")
	user.Write("own.sh", "exec fixture -name other\n")
	git("add", ".")
	git("checkout", "--detach", git("commit-tree", "-p", "HEAD", "-m", "Theirs", git("write-tree")))
	p.open("own")
	p.see(".server .notice", "the first call asks")
	p.until(namesNoCommand)
	p.everyLook("held")
	p.see(".server", "No tools")
	// Listing its tools tries to start it, which must not make the page list them again without end.
	p.until(`(performance.setResourceTimingBufferSize(100000), true)`)
	p.until(`performance.getEntriesByName(location.origin + "/api/v1/tools")
		.every((e) => e.startTime < performance.now() - 2000)`)
	p.click(".notice button", "Review")
	p.see("dialog h3", "commit")
	p.click("dialog footer button", "Trust")
	p.gone(".server .notice", "the first call asks")
}

func TestUpdatesShowWhileAServersOwnMarketplaceHangs(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	var hangs atomic.Bool
	answer := make(chan bool)
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		versions := []string{firstVersion}
		if hangs.Load() {
			select {
			case <-answer:
			case <-r.Context().Done():
			}
			versions = append(versions, `{"version": "1.2.0"}`)
		}
		fmt.Fprintf(w, `{"plugins": [%s]}`, fixtureEntry("tardy", versions...))
	}))
	t.Cleanup(far.Close)
	user := teamUser(t, "")
	offer(user, fixtureEntry("near", firstVersion))
	user.Run("marketplace", "add", "far", far.URL+"/far.json")
	user.Run("mcp", "install", "near", "tardy", "--yes")
	offer(user, fixtureEntry("near", firstVersion, `{"version": "1.1.0"}`))
	hangs.Store(true)

	b := openMarketplace(t, user)
	b.see(".notice", "near can move from 1.0.0 to 1.1.0")
	close(answer)
	b.see(".notice", "tardy can move from 1.0.0 to 1.2.0")
}

func TestUpdatesGoOnBesideAMarketplaceThatHangs(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	var givenUp atomic.Int32
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		givenUp.Add(1)
	}))
	t.Cleanup(hanging.Close)
	user := teamUser(t, "")
	offer(user, fixtureEntry("near", firstVersion))
	user.Run("mcp", "install", "near", "--yes")
	offer(user, fixtureEntry("near", firstVersion, `{"version": "1.1.0"}`))
	both := fmt.Sprintf(`"far": %q, "team":`, hanging.URL+"/far.json")
	user.Write("aura.jsonc", strings.Replace(fileHas(t, user, "aura.jsonc"), `"team":`, both, 1))
	user.Run("trust", "--yes")

	b := openMarketplace(t, user)
	b.click("[aria-label='Update near']", "")
	b.click("dialog footer button", "Update")
	b.see(".toasts", "Updated near to 1.1.0")
	if givenUp.Load() == 0 {
		t.Error("the other marketplace was not asked")
	}
}
