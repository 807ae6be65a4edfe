package gate_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/gate"
)

// rereadingDesk is a desk whose gate reads the plan again. save adds a rule that no session has loaded.
func rereadingDesk(t *testing.T) (d *desk, save func(config.Action)) {
	d = newDesk(t)
	onDisk := *d.plan
	d.open(gate.Options{Plan: func(string, home.Env) *resolver.Plan { return &onDisk }})
	return d, func(action config.Action) {
		onDisk.Permissions.Rules = []config.Rule{{Tool: "db__write", Action: action}}
	}
}

func (d *desk) answerFails(id string, answer gate.Answer, why string) {
	d.t.Helper()
	if _, err := d.gate.Answer(id, answer); err == nil || !strings.Contains(err.Error(), why) {
		d.t.Errorf("got %v, want an error with %q", err, why)
	}
	if remembered, _ := gate.OpenApprovals(d.dirs).List(); len(remembered) > 0 {
		d.t.Errorf("it remembers %v", remembered)
	}
}

func TestApprovingACallThatIsNowDeniedFails(t *testing.T) {
	d, save := rereadingDesk(t)
	outcome := d.start(t.Context(), "write", gate.Call{})
	save(config.Deny)
	d.answerFails(d.waiting().ID, gate.AlwaysTool, "did not run: it is now refused by deny db__write")
	d.expect(outcome, "denied")
}

func TestApprovingADeclinedCallHeedsNewRules(t *testing.T) {
	d, save := rereadingDesk(t)
	declining := gate.Call{Elicit: replying(`{"action":"decline"}`)}
	d.expect(d.start(t.Context(), "write", declining), "declined")
	id := d.gate.Declined()[0].ID
	save(config.Deny)
	d.answerFails(id, gate.AlwaysTool, "not approved: it is now refused by deny db__write")

	save(config.Ask)
	answered, err := d.gate.Answer(id, gate.AlwaysTool)
	if err != nil || answered.Answer != gate.Once || len(answered.Warnings) != 1 {
		t.Fatalf("got %+v, %v", answered, err)
	}
	d.expect(d.start(t.Context(), "write", declining), "ran")
	d.expect(d.start(t.Context(), "write", declining), "declined")
}

func TestALateAnswerSaysWhatBecameOfTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t)
		outcome := d.start(t.Context(), "write", gate.Call{})
		id := d.waiting().ID
		d.expect(outcome, "nobody answered")
		d.answerFails(id, gate.AlwaysTool, "db__write timed out")

		ctx, cancel := context.WithCancel(t.Context())
		outcome = d.start(ctx, "write", gate.Call{})
		id = d.waiting().ID
		cancel()
		d.expect(outcome, "cancelled")
		d.answerFails(id, gate.Once, "db__write was cancelled")
	})
}
