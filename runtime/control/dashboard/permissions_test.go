package dashboard_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

const demoServer = `"mcp": {"demo": {"command": ["fixture", "-only", "echo,write,env,define"]}}`

// radio selects one option of a tool's outcome, or of the mode.
func radio(group, value string) string {
	return fmt.Sprintf("[aria-label=%s] [value=%s]", group, value)
}

func (b *tab) marked(group, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q).checked", radio(group, value)))
}

// doubleClick makes its second click once the first has put another button under the pointer, which is the worst case.
func (b *tab) doubleClick(selector, text string) {
	b.t.Helper()
	b.until(`(addEventListener("mousedown", (e) => (window.lastClick = [e.x, e.y]), true), true)`)
	b.click(selector, text)
	b.gone(selector, text)
	b.until(fmt.Sprintf(
		`((e) => e.textContent.includes(%q) && !e.ariaDisabled)(document.elementFromPoint(...lastClick).closest("button"))`,
		text,
	))
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64]("lastClick"))
	if err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	b.until(`!document.querySelector("[aria-busy=true]")`)
}

// permissionPictures saves the page at both widths and in both themes.
func (b *tab) permissionPictures(name string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(375, 1500))
	b.until(`document.documentElement.scrollWidth <= innerWidth && (document.documentElement.dataset.theme = "dark")`)
	b.picture(name + "-narrow")
	b.until(`document.documentElement.dataset.theme = "light"`)
	b.do(chromedp.EmulateViewport(1280, 1000))
	b.picture(name)
}

func TestOnlyAChoiceSavesAndItSaysWhatHolds(t *testing.T) {
	user := userWith(t, `{`+demoServer+`, "permissions": {"tools": {"demo__env": "deny", "define": "ask"}}}`)
	user.Run("permissions", "allow", "demo__env", "--local")
	b := openTab(t, user, "en")
	b.click("nav a", "Permissions")
	b.marked("demo__env", "deny")
	b.permissionPictures("permissions")

	before := fileHas(t, user, "aura.jsonc")
	for _, move := range [][3]string{{"demo__env", "deny", "allow"}, {"Mode", "safe", "auto"}} {
		b.do(chromedp.Focus(chromedp.CSS(radio(move[0], move[1]))))
		b.keys(kb.ArrowDown)
		b.until(fmt.Sprintf("document.activeElement.matches(%q)", radio(move[0], move[2])))
		b.marked(move[0], move[1])
	}

	// The tool asks only by the mode. Saves run in order, so after this one any that a move had begun is done.
	b.marked("demo__write", "ask")
	b.do(chromedp.Focus(chromedp.CSS(radio("demo__write", "ask"))))
	b.keys(" ")
	b.see(".toasts .good", "Saved ask demo__write to the project's file")
	b.click(`button[aria-label*="remove ask demo__write"]`, "Reset in project file")
	b.see(".toasts", "Removed demo__write from the project's file")
	if after := fileHas(t, user, "aura.jsonc"); after != before {
		t.Errorf("moving has saved something:\n%s", after)
	}
	b.click(radio("demo__write", "ask"), "")
	b.see(".rules tr", "ask demo__write")
	b.click(radio("Mode", "auto"), "")
	b.marked("Mode", "auto")
	b.marked("demo__write", "ask")

	b.click(radio("demo__define", "allow"), "")
	b.see(".toasts .warn", "But demo__define asks.\nask define (")
	b.marked("demo__define", "ask")
	b.click(".toasts button", "")

	b.see(".rule", "allow demo__env in your personal file, line")
	b.click(`button[aria-label*="remove deny demo__env"]`, "Reset in project file")
	b.see(".toasts", "Now demo__env is allowed")
	b.marked("demo__env", "allow")
	fileHas(t, user, "aura.local.jsonc", `"demo__env": "allow"`)
}

func TestPermissionsFollowTheFiles(t *testing.T) {
	user := userWith(t, `{`+demoServer+`, "permissions": {"rules": [{"tool": "demo__echo", "limit": "10/1m"}]}}`)
	b := openTab(t, user, "en")
	b.click("nav a", "Permissions")
	b.see(`[aria-label="Rate limits"]`, "limit demo__echo to 10/1m")
	b.see(".rules tr", "rate limit")

	user.Write("aura.jsonc", `{"mcp": {"demo": {"command": ["fixture"], "environmnt": {}}}}`)
	b.see(".notice", `did you mean "environment"?`)
	user.Write("aura.jsonc", `{"mcp": {"other": {"command": ["fixture", "-only", "echo"]}}}`)
	b.gone(".notice", "environmnt")
	b.see(".notice", "The tools of other may be missing here: the server is untrusted")
	b.click(".notice button", "Review")
	b.click("dialog footer button", "Trust")
	b.see(".rules tr", "other__echo")
	b.gone(".notice", "untrusted")
	b.forgiven = []string{"status of 422"} // a request may have met the file while it was broken
}

