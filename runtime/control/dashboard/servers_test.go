package dashboard_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
)

// A serversPage is the Servers page of one user. Each of its cases works on servers of its own.
type serversPage struct {
	*tab

	user *harness.User
}

func openServers(t *testing.T, user *harness.User) serversPage {
	t.Helper()
	b := openTab(t, user, "en")
	b.forgiven = []string{"status of 4", "status of 500"} // the cases are about what goes wrong
	return serversPage{b, user}
}

func (p serversPage) open(name string) {
	p.t.Helper()
	p.click(".server-list a", name)
	p.see(".server h2", name)
}

func (p serversPage) saveTo(layer string) {
	p.t.Helper()
	p.do(chromedp.Focus(chromedp.CSS("main .layer select")))
	p.keys(kb.Home + strings.Repeat(kb.ArrowDown, map[string]int{"personal": 1, "global": 2}[layer]))
}

// retype replaces what a box holds.
func (p serversPage) retype(selector, text string) {
	p.t.Helper()
	p.click(selector, "")
	p.until(`(document.activeElement.select(), true)`)
	p.keys(text)
}

// told waits for a message that stays, and closes it.
func (p serversPage) told(tone, text string) {
	p.t.Helper()
	p.see(".toasts ."+tone, text)
	p.click(".toasts button", "")
}

func TestServerActionsSayWhatCameOfThem(t *testing.T) {
	user := userWith(t, `{"mcp": {
		"flaky": {"command": ["sh", "flaky.sh"]},
		"off": {"command": ["fixture", "-fail", "no licence"]},
		"mine": {"command": ["fixture"]}}}`)
	user.Write("flaky.sh", "exec fixture -fail 'no database'")
	user.Write("aura.local.jsonc", `{"mcp": {"mine": {"enabled": true}}}`)
	user.Write(filepath.Join(user.Aura, "aura.jsonc"), `{"mcp": {"everywhere": {"command": ["fixture"]}}}`)
	user.Run("trust", "--yes")
	user.Run("mcp", "disable", "off")
	p := openServers(t, user)

	p.restartFailsAndThenStartsOne()
	p.addAndEnableTryTheServer()
	p.anOverriddenSwitchIsOfferedAgain()
	p.removeNamesItsFile()

	p.open("flaky")
	p.see(".server-list", "running")
	p.forgiven = append(p.forgiven, "net::ERR_")
	user.Run("down", "--all")
	p.see(".server header .badge", "unknown")
	p.gone(".server-list", "running")
	p.see(".notice", "aura does not answer")
	p.everyLook("servers-down")
}

func (p serversPage) restartFailsAndThenStartsOne() {
	p.open("flaky")
	p.see(".server header .badge", "failed")
	p.click("button", "Restart")
	p.see(".toasts .bad", "flaky did not start")
	p.everyLook("servers-failed")
	p.told("bad", "no database")

	// It is slow to start, so that the Tools tab asks for its tools meanwhile.
	p.user.Write("flaky.sh", "exec fixture -delay 500ms")
	p.click("button", "Restart")
	p.see(".toasts .good", "Restarted flaky")
	p.see(".tool", "echo")
	p.until(`/pid \d+$/.test(document.querySelector(".server header p").textContent)`)
}

func (p serversPage) addAndEnableTryTheServer() {
	p.open("off")
	p.click("button", "Enable")
	p.told("bad", "no licence")

	store := p.user.Command("secret", "set", "off-2-api-token")
	store.Stdin = strings.NewReader("stored-4f9a8b7c6d5e")
	if out, err := store.CombinedOutput(); err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	p.click("button", "Add server")
	p.fill("[name=name]", "off")
	p.fill("[name=command]", "fixture -fail unwell")
	p.click("dialog button", "Add variable")
	p.keys("API_TOKEN" + kb.Tab + "typed-4f9a8b7c6d5e" + kb.Enter)
	p.see("dialog [role=alert]", "This one can be off-2")
	p.click("dialog footer button", "Add")
	p.see(".toasts .bad", "but it does not run")
	p.told("bad", "unwell")
	fileHas(p.t, p.user, "aura.jsonc", "{secret:off-2-api-token-2}")

	p.click("button", "Add server")
	p.fill("[name=name]", "keyed")
	p.fill("[name=command]", "fixture -name {secret:key}"+kb.Enter)
	p.see("dialog h2", "Set key")
	p.keys("a-value" + kb.Enter)
	p.see(".toasts", "Stored key")
	p.see(".tool", "echo")
}

func (p serversPage) anOverriddenSwitchIsOfferedAgain() {
	p.open("mine")
	p.click("button", "Disable")
	p.see("dialog h2", "mine is still on")
	p.see("dialog", "your personal file")
	p.everyLook("servers-overridden")
	p.click("dialog footer button", "Disable it there")
	p.see(".toasts .good", "Disabled mine in your personal file")

	p.click(".server header button", "Enable")
	p.see(".toasts .good", "Enabled mine in the project's file")

	p.user.Run("mcp", "disable", "mine", "--local")
	p.click(".server header button", "Enable")
	p.see("dialog h2", "mine is still off")
	p.keys(kb.Escape)

	p.open("flaky")
	p.saveTo("global")
	p.click("button", "Disable")
	p.see("dialog", "Nothing was saved: it is defined in the project's file")
	p.keys(kb.Escape)
}

