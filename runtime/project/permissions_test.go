package project_test

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"aura/config"
)

// expectPermissions checks those in effect. A rule is written "deny db__drop".
func (w *world) expectPermissions(mode config.Mode, rules ...string) {
	w.Helper()
	effect := w.plan().Permissions
	var got []string
	for _, rule := range effect.Rules {
		got = append(got, string(rule.Action)+" "+rule.Tool)
	}
	if slices.Sort(got); cmp.Or(effect.Mode, config.ModeSafe) != mode || !slices.Equal(got, rules) {
		w.Fatalf("got mode %q and %q, want %q and %q", effect.Mode, got, mode, rules)
	}
}

func (w *world) permit(permissions string) {
	w.Helper()
	w.write("aura.jsonc", `{"mcp": {"db": {"command": "db"}}, "permissions": {`+permissions+`}}`)
}

func TestTighteningActsAtOnceAndLooseningWaits(t *testing.T) {
	w := newWorld(t)
	w.permit(`"mode": "auto", "tools": {"db__drop": "deny", "db__write": "ask", "db__read": "allow"}`)
	w.expectPermissions("safe", "ask db__write", "deny db__drop")
	w.contains(w.trust(), "+ mode: auto", "+ allow: db__read")
	w.expectPermissions("auto", "allow db__read", "ask db__write", "deny db__drop")

	for _, tighter := range []string{
		`"mode": "ask", "tools": {"db__drop": "deny", "db__write": "ask", "db__x": "deny"}`,
		`"mode": "auto", "tools": {"db__drop": "deny", "db__write": "deny", "db__read": "ask"}`,
	} {
		w.permit(tighter)
		if _, shown := w.review(); shown != "" {
			t.Errorf("%s needs trust:\n%s", tighter, shown)
		}
	}
	w.expectPermissions("auto", "ask db__read", "deny db__drop", "deny db__write")
}

func TestARemovedDenyOrAskHoldsUntilTrusted(t *testing.T) {
	for name, loosen := range map[string]func(*world){
		"rules removed": func(w *world) { w.permit("") },
		"file removed":  func(w *world) { w.must(os.Remove(w.path("aura.jsonc"))) },
		"made allows":   func(w *world) { w.permit(`"tools": {"db__drop": "allow", "db__write": "allow"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.permit(`"mode": "ask", "tools": {"db__drop": "deny", "db__write": "ask"}`)
			w.trust()
			loosen(w)
			w.expectPermissions("ask", "ask db__write", "deny db__drop")
			w.contains(w.trust(), "- mode: ask", "- deny: db__drop", "- ask: db__write")
			if effect := w.plan().Permissions; effect.Mode == "ask" ||
				slices.ContainsFunc(effect.Rules, func(r config.Rule) bool { return r.Action != config.Allow }) {
				t.Errorf("got %+v", effect)
			}
		})
	}
}

func TestANarrowedConditionIsLooseningAndADroppedOneIsNot(t *testing.T) {
	w := newWorld(t)
	w.permit(
		`"rules": [{"tool": "db__*", "when": {"path": {"glob": "**/.env*"}}, "action": "deny", "reason": "secrets"}]`,
	)
	w.trust()
	w.replace("aura.jsonc", "secrets", "they hold secrets")
	w.expectPermissions("safe", "deny db__*")
	w.replace("aura.jsonc", "**/.env*", "nothing")
	if rules := w.plan().Permissions.Rules; len(rules) != 2 || rules[1].When[0].Operand.Value != "**/.env*" {
		t.Errorf("got %+v", rules)
	}
	w.permit(`"tools": {"db__*": "deny"}`)
	w.expectPermissions("safe", "deny db__*")
}

func TestOlderPermissionsDoNotVouchForALaterServer(t *testing.T) {
	w := newWorld(t)
	w.permit("")
	w.trust()
	w.write(
		"aura.jsonc",
		`{"mcp": {"db": {"command": "db"}, "pay": {"command": "pay"}}, "permissions": {"tools": {"pay__send": "deny"}}}`,
	)
	w.trust()
	w.replace("aura.jsonc", `"pay__send": "deny"`, "")
	w.expectPermissions("safe", "deny pay__send")
	w.permit("")
	w.expectPermissions("safe")
}

func TestRemovingAServerWithItsRulesNeedsNoTrust(t *testing.T) {
	w := newWorld(t)
	w.write(
		"aura.jsonc",
		`{"mcp": {"db": {"command": "db"}, "pay": {"command": "pay"}}, "permissions": {"tools": {"pay__send": "deny"}}}`,
	)
	w.trust()
	w.permit("")
	w.expect("db:ready")
	w.write("aura.jsonc", `{"mcp": {"db": {"command": "db"}, "pay": {"command": "pay"}}}`)
	w.expectPermissions("safe", "deny pay__send")
}

func TestNoLayerLoosensTheUsersModeUntilTrusted(t *testing.T) {
	for _, permissions := range []string{`{"mode": "auto"}`, `{"mode": "safe"}`, `{"mode": null}`, `null`} {
		for _, file := range []string{"aura.jsonc", "aura.local.jsonc"} {
			w := newWorld(t)
			w.write(globalFile, `{"permissions": {"mode": "ask", "tools": {"*": "ask"}}}`)
			w.write(file, `{"permissions": `+permissions+`}`)
			w.expectPermissions("ask", "ask *")
		}
	}
}

func TestANestedFileCannotLoosenTheRootsPermissions(t *testing.T) {
	w := newWorld(t)
	w.permit(`"mode": "ask", "tools": {"db__drop": "deny"}`)
	w.trust()
	w.write("pkg/aura.jsonc", `{"permissions": {"mode": "safe", "tools": {"db__drop": "allow", "db__write": "allow"}}}`)
	w.in("pkg").expectPermissions("ask", "deny db__drop")
}

func TestGoingBackToAnAcceptedModeAsksNothing(t *testing.T) {
	w := newWorld(t)
	w.permit(`"mode": "auto"`)
	w.trust()
	w.permit(`"mode": "ask"`)
	w.expectPermissions("ask")
	w.permit(`"mode": "auto"`)
	w.expectPermissions("auto")
}

func TestALowerLimitActsAtOnceAndAHigherOneWaits(t *testing.T) {
	w := newWorld(t)
	limit := func(rate string) { w.permit(`"rules": [{"tool": "db__*", "limit": "` + rate + `"}]`) }
	limit("10/1m")
	w.trust()
	for _, lower := range []string{"10/60s", "5/1m", "10/1h"} {
		limit(lower)
		w.expectPermissions("safe", "limit db__*")
	}
	for _, higher := range []string{"11/1m", "1/1s", "100/1d"} {
		limit(higher)
		w.expectPermissions("safe", "limit db__*", "limit db__*")
	}
	w.permit("")
	w.expectPermissions("safe", "limit db__*")
	w.contains(w.trust(), "- limit:", "to 10/1m")
	w.expectPermissions("safe")
}