func TestWaitingCallsAreAnsweredOnceAndTruthfully(t *testing.T) {
	user := userWith(t, `{`+demoServer+`, "permissions": {"mode": "ask"}}`)
	b := openTab(t, user, "en")
	agent := rawclient.Serve(t, user, "2025-11-25", `{}`)
	send := func(tool, text string) string {
		return agent.Send("tools/call", rawclient.Params(tool, fmt.Sprintf(`{"text": %q}`, text)))
	}

	b.click("button", "Add server")
	b.fill("[name=name]", "typed")
	first := send("demo__echo", "first")
	b.see(".approval [role=timer]", "s left")
	b.permissionPictures("approval-over-dialog")
	b.click(".approval button", "Approve")
	b.see(".toasts", "Approved demo__echo once")
	if text := agent.Answer(first).Text(); text != "first" {
		t.Errorf("the agent got %q", text)
	}
	b.until(`document.querySelector("dialog[open] [name=name]").value === "typed"`)
	b.click("dialog footer button", "Cancel")

	second := send("demo__echo", "second")
	b.see(".approval", "second")
	third := send("demo__write", "third")
	b.see(".approval", "1 more call")
	b.doubleClick(`.approval button[aria-label^="Approve: demo__echo"]`, "Approve")
	agent.Answer(second)

	user.Run("permissions", "deny", "demo__write")
	b.click(".approval button", "Approve")
	b.see(".toasts .bad", "did not run: it is now refused by deny demo__write")
	b.expectError("approve")
	if answer := agent.Answer(third); !answer.Failed() {
		t.Errorf("the agent got %s", answer.Line)
	}
	b.click(".toasts button", "")

	b.click("nav a", "Permissions")
	user.Run("permissions", "unset", "demo__write")
	for _, tool := range []string{"demo__echo", "demo__env", "demo__write"} {
		id := send(tool, "always")
		b.click(fmt.Sprintf(`.approval button[aria-label^="Always this tool: %s"]`, tool), "")
		agent.Answer(id)
	}
	b.see(`[aria-label="Remembered approvals"]`, "demo__write")
	b.do(chromedp.EmulateViewport(1280, 1400))
	b.doubleClick(`button[aria-label^="Forget demo__echo"]`, "Forget")
	user.Run("permissions", "forget", "demo__env") // it fails if the double click has taken this one too
	b.gone(`[aria-label="Remembered approvals"]`, "demo__env")
	b.see(`[aria-label="Remembered approvals"]`, "demo__write")
}

func TestDeclinedCallsNameTheirProjectAndCanBeDismissed(t *testing.T) {
	user := userWith(t, `{`+demoServer+`, "permissions": {"mode": "ask"}}`)
	b := openTab(t, user, "en")
	b.click("nav a", "Permissions")
	agent := rawclient.Serve(t, user, "2025-11-25", `{"elicitation": {}}`)
	for _, tool := range []string{"demo__echo", "demo__env", "demo__write"} {
		id := agent.Send("tools/call", rawclient.Params(tool, `{"text": "hello"}`))
		agent.Reply(agent.Next("elicitation/create"), `{"action": "decline"}`)
		agent.Answer(id)
	}
	b.see(".declined", "demo__write")
	b.see(".declined", user.Project)
	b.permissionPictures("declined")

	b.doubleClick(`button[aria-label^="Approve: demo__echo"]`, "Approve")
	b.click(`button[aria-label^="Dismiss: demo__env"]`, "")
	b.gone(".declined", "demo__env")
	if text := agent.Call("demo__echo", `{"text": "hello"}`).Text(); text != "hello" {
		t.Errorf("the retry got %q", text)
	}

	agent.Close()
	user.Run("permissions", "deny", "demo__write")
	b.click(".declined button", "Always this tool")
	b.see(".toasts .bad", "demo__write is not approved: it is now refused by deny demo__write")
	b.expectError("approve")
}

func TestPermissionsShowWhatThePolicyFixes(t *testing.T) {
	harness.SkipIfShort(t, "a mount namespace")
	user := harness.NewUser(t)
	user.Write(user.Managed(), `{"mode": "safe", "permissions": {"rules": [
		{"tool": "demo__env", "action": "deny", "reason": "it shows secrets"},
		{"tool": "demo__write", "action": "ask"}]}}`)
	user.Write("aura.jsonc", `{`+demoServer+`}`)
	user.Run("trust", "--yes")
	b := openTab(t, user, "en")
	b.click("nav a", "Permissions")
	const fixed = `[aria-label="Fixed by the administrator"] tr`
	b.see(fixed, "loosest mode: safe")
	b.see(fixed, filepath.Base(harness.PolicyFile)+":3")
	b.permissionPictures("permissions-policy")

	for _, barred := range [][3]string{{"Mode", "auto", ":1"}, {"demo__env", "ask", ":2"}, {"demo__write", "allow", ":3"}} {
		b.do(chromedp.Focus(chromedp.CSS(radio(barred[0], barred[1]) + "[aria-disabled]")))
		b.keys(kb.Enter)
		b.see(".toasts", "Not available under the administrator's policy "+harness.PolicyFile+barred[2])
	}
	b.click(radio("demo__write", "deny"), "")
	b.marked("demo__write", "deny")
	b.see(radio("demo__write", "allow")+"[aria-disabled]", "")
	if text := fileHas(
		t,
		user,
		"aura.jsonc",
		`"deny"`,
	); strings.Count(text, "demo__") != 1 ||
		strings.Contains(text, "auto") {
		t.Errorf("a choice that is not available was saved:\n%s", text)
	}
}
