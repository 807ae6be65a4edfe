package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/runtime/gate/audit"
	"aura/testdata/harness"
)

// misfits is JavaScript that lists what does not fit the window, or cannot be read in it.
const misfits = `(() => {
	const found = [];
	const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
	const report = (what, e) => found.push(what + ": " + e.localName + "." + e.className + " " + e.textContent.slice(0, 50));
	const width = document.documentElement.clientWidth;
	for (const e of shown("html, dialog, dialog .body, nav, .tray, .toasts, .panel")) {
		if (e.scrollWidth > e.clientWidth + 1) report("scrolls sideways", e);
	}
	for (const e of shown("button, select, input, textarea, dialog, .notice, .panel")) {
		const box = e.getBoundingClientRect();
		if (box.left < 0 || box.right > width + 1) report("leaves the window", e);
	}
	const parts = shown(".sidebar > :not(nav), .sidebar nav a");
	for (const [at, e] of parts.entries()) {
		const a = e.getBoundingClientRect();
		const meets = (b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
		const overlaps = parts.slice(at + 1).some((other) => meets(other.getBoundingClientRect()));
		if (overlaps || e.scrollWidth > e.clientWidth + 1) report("overlaps", e);
	}
	const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	while (texts.nextNode()) {
		let e = texts.currentNode.parentElement;
		if (texts.currentNode.length < 30 || !e.checkVisibility() || e.closest(".unseen, option")) continue;
		while (getComputedStyle(e).display === "inline") e = e.parentElement;
		if (e.clientWidth < 120) report("has no room", e);
	}
	for (const e of shown(".tool summary code, td:first-child, .server h2, .approval h2, dialog h2")) {
		if (e.scrollWidth > e.clientWidth + 1) report("is a name that is cut", e);
	}
	for (const e of shown("dialog footer > button + button")) {
		if (e.offsetTop !== e.previousElementSibling.offsetTop) report("is not beside Cancel", e);
	}
	return found;
})()`

// fits checks the page as it stands, at the widths of phones from large to small.
func (b *tab) fits(name string) {
	b.t.Helper()
	b.until(`!document.getAnimations().some((a) => a.animationName === "arrive")`)
	for _, width := range []int64{430, 375, 360} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.until(fmt.Sprintf("innerWidth === %d", width))
		found, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](misfits))
		if err != nil || len(found) > 0 {
			b.t.Errorf("%s at %d px: %v\n%s", name, width, err, strings.Join(found, "\n"))
		}
	}
	b.picture("narrow-" + name)
}

// everyLook checks that the page fits a phone, and takes a picture narrow and wide, in the dark and in the light.
func (b *tab) everyLook(name string) {
	b.t.Helper()
	b.fits(name)
	for _, width := range []int64{375, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		for _, theme := range []string{"dark", "light"} {
			b.until(fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
			b.picture(fmt.Sprintf("%s-%d-%s", name, width, theme))
		}
	}
}

// dialogFits checks the dialog that is opening, and closes it.
func (b *tab) dialogFits(name, text string) {
	b.t.Helper()
	b.see("dialog", text)
	b.fits(name)
	b.keys(kb.Escape)
	b.gone("dialog", text)
}

func TestEveryViewFitsAPhone(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	const (
		server = "warehouse"
		tool   = "listEveryOpenInvoiceOfOneBuyerByTheMonth"
		served = server + "__" + tool
		config = `{
			"marketplaces": {"the-platform-teams-marketplace": "./marketplace.json"},
			"mcp": {
				"` + server + `": {"command": ["fixture", "-only", "echo", "-extra", "` + tool + `", "-banner", %q]},
				"a-server-that-exits-at-its-start": {"command": ["fixture", "-fail", %[1]q]}},
			"permissions": {"tools": {"` + server + `__echo": "deny"}}}`
		entry = `{"plugins": [{"id": "mcp.an-entry-with-a-very-long-name", "type": "mcp", "name": %q, "summary": %[1]q,
			"install": {"transport": "stdio", "command": "fixture"}, "versions": [{"version": "1.0.0"}]}]}`
	)
	long := strings.Repeat("Unbroken", 9)
	user := harness.NewUser(t)
	user.Write("marketplace.json", fmt.Sprintf(entry, long))
	user.Write("aura.jsonc", fmt.Sprintf(config, long))
	user.Write("aura.local.jsonc", `{"mcp": {"`+server+`": {"enabled": true}}}`)
	user.Run("trust", "--yes")
	recorder(
		t,
		user,
	)(
		audit.Call{Tool: served, User: long + "@example.com", Arguments: []byte(`{"q":"` + long + `"}`)},
		true,
	)
	b := openTab(t, user, "en")
	b.forgiven = []string{"Failed to load resource"} // one server is meant to fail
	b.do(chromedp.EmulateViewport(360, 800))

	b.click(".server-list a", "a-server-that-exits")
	b.see(".server .notice", long)
	b.fits("failed")
	b.click(".server-list a", server)
	b.click(".tool summary", tool)
	b.click(".try button", "Run")
	b.see(".result h3", "Structured content")
	b.fits("tools")
	const tabs = `[...document.querySelectorAll("[aria-label=View] label")].map((label) => label.textContent)`
	views, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](tabs))
	if err != nil || len(views) < 3 {
		t.Fatalf("the server's tabs are %v: %v", views, err)
	}
	for _, view := range views[1:] {
		b.click("[aria-label=View] label", view)
		b.until(`document.querySelector(".server > :last-child").textContent`)
		b.fits(view)
	}
	b.click("[aria-label=View] label", "Definition")
	b.click(".definition button", "Edit")
	b.dialogFits("edit", "Edit "+server)
	b.click(".server button", "Disable")
	b.dialogFits("overridden", "is still on")
	user.Write("aura.jsonc", fmt.Sprintf(config, long))
	b.click(".server button", "Remove")
	b.dialogFits("remove", server)
	b.click("button", "Add server")
	b.click("dialog button", "Add variable")
	b.dialogFits("add", "Add a server")

	b.click("nav a", "Marketplace")
	b.see(".entry", "")
	b.fits("marketplace")
	b.fill("main [type=search]", "Unbroken")
	b.click(".entry .link", long)
	b.see("dialog", "Risk")
	b.fits("entry")
	b.click("dialog footer button", "Review install")
	b.dialogFits("install", "Install an-entry")

	b.click("nav a", "Permissions")
	callAsAgent(t, user, b, `{"tool": "`+served+`", "arguments": {"q": "`+long+`"}}`)
	b.see(".approval", long)
	b.see(".rules tr", served)
	b.fits("approval")
	b.click(".approval button", "Always")
	b.see("main button", "Forget")
	b.fits("permissions")

	b.click("nav a", "Activity")
	b.see(".records tr", long)
	b.click(".bars a", "")
	b.see(".range", "From")
	b.fits("activity")
	b.click(".choice label", "Hour")
	b.click(".records tr:last-child button", served)
	b.dialogFits("record", long)

	b.click("nav a", "Servers")
	user.Write("aura.jsonc", fmt.Sprintf(config, long+"Pulled"))
	b.see(".server-list", "untrusted")
	b.fits("untrusted")
	b.click(".notice button", "Review")
	b.dialogFits("trust", long+"Pulled")
	user.Write("aura.jsonc", `{"mcp": {}, "`+long+`": 1}`)
	b.see(".notice", "unknown field")
	b.fits("fault")

	// The check is not blind: without the rules for narrow windows, it finds faults.
	b.until(`(document.querySelector("[href$='narrow.css']").disabled = true) && ` + misfits + `.length > 0`)
}
