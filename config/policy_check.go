package config

import (
	"slices"
	"strings"

	"aura/config/diag"
	"aura/config/jsonc"
	"aura/schemas"
)

var policySchema = jsonc.NewSchema(schemas.Policy(), nil)

// sharedWithPolicy are the members of a policy that are written as in any other layer, and are checked as there.
func sharedWithPolicy() []string { return []string{"permissions", "minimumAge", "telemetry"} }

// checkPolicy finds the faults of an administrator's layer.
func (l *Layer) checkPolicy() {
	// A file with no value is parsed as an object. It may be what a failed copy has left.
	quote := l.root.Position().Quote
	if l.root.Is(jsonc.Object) && !strings.HasPrefix(quote.Text[quote.From:], "{") {
		l.report(diag.Errorf(diag.Start(l.Path), "empty-policy", "the policy is empty"), "write {}, or remove the file")
		return
	}
	l.faults = append(l.faults, policySchema.Check(l.root)...)
	if !l.root.Is(jsonc.Object) {
		return
	}
	shared := Layer{Path: l.Path, Dir: l.Dir, Scope: l.Scope, root: l.root.Emptied()}
	for _, member := range l.root.Members() {
		if slices.Contains(sharedWithPolicy(), member.Name()) {
			shared.root.Put(member)
		}
	}
	shared.check()
	l.faults = append(l.faults, shared.faults...)

	l.checkGlobs(l.root.Get("sources").Items()...)
	l.checkGlobs(l.root.Get("registries").Items()...)
	l.checkGlobs(l.root.Get("variables").Items()...)
	l.checkHosts(l.root.Get("network").Items())
	l.checkOnlyTightens(l.root.Get("permissions"))
	l.root.Get("sources").Walk(l.checkFixed)
	l.root.Get("network").Walk(l.checkFixed)
	for _, rule := range l.root.Get("permissions", "rules").Items() {
		for _, tests := range rule.Get("when").Members() {
			l.checkFixed(tests.Get("glob"))
			l.checkFixed(tests.Get("outside"))
		}
	}
}

func (l *Layer) checkOnlyTightens(permissions *jsonc.Node) {
	if mode := permissions.Get("mode"); mode != nil {
		d := diag.Errorf(mode.KeyPosition(), "unknown-field", `a policy has no "mode" under "permissions"`)
		l.report(d, `move it to the top of the file`)
	}
	actions := slices.Clone(permissions.Get("tools").Members())
	for _, rule := range permissions.Get("rules").Items() {
		actions = append(actions, rule.Get("action"))
	}
	for _, action := range actions {
		if Action(action.Str()) == Allow {
			d := diag.Errorf(action.Position(), "invalid-value", "a policy can only tighten, and so allows nothing")
			l.report(d, `use "ask" or "deny", or remove the rule`)
		}
	}
}

// checkFixed refuses a placeholder whose value is the user's to choose. A rule may name their project and home.
func (l *Layer) checkFixed(value *jsonc.Node) {
	if !value.Is(jsonc.String) {
		return
	}
	for _, placeholder := range l.text(value.Text).Placeholders() {
		name := placeholder.String()
		isFolder := name == "{project}" || name == "{home}"
		if !isFolder || !l.hasRuleAt(value.Position()) {
			d := diag.Errorf(value.Position(), "invalid-value", "a policy cannot use %s here, which a user sets", name)
			l.report(d, "write the value out")
		}
	}
}
