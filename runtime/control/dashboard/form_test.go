package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
)

// oddSchema has the forms in which pydantic and zod write their types, and references that lead nowhere or in a circle.
const oddSchema = `{"type": "object", "$ref": "#/$defs/Input",
	"definitions": {"a/b": {"type": "string", "enum": ["small", "large"]}},
	"$defs": {
		"Colour": {"enum": ["red", "green"], "type": "string", "description": "A colour."},
		"Loop": {"anyOf": [{"$ref": "#/$defs/Loop"}, {"$ref": "#"}]},
		"Input": {"required": ["kind"], "properties": {
			"note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null},
			"title": {"type": ["string", "null"]},
			"colour": {"anyOf": [{"$ref": "#/$defs/Colour"}, {"type": "null"}]},
			"size": {"allOf": [{"$ref": "#/definitions/a~1b"}]},
			"speed": {"oneOf": [{"const": "slow"}, {"const": 2}]},
			"kind": {"const": "order"},
			"flag": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
			"id": {"type": "integer"},
			"either": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
			"loop": {"$ref": "#/$defs/Loop"},
			"lost": {"$ref": "#/$defs/%"}}}}}`

// controlOf is the JavaScript for the control of one argument.
func controlOf(name string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(".try .field")]
		.find((field) => field.firstChild.firstChild.data === %q).children[1]`, name)
}

// enter replaces the text of the control that some JavaScript gives, or picks the option that starts with it.
func (b *tab) enter(control, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`((found) => (found.focus(), found.select?.(), true))(%s)`, control))
	b.keys(text)
}

func TestTheToolFormFollowsItsSchemaAndLosesNothing(t *testing.T) {
	harness.SkipIfShort(t, "a browser")
	user := harness.NewUser(t)
	user.Write("tools.jsonl", `{"name":"order","inputSchema":`+strings.Join(strings.Fields(oddSchema), " ")+"}\n")
	user.Write(
		"aura.jsonc",
		`{"mcp": {"shop": {"command": ["fixture", "-only", "echo", "-catalogue", "tools.jsonl"]}}}`,
	)
	user.Run("trust", "--yes")
	b := openTab(t, user, "en")
	b.click(".tool summary", "order")
	for name, want := range map[string]string{
		"colour": ",red,green,null", "size": ",small,large", "speed": ",slow,2", "flag": ",true,false,null",
	} {
		b.until(fmt.Sprintf(`[...%s.options].map((option) => option.text).join() === %q`, controlOf(name), want))
	}
	b.see(".try .field", "A colour.")
	for _, typed := range [][2]string{
		{"note", "plain text"}, {"title", "12"}, {"colour", "g"}, {"speed", "2"},
		{"id", "9007199254740993"}, {"either", "7"}, {"loop", "words"},
	} {
		b.enter(controlOf(typed[0]), typed[1])
	}
	b.picture("form")
	const raw = `document.querySelector("[aria-label='Arguments as JSON']")`
	seeJSON := func(want string) {
		t.Helper()
		b.click(".try .choice label", "JSON")
		b.until(fmt.Sprintf(`%s.value.replace(/\n */g, "").replaceAll('": ', '":') === %q`, raw, want))
	}
	seeJSON(`{"note":"plain text","title":"12","colour":"green","speed":2,"kind":"order",` +
		`"id":9007199254740993,"either":7,"loop":"words"}`)

	// Text that cannot be read keeps its view open.
	for text, why := range map[string]string{`{"note":`: "not valid JSON", `[1]`: "must be a JSON object"} {
		b.enter(raw, text)
		b.click(".try .choice label", "Form")
		b.see(".try [role=alert]", why)
		b.until(fmt.Sprintf(`%s.checkVisibility() && %[1]s.value === %q`, raw, text))
		b.until(`document.querySelector(".try [value=json]").checked`)
	}

	// Whatever the form has no field or no option for comes back as it was.
	const given = `{"extra":{"n":-9007199254740993},"__proto__":1,"note":null,"title":"","colour":"blue",` +
		`"either":"7","size":"large","kind":"order","id":"x"`
	b.enter(raw, given+"}")
	b.click(".try .choice label", "Form")
	b.see(".try .others", "extra, __proto__")
	b.until(controlOf("size") + `.selectedOptions[0].text === "large"`)
	b.enter(controlOf("lost"), "[1]")
	seeJSON(given + `,"lost":[1]}`)
	b.click(".try .choice label", "Form")
	b.enter(controlOf("id"), "1x")
	b.click(".try .choice label", "JSON")
	b.see(".try [role=alert]", "id is not valid JSON")
	b.enter(controlOf("id"), "18446744073709551615")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see(".result h3", "Structured content")
	b.see(".result h3 + pre", `"id": 18446744073709551615`)
	b.see(".result h3 + pre", `"n": -9007199254740993`)
}