func (p serversPage) removeNamesItsFile() {
	p.open("everywhere")
	p.saveTo("project")
	p.click("button", "Remove")
	p.see("dialog", "your global file")
	p.click("dialog footer button", "Remove")
	p.see(".toasts", "Removed everywhere from your global file")
	p.gone(".server-list", "everywhere")

	p.open("keyed")
	p.saveTo("personal")
	p.click("button", "Remove")
	p.see("dialog", "the project's file")
	p.click("dialog footer button", "Remove")
	p.gone(".server-list", "keyed")
}

const editable = `{
  "marketplaces": {"team": "./marketplace.json"},
  "mcp": {
    "demo": {
      "command": [
        "fixture", // the program
        "-name", "first name", // as it greets
      ],
      "env": {
        "PORT": 5432, // a number
        "API_TOKEN": "literal-4f9a8b7c6d5e",
      },
    },
  },
}
`

func TestDefinitionsAreEditedAndFollowTheFiles(t *testing.T) {
	user := harness.NewUser(t)
	user.Write("marketplace.json", `{"plugins": [{"id": "mcp.shop", "type": "mcp", "name": "Shop", "summary": "A shop.",
		"install": {"transport": "stdio", "command": "fixture", "env": {"PIN": "[PIN]"}},
		"auth": {"fields": [{"name": "PIN", "secret": true}]},
		"versions": [{"version": "1.0.0"}, {"version": "2.0.0", "install": {"args": ["-name", "newer"]}}]}]}`)
	user.Write("aura.jsonc", editable)
	user.Write("aura.local.jsonc", `{"mcp": {"demo": {"env": {"MINE": "private"}}}}`)
	user.Run("trust", "--yes")
	p := openServers(t, user)
	p.click(".choice label", "Definition")
	p.see(".definition", "Adjusted in your personal file")
	p.see(".faults", "type a new value")
	p.everyLook("servers-definition")

	user.Write("aura.jsonc", "{ broken")
	user.Write("aura.local.jsonc", "{ broken")
	p.see(".definition [role=alert]", "")
	user.Write("aura.jsonc", editable)
	user.Write("aura.local.jsonc", `{"mcp": {"demo": {"env": {"MINE": "private"}}}}`)
	p.see(".definition", "first name")

	p.anEditKeepsAllElse()
	p.anEditYieldsToTheFile()
	p.aReviewFollowsTheFile()
	p.inputsAndVersionAreEdited()
}

func (p serversPage) anEditKeepsAllElse() {
	p.click(".definition button", "Edit")
	p.retype("[name=command]", "fixture -name 'second name'")
	p.everyLook("servers-editor")
	p.click("dialog footer button", "Save")
	p.see(".toasts .good", "Saved demo in the project's file")
	want := strings.Replace(editable, "first name", "second name", 1)
	if text := fileHas(p.t, p.user, "aura.jsonc"); text != want {
		p.t.Errorf("more than the name has changed:\n%s", text)
	}
}

func (p serversPage) anEditYieldsToTheFile() {
	p.see(".definition", "second name")
	p.click(".definition button", "Edit")
	p.retype(`[aria-label="Value of API_TOKEN"]`, "typed-9f8e7d6c5b4a")
	p.user.Write("aura.jsonc", strings.Replace(editable, "5432", "6543", 1))
	p.user.Run("trust", "--yes")
	p.click("dialog footer button", "Save")
	p.see("dialog [role=alert]", "Nothing was saved")
	fileHas(p.t, p.user, "aura.jsonc", "6543", "literal-4f9a8b7c6d5e")

	p.retype(`[aria-label="Value of API_TOKEN"]`, "typed-9f8e7d6c5b4a"+kb.Enter)
	p.see(".toasts", "Moved to the secret store")
	fileHas(p.t, p.user, "aura.jsonc", `"PORT": 6543, // a number`, `"API_TOKEN": "{secret:demo-api-token}"`)
}

func (p serversPage) aReviewFollowsTheFile() {
	p.user.Write("aura.jsonc", strings.Replace(editable, "first name", "pulled", 1))
	p.click(".notice button", "Review")
	p.see("dialog .diff .good", "pulled")
	p.user.Write("aura.jsonc", strings.Replace(editable, "first name", "swapped", 1))
	p.see("dialog .diff .good", "swapped")
	p.see("dialog section p", "aura.jsonc")
	p.everyLook("servers-review")
	p.click("dialog footer button", "Trust")
	p.until(`document.activeElement.type === "checkbox"`)
	p.see(".server-list", "untrusted")
	p.keys(" ")
	p.click("dialog footer button", "Trust")
	p.gone(".server-list", "untrusted")
}

func (p serversPage) inputsAndVersionAreEdited() {
	p.user.Run("mcp", "install", "team/shop@1.0.0", "--input", "PIN={env:HOME}", "--yes")
	p.open("shop")
	p.click(".choice label", "Definition")
	p.click(".definition button", "Edit")
	p.retype("[name=input-PIN]", "1234")
	p.everyLook("servers-inputs")
	p.keys(kb.Enter)
	p.see(".toasts .good", "Saved shop")
	fileHas(p.t, p.user, "aura.jsonc", `"PIN": "{secret:shop-pin}"`)

	p.see(".definition", "shop-pin")
	p.click(".definition button", "Edit")
	p.retype("[name=version]", "2.0.0"+kb.Enter)
	p.told("warn", "until you have reviewed")
	p.click(".notice button", "Review")
	p.see("dialog .diff .good", "newer")
	p.click("dialog footer button", "Trust")
	p.see(".server-list", "v2.0.0")
	fileHas(p.t, p.user, "aura.lock", "2.0.0")
}
