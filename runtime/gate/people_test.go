package gate_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"aura/config"
	"aura/config/fsys/atomicfile"
	"aura/runtime/caller"
	"aura/runtime/gate"
)

func limit(tool string, calls int, period time.Duration) config.Rule {
	return config.Rule{Tool: tool, Action: config.Limit, Rate: config.Rate{Calls: calls, Period: period}}
}

// callAs makes a call under a checkpoint of its own, as after a reload. Only the client can be asked.
func (d *desk) callAs(who caller.Caller, tool string, elicit gate.Elicit) <-chan string {
	checkpoint, tools := d.screen()
	outcome := make(chan string, 1)
	call := gate.Call{Tool: tools[tool], Elicit: elicit, Unattended: true}
	ticket, refusal := checkpoint.As(who).Pass(d.t.Context(), call)
	if refusal != nil {
		outcome <- refusal.Message
		return outcome
	}
	ticket.Finish([]byte(`{}`), false)
	outcome <- "ran"
	return outcome
}

func TestEveryLimitHoldsAndRefusalsUseNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, limit("db__*", 2, time.Minute), limit("db__*", 3, time.Hour), limit("db__*", 3, time.Hour))
		ann, bob := caller.Caller{Key: "ann"}, caller.Caller{Key: "bob"}
		d.expect(d.callAs(ann, "write", choosing(gate.No)), "said no")
		d.expect(d.callAs(ann, "write", choosing(gate.Once)), "ran")
		d.expect(d.callAs(ann, "read", nil), "ran")
		for range 5 {
			d.expect(d.callAs(ann, "read", nil), "Try again in 30s.")
		}
		d.expect(d.callAs(ann, "write", nil), "Try again in 30s.")
		d.expect(d.callAs(bob, "read", nil), "ran")

		time.Sleep(30 * time.Second)
		d.plan.Permissions.Rules[0].At.Line++
		d.expect(d.callAs(ann, "read", nil), "ran")
		d.expect(d.callAs(ann, "read", nil), "Try again in 19m30s.")
		time.Sleep(19*time.Minute + 30*time.Second)
		d.expect(d.callAs(ann, "read", nil), "ran")
	})
}

func TestAllowancesAreBoundedWithoutLiftingAny(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rules []config.Rule
		for i := range 1000 {
			rules = append(rules, limit("db__read", 1+i, time.Hour))
		}
		d := newDesk(t, rules...)
		checkpoint, tools := d.screen()
		admit := func(user int) gate.Admission {
			return checkpoint.As(caller.Caller{Key: fmt.Sprint(user)}).Admit(gate.Call{Tool: tools["read"]})
		}
		for user := range 100 {
			admit(user).Ticket.Finish(nil, false)
		}
		if admit(100).Refusal == nil || admit(0).Refusal == nil {
			t.Fatal("a call ran while 100,000 allowances were in use")
		}
		time.Sleep(time.Hour)
		admit(100).Ticket.Finish(nil, false)
	})
}

func TestAnAnswerOfAlwaysIsItsGiversAlone(t *testing.T) {
	d := newDesk(t)
	owner, script := caller.Caller{}, caller.Caller{User: "sam", Key: "hash"}
	person := caller.Caller{User: "sam", Key: "subject", SignedIn: true}

	d.expect(d.callAs(person, "write", choosing(gate.AlwaysServer)), "ran")
	d.expect(d.callAs(person, "write", nil), "ran")
	d.expect(d.callAs(script, "write", nil), "approval")
	d.expect(d.callAs(owner, "write", nil), "approval")

	d.expect(d.callAs(owner, "drop", choosing(gate.AlwaysTool)), "ran")
	d.expect(d.callAs(script, "drop", nil), "ran")
	d.expect(d.callAs(caller.Caller{Key: "another", SignedIn: true}, "drop", nil), "approval")
}

func TestNothingLoosensThePolicysLimit(t *testing.T) {
	d := newDesk(t, limit("db__read", 100, time.Hour), config.Rule{Tool: "db__read", Action: config.Allow})
	d.env["AURA_MODE"] = "auto"
	fixed := limit("read", 1, time.Hour)
	fixed.Scope = config.Administrator
	fixed.At = config.Position{File: "policy.jsonc", Line: 3}
	d.plan.Policy = &config.Policy{Rules: []config.Rule{fixed}}
	d.expect(d.start(t.Context(), "read", gate.Call{Client: "one"}), "ran")
	d.expect(d.start(t.Context(), "read", gate.Call{Client: "another", Yes: true}), "rate limit", "policy.jsonc:3")
}

func TestAWithdrawnCallCountsAgainstNoLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, limit("db__read", 1, time.Hour))
		checkpoint, tools := d.screen()
		ticket := checkpoint.Admit(gate.Call{Tool: tools["read"]}).Ticket
		time.Sleep(time.Minute)
		ticket.Withdraw(errors.New("its server changed"))
		d.expect(d.callAs(caller.Caller{}, "read", nil), "ran")
		d.expect(d.callAs(caller.Caller{}, "read", nil), "Try again in 1h0m0s.")
	})
}

func TestApprovalsAreInFormatOneUnlessOneIsAUsers(t *testing.T) {
	d := newDesk(t)
	formatOne := atomicfile.State[[]gate.Approval]{Path: filepath.Join(d.dirs.State, "approvals.json"), Version: 1}
	d.expect(d.callAs(caller.Caller{}, "drop", choosing(gate.AlwaysTool)), "ran")
	if all, err := formatOne.Read(); len(all) != 1 {
		t.Errorf("a reader of format 1 gets %v, %v", all, err)
	}
	d.expect(d.callAs(caller.Caller{User: "sam", Key: "hash"}, "write", choosing(gate.AlwaysTool)), "ran")
	if all, err := formatOne.Read(); err == nil {
		t.Errorf("a reader of format 1 gets %v", all)
	}
}
