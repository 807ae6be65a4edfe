package project_test

import (
	"fmt"
	"strings"
	"testing"

	"aura/runtime/project"
)

func withRole(role, ops string) string {
	return `{"mcp": {"db": {"command": ["db"]}, "web": {"command": ["web"]}},
		"toolsets": {"ops": ` + ops + `}, "roles": {"oncall": ` + role + `}}`
}

// oncall describes that role as it is in effect.
func (w *world) oncall() string {
	w.Helper()
	p, err := project.Load(w.Context(), w.Request)
	w.must(err)
	w.must(p.Err())
	role, exists := p.Plan.Roles["oncall"]
	if !exists {
		return "none"
	}
	text := fmt.Sprint(role.Groups, role.Can)
	for _, name := range role.Toolsets {
		text += fmt.Sprint(" ", name, p.Plan.Toolsets[name])
	}
	if strings.Contains(strings.Join(p.Plan.Notices, ""), `role "oncall"`) {
		text += " waits"
	}
	return text
}

func (w *world) trustAll() {
	w.Helper()
	review, err := project.NewReview(w.Context(), w.Request)
	w.must(err)
	w.must(review.Accept(false))
}

func TestARoleNarrowsAtOnceAndWidensWithTrust(t *testing.T) {
	const role, ops = `{"groups": ["a", "b"], "toolsets": ["ops"]}`, `["db", "web__get"]`
	const accepted = "[a b] [call read] ops[db web__get] waits"
	w := newWorld(t)
	w.write("aura.jsonc", withRole(role, ops))
	if got := w.oncall(); got != "none" {
		t.Fatalf("before any trust the role is %s", got)
	}
	w.trustAll()
	for _, c := range []struct{ role, ops, want string }{
		{role, ops, "[a b] [read call] ops[db web__get]"},
		{role, `["db__read"]`, "[a b] [read call] ops[db__read]"},
		{`{"groups": ["a"], "can": ["read"], "toolsets": ["db"]}`, ops, "[a] [read] db[]"},
		{`{"groups": ["a"], "toolsets": []}`, ops, "none"},
		{role, `["db", "web"]`, accepted},
		{role, `["*"]`, accepted},
		{`{"groups": ["a", "b"]}`, ops, accepted},
		{`{"groups": ["a", "b"], "toolsets": ["ops", "web"]}`, ops, accepted},
		{`{"groups": ["a", "b"], "can": ["read", "call", "operate"], "toolsets": ["ops"]}`, ops, accepted},
		{`{"groups": ["a", "c"], "toolsets": ["ops"]}`, `["web"]`, "[a] [call read] ops[web__get] waits"},
		{`{"groups": ["a"], "toolsets": ["web"]}`, ops, "none"},
	} {
		w.write("aura.jsonc", withRole(c.role, c.ops))
		if got := w.oncall(); got != c.want {
			t.Errorf("%s with ops %s is %s; want %s", c.role, c.ops, got, c.want)
		}
	}

	w.write("aura.jsonc", withRole(`{"groups": ["a"], "toolsets": ["ops"]}`, ops))
	w.trustAll()
	w.write("aura.jsonc", withRole(role, ops))
	if got := w.oncall(); got != "[a] [call read] ops[db web__get] waits" {
		t.Errorf("going back to an older, wider role gives %s", got)
	}
}

func TestAProjectWidensAGlobalRoleOnlyWithTrust(t *testing.T) {
	w := newWorld(t)
	w.write(globalFile, `{"roles": {"oncall": {"groups": ["a"], "can": ["read"], "toolsets": ["db"]}}}`)
	for _, c := range []struct{ sections, want string }{
		{`"roles": {}`, "[a] [read] db[]"},
		{`"roles": {"oncall": null}`, "none"},
		{`"roles": {"oncall": {"can": ["read", "call"], "toolsets": null}}`, "[a] [read] db[] waits"},
		{`"toolsets": {"db": ["*"]}`, "[a] [read] db[db] waits"},
	} {
		w.write("aura.jsonc", `{"mcp": {"db": {"command": ["db"]}}, `+c.sections+`}`)
		if got := w.oncall(); got != c.want {
			t.Errorf("with %s the role is %s; want %s", c.sections, got, c.want)
		}
	}
}
