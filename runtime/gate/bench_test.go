package gate_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"aura/config/home"
	"aura/runtime/gate"
	"aura/runtime/project"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
	"aura/testdata/harness"
	"aura/testdata/workload"
)

// BenchmarkPass measures what the gate adds to a small call: the decision, the masking of 10 secrets and both audit
// records. No rule matches, so all are tried.
func BenchmarkPass(b *testing.B) {
	const arguments = `{"path":"src/app/main.go","query":"select name from users where id = 7","limit":20}`
	result := []byte(`{"content":[{"type":"text","text":"name: Ada"}]}`)
	for _, each := range []struct{ name, mode, rules string }{
		{"no rules", "auto", ""},
		{"100 rules, 10 for this tool", "auto", workload.HundredRules(10)},
		{"100 rules, all for this tool", "auto", workload.HundredRules(100)},
		{"100 rules and a limit", "auto", `{"tool":"db__*","limit":"1000000/1s"},` + workload.HundredRules(10)},
		{"100 rules and a remembered approval", "safe", workload.HundredRules(10)},
	} {
		b.Run(each.name, func(b *testing.B) {
			checkpoint, tool := benchCheckpoint(b, each.mode, each.rules)
			call := gate.Call{Tool: tool, Client: "bench", Arguments: []byte(arguments), Unattended: true}
			for b.Loop() {
				ticket, refusal := checkpoint.Pass(b.Context(), call)
				if refusal != nil {
					b.Fatal(refusal)
				}
				ticket.Finish(result, false)
			}
			if each.rules == "" {
				return
			}
			harness.Target(b, 15*time.Microsecond)
			call.Arguments = []byte(`{"path":"src/app/../../private0/key"}`)
			if _, refusal := checkpoint.Pass(b.Context(), call); refusal == nil {
				b.Fatal("the rules that were timed are not in force")
			}
		})
	}
}

// BenchmarkAuditFloor is the least that a call's two audit records could cost: two bare writes.
func BenchmarkAuditFloor(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "floor"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	line := bytes.Repeat([]byte("x"), 200)
	for b.Loop() {
		for range 2 {
			if _, err := file.Write(line); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// benchCheckpoint returns a checkpoint under a real project's plan, and its tool db__query.
// In safe mode, that tool has a remembered approval.
func benchCheckpoint(b *testing.B, mode, rules string) (*gate.Checkpoint, *gate.Tool) {
	const config = `{"mcp":{"db":{"command":["true"]}},"permissions":{"mode":%q,"rules":[%s]}}`
	u := harness.NewUser(b)
	u.Write("src/app/main.go", "package main\n")
	u.Write("aura.jsonc", fmt.Sprintf(config, mode, rules))
	u.Run("trust", "--yes")
	env := home.ParseEnv(u.Env)
	loaded, err := project.Load(b.Context(), project.Request{Dir: u.Project, Env: env})
	if err != nil {
		b.Fatal(err)
	}
	spec, err := launch.Expand(loaded.Plan.Server("db"), loaded.Plan, env, launch.Sources{Dirs: loaded.Dirs})
	if err != nil {
		b.Fatal(err)
	}
	for i := range 10 {
		spec.Secrets = append(spec.Secrets, secret.New(fmt.Sprintf("%d-correct-horse-battery", i)))
	}
	g := gate.New(gate.Options{Dirs: loaded.Dirs})
	b.Cleanup(func() { _ = g.Close() })
	checkpoint := g.Checkpoint(loaded.Plan, env)
	tool := checkpoint.Screen(spec, []gate.Offer{{Name: "query", Served: "db__query"}})[0]
	if mode == "safe" {
		if err := gate.OpenApprovals(loaded.Dirs).Remember(tool, false); err != nil {
			b.Fatal(err)
		}
	}
	return checkpoint, tool
}
