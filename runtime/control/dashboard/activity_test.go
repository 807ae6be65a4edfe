package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/runtime/gate/audit"
	"aura/runtime/secret"
	"aura/testdata/harness"
	"aura/testdata/rig"
)

// recorder returns a function that writes a call of the user's project straight into the audit.
func recorder(t *testing.T, user *harness.User) func(call audit.Call, failed bool) {
	t.Helper()
	log := audit.New(audit.Dir(rig.For(t, user).Dirs()), secret.NewMasker())
	t.Cleanup(func() { _ = log.Close() })
	return func(call audit.Call, failed bool) {
		call.Project = user.Project
		call.Server, _, _ = strings.Cut(call.Tool, "__")
		call.Client = "editor"
		begun, err := log.Begin(&call)
		if err == nil {
			err = log.End(begun, []byte(`{"content":[]}`), failed)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (b *tab) seeRows(count int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(".records tbody tr").length === %d`, count))
}

func TestActivityFindsAnyCall(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	user := userWith(t, `{"mcp": {"db": {"command": ["fixture"]}}, "permissions": {"tools": {"db__pid": "deny"}}}`)
	record := recorder(t, user)
	record(audit.Call{Tool: "db__rare", User: "ada", Arguments: []byte(`{"q":"caf\u00e9\nbar"}`)}, true)
	for i := range 20_000 {
		record(audit.Call{Tool: "db__query", Arguments: fmt.Appendf(nil, `{"n":"#%d."}`, i)}, false)
	}
	for _, refused := range []string{"db__pid", "db__write"} {
		rig.For(t, user).Fails("call", refused)
	}
	b := openTab(t, user, "en")
	b.click("nav a", "Activity")
	b.see(".figures div", "Calls20,003")
	b.picture("activity-many")

	// While the audit does not grow, it is not read again.
	asked := func(operation string) string {
		return fmt.Sprintf(`performance.getEntriesByName(location.origin + "/api/v1/%s").length`, operation)
	}
	b.seeRows(100)
	b.until(`(performance.clearResourceTimings(), true)`)
	b.until(asked("audit_end") + " > 1")
	b.until(asked("metrics") + " + " + asked("audit") + " === 0")

	// A figure leads to its calls, and the address keeps the filter.
	b.click(".figures a[data-key=Errors]", "1")
	b.see(".records tr", "db__rare")
	b.seeRows(1)
	b.do(chromedp.Reload())
	b.see(".records tr", "ada")
	b.until(`document.querySelector("[aria-label=Outcome]").value === "true"`)
	b.until(`(history.back(), true)`)
	b.seeRows(100)
	b.do(chromedp.Focus(chromedp.CSS("[aria-label=Decision]")))
	b.keys(kb.ArrowDown + kb.ArrowDown)
	b.see(".figures div", "Refused1")
	b.click(".figures a[data-key=Refused]", "1")
	b.until(`location.hash.includes("unapproved")`)
	b.seeRows(1)
	b.see(".records tr", "db__write")
	b.click("button", "Clear filters")

	// Pages stay where they are while calls arrive.
	b.see(".records tr:last-child", "#19902.")
	b.click(".pager button", "Older")
	b.see(".records tr:first-child", "#19901.")
	record(audit.Call{Tool: "db__late"}, false)
	b.keys(kb.Enter)
	b.see(".records tr:first-child", "#19801.")
	b.see(".pager", "page 3")
	b.seeRows(100)
	b.click(".pager button", "Newer")
	b.see(".records tr:first-child", "#19901.")
	b.click(".pager button", "Newest")
	b.see(".records tr:first-child", "db__late")

	b.fill("[aria-label='Search in arguments']", `CAFÉ\nbar`)
	b.seeRows(1)
	b.click(".records button", "db__rare")
	b.click("dialog a", "ada")
	b.until(`document.querySelector("[aria-label='Filter by user']").value === "ada"`)
	b.click("button", "Clear filters")
	b.seeRows(100)
	b.fill("[aria-label='Filter by user']", "ada")
	b.seeRows(1)
	b.click("button", "Clear filters")

	// Over all time the bars are milliseconds wide, so calls lie at both edges of each.
	b.click(".choice label", "All")
	b.until(`document.querySelectorAll(".bars a").length > 2`)
	b.do(chromedp.Focus(chromedp.CSS(".bars a:not([tabindex])")))
	b.keys(kb.Home + kb.ArrowRight)
	b.until(`(addEventListener("click", (event) => (window.counted = event.target.title.match(/: (\S+) call/)[1]),
		{capture: true, once: true}), true)`)
	b.keys(kb.Enter)
	b.until(`location.hash.includes("until=") && document.querySelector("[data-key=Calls]").textContent === counted`)
	b.until(`document.activeElement.ariaLabel === "Calls"`)
	b.picture("activity-bar")
}
