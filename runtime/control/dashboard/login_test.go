package dashboard_test

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
	"aura/testdata/rig"
)

// firstLine starts a program that runs until the test ends, and waits for the first line that it prints.
func firstLine(r *rig.Rig, args ...string) string {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), args[0], args[1:]...)
	cmd.Env = r.Env
	out, _ := cmd.StdoutPipe()
	r.StartUntilEnd(cmd)
	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		r.T.Fatalf("%s has printed nothing", args[0])
	}
	return lines.Text()
}

// protectedServer returns the URL of another aura, which takes the tokens of a real OpenID provider.
func protectedServer(t *testing.T) string {
	t.Helper()
	node, script := harness.Program(t, "node"), filepath.Join(harness.Modules(t), "..", "provider.mjs")
	r := rig.Trusted(
		t,
		`{"mcp": {"db": {"command": ["fixture", "-only", "echo"]}}, "roles": {"ops": {"groups": ["sre"]}}}`,
	)
	issuer := firstLine(r, node, script)
	reserved := httptest.NewServer(http.NotFoundHandler())
	reserved.Close()
	resource := reserved.URL + "/gateway/mcp"
	r.ServeHTTP(reserved.Listener.Addr().String(), "--issuer", issuer, "--audience", resource, "--scope", "mcp")
	return resource
}

// opens clicks on something that opens a tab, and returns that tab.
func (b *tab) opens(selector, text string) *tab {
	b.t.Helper()
	opened := chromedp.WaitNewTarget(b.ctx, func(info *target.Info) bool { return strings.HasPrefix(info.URL, "http") })
	b.click(selector, text)
	waiting, stop := context.WithTimeout(b.ctx, harness.Patience)
	defer stop()
	select {
	case id := <-opened:
		ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithTargetID(id))
		b.t.Cleanup(closeTab)
		return &tab{t: b.t, ctx: ctx}
	case <-waiting.Done():
		b.t.Fatal("no tab has opened")
		return nil
	}
}

func TestALoginRunsInANewTab(t *testing.T) {
	t.Parallel()
	r := rig.Trusted(t, `{"mcp": {"team": {"url": "`+protectedServer(t)+`"}}}`)
	b := openTab(t, r.User, "en")
	b.forgiven = append(b.forgiven, "/api/v1/login_end")
	b.see(".needs", "It needs a login")
	b.gone(".server", "aura mcp login")
	b.everyLook("login")
	b.forgiven = append(b.forgiven, "status of 4", "status of 500")
	b.click(".server button", "Restart")
	b.see(".toasts .bad", "needs a login")
	b.until(namesNoCommand)
	b.click(".toasts button", "")
	front := func() {
		if _, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{}); err != nil {
			t.Fatal(err)
		}
	}

	b.opens("button", "Log in").see("h1", "Sign-in")
	front()
	b.see(".needs", "Waiting for you to log in at 127.0.0.1")
	b.everyLook("login-waiting")
	link, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector(".needs a").href`))
	b.click(".needs button", "Cancel")
	b.see(".toasts", "Cancelled the login to team")
	address, _ := url.Parse(link)
	callback, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address.Query().Get("redirect_uri"), nil)
	if response, err := http.DefaultClient.Do(callback); err == nil {
		_ = response.Body.Close()
		t.Error("a cancelled login still waits for the browser")
	}

	b.opens("button", "Log in").click("a", "Cancel")
	front()
	b.see(".toasts .bad", "access_denied")

	provider := b.opens("button", "Log in")
	provider.fill("[name=login]", "alice"+kb.Tab+"any"+kb.Enter)
	provider.click("button", "Continue")
	provider.see("body", "You can close this tab")
	provider.until("window.opener === null")
	front()
	b.see(".toasts .good", "Logged in to team")
	b.see(".tool summary", "echo")
	r.Run("call", "team__db__echo", "text=hello")

	b.click("button", "Log out")
	b.see(".toasts", "Logged out of team")
	b.see(".needs", "It needs a login")
	r.Fails("call", "team__db__echo", "text=hello")

	// The provider remembers alice, so this browser would finish at once. One on another machine cannot.
	b.until(`window.open = () => null`)
	b.click("button", "Log in")
	b.click("button", "Paste address")
	b.fill("dialog input", "http://127.0.0.1/callback?state=other"+kb.Enter)
	b.see("dialog", "not where this login has ended")
	b.until(`document.querySelector("dialog input").value = "http://127.0.0.1/callback?error=pasted&state=" +
		new URL(document.querySelector(".needs a").href).searchParams.get("state")`)
	b.click("dialog footer button", "Finish")
	b.see(".toasts .bad", `refused: "pasted"`)
}
