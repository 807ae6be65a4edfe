package gate_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/runtime/gate"
	"aura/runtime/gate/audit"
)

func TestTheClientsAnswers(t *testing.T) {
	for result, want := range map[string]string{
		`{"action":"accept","content":{"choice":"once"}}`:  "ran",
		`{"action":"accept"}`:                              "ran",
		`{"action":"accept","content":{"choice":"no"}}`:    "did not run",
		`{"action":"accept","content":{"choice":"what"}}`:  "did not run",
		`{"action":"decline","content":{"choice":"once"}}`: "did not run",
		`{"action":"cancel"}`:                              "did not run",
	} {
		d := newDesk(t)
		d.expect(d.start(t.Context(), "write", gate.Call{Elicit: replying(result)}), want)
		if !d.asks("write") || len(d.gate.Pending()) > 0 {
			t.Errorf("%s: something was left behind", result)
		}
	}
}

func TestAnApprovalCoversTheArgumentsShown(t *testing.T) {
	d := newDesk(t)
	arguments, shown := []byte(`{"to":"\u0061\u202e"}`), make(chan string, 1)
	outcome := d.start(
		t.Context(),
		"write",
		gate.Call{
			Arguments: arguments,
			Elicit: func(ctx context.Context, params jsontext.Value) (jsontext.Value, error) {
				shown <- string(params)
				<-ctx.Done()
				return nil, ctx.Err()
			},
		},
	)
	clear(arguments)
	if form := <-shown; !strings.Contains(form, `\"to\": \"a\\u202e\"`) ||
		!strings.Contains(form, `["once","tool","server","no"]`) {
		t.Errorf("got %s", form)
	}
	d.answer(d.waiting().ID, gate.Once)
	d.expect(outcome, "ran")
	if r := d.audit()[0]; string(r.Arguments) != `{"to":"\u0061\u202e"}` || r.Answer != "once" {
		t.Errorf("got %+v", r)
	}
}

func TestACallThatTimedOutNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t)
		notified := make(chan gate.Request, 1)
		d.open(gate.Options{Notify: func(request gate.Request) { notified <- request }})
		start := time.Now()
		outcome := d.start(t.Context(), "write", gate.Call{})
		id := (<-notified).ID
		d.expect(outcome, "nobody answered within 50s", "aura approve", "aura permissions allow db__write")
		if _, err := d.gate.Answer(id, gate.Once); err == nil || time.Since(start) != 50*time.Second {
			t.Errorf("after %v, approving it gave %v", time.Since(start), err)
		}
		if all := d.audit(); len(all) != 1 || all[0].Decision != audit.Deny || all[0].Answer != "timeout" {
			t.Errorf("got %+v", all)
		}
	})
}

func TestAWaitEndsWithItsCallerOrTheGate(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithCancel(t.Context())
	left, stayed := d.start(ctx, "write", gate.Call{}), d.start(t.Context(), "write", gate.Call{})
	cancel()
	d.expect(left, "cancelled")
	if err := d.gate.Close(); err != nil {
		t.Fatal(err)
	}
	d.expect(stayed, "cancelled")
	if len(d.audit()) != 2 || len(d.gate.Pending()) != 0 {
		t.Errorf("got %+v", d.audit())
	}
}

func TestAClientThatDeclinesEveryPromptUnseen(t *testing.T) {
	d := newDesk(t, config.Rule{Tool: "db__write", Action: config.Ask})
	call := func(arguments string) <-chan string {
		return d.start(
			t.Context(),
			"write",
			gate.Call{Arguments: []byte(arguments), Elicit: replying(`{"action":"decline"}`)},
		)
	}
	d.expect(
		d.start(t.Context(), "drop", gate.Call{Elicit: replying(`{"action":"decline"}`)}),
		"in a terminal",
		"aura ui",
	)
	id := regexp.MustCompile(`aura approve (\w+)`).FindStringSubmatch(d.expect(call(`{"a":1,"b":2}`), "aura approve"))[1]
	if listed := d.gate.Declined(); len(listed) != 2 || listed[1].ID != id ||
		string(listed[1].Arguments) != `{"a":1,"b":2}` {
		t.Errorf("the user is shown %+v", listed)
	}
	if d.answer(id, gate.Once); len(d.gate.Declined()) != 1 {
		t.Error("an answered call is still listed")
	}
	d.expect(call(`{"a":1,"b":3}`), "declined")
	d.expect(call(`{"b":2,"a":1}`), "ran")
	d.expect(call(`{"a":1,"b":2}`), "declined")
}

func TestOddArgumentsSpoilNoListOfCalls(t *testing.T) {
	d := newDesk(t)
	const depth = 9997
	for _, arguments := range []string{`{"a":1,"a":2}`, `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}`} {
		d.expect(d.start(t.Context(), "write", gate.Call{Arguments: []byte(arguments)}), "cannot be shown")
	}
	if list, err := json.Marshal(
		[][]audit.Record{d.audit()},
	); err != nil ||
		strings.Count(string(list), `"unshowable"`) != 2 {
		t.Errorf("the audit gives %.300s (%v)", list, err)
	}
}

func TestAlways(t *testing.T) {
	d := newDesk(t)
	first, second, other := d.start(
		t.Context(),
		"write",
		gate.Call{},
	), d.start(
		t.Context(),
		"write",
		gate.Call{},
	), d.start(
		t.Context(),
		"drop",
		gate.Call{},
	)
	d.answer(d.waiting().ID, gate.AlwaysTool)
	d.expect(first, "ran")
	d.expect(second, "ran")
	d.answer(d.waiting().ID, gate.No)
	d.expect(other, "the user said no")

	d.open(gate.Options{})
	if d.asks("write") || !d.asks("drop") {
		t.Error("after a restart, not just the one tool is approved")
	}
	if d.expect(
		d.start(t.Context(), "drop", gate.Call{Elicit: choosing(gate.AlwaysServer)}),
		"ran",
	); d.asks("drop") ||
		d.asks("write") {
		t.Error("the server is not approved")
	}
	for what, field := range map[string]*string{"definition": &d.spec.Server.Digest, "repository": &d.plan.Repository} {
		before := *field
		if *field = "other"; !d.asks("write") {
			t.Errorf("the approval covers another %s", what)
		}
		*field = before
	}
	if _, err := gate.OpenApprovals(d.dirs).
		Forget(func(gate.Approval) bool { return true }); err != nil ||
		!d.asks("write") {
		t.Errorf("it was not forgotten: %v", err)
	}
}

func TestAlwaysNeverOverridesAnExplicitAsk(t *testing.T) {
	d := newDesk(t, config.Rule{Tool: "db__drop", Action: config.Ask})
	explicit := d.start(t.Context(), "drop", gate.Call{})
	d.expect(d.start(t.Context(), "write", gate.Call{Elicit: choosing(gate.AlwaysServer)}), "ran")
	if _, err := d.gate.Answer(d.waiting().ID, gate.AlwaysTool); err == nil || !d.asks("drop") {
		t.Errorf("got %v", err)
	}
	d.answer(d.waiting().ID, gate.Once)
	d.expect(explicit, "ran")
}

func TestALinkThatMovesDuringTheWaitIsCheckedAgain(t *testing.T) {
	when := []config.Condition{{Path: "path", Test: "glob", Operand: config.Text{Value: "**/.env"}}}
	d := newDesk(t, config.Rule{Tool: "*", Action: config.Deny, When: when})
	outcome := d.start(t.Context(), "write", gate.Call{Arguments: []byte(`{"path":"notes"}`)})
	if err := os.Symlink(".env", filepath.Join(d.plan.Project, "notes")); err != nil {
		t.Fatal(err)
	}
	d.answerFails(d.waiting().ID, gate.Once, "did not run")
	d.expect(outcome, "denied")
}

func TestOneClientCannotFillTheQueue(t *testing.T) {
	d := newDesk(t)
	for range 256 {
		d.start(t.Context(), "write", gate.Call{Client: "flood"})
	}
	d.expect(d.start(t.Context(), "write", gate.Call{Client: "flood"}), "waiting already")
	d.expect(d.start(t.Context(), "write", gate.Call{Client: "other", Elicit: choosing(gate.Once)}), "ran")
}

func TestADemandWaitsForAPersonEvenInAuto(t *testing.T) {
	d := newDesk(t, config.Rule{Tool: "*", Action: config.Allow})
	d.env["AURA_MODE"] = "auto"
	checkpoint, _ := d.screen()
	for _, answer := range []gate.Answer{gate.Once, gate.No} {
		done := make(chan error)
		go func() { done <- checkpoint.Confirm(t.Context(), gate.Demand{Tool: "install"}) }()
		d.answer(d.waiting().ID, answer)
		if _, refused := errors.AsType[*gate.Refusal](<-done); refused != (answer == gate.No) {
			t.Errorf("%s: refused is %v", answer, refused)
		}
	}
}

func TestAPersonIsNotAskedTwiceForOneCall(t *testing.T) {
	d := newDesk(t)
	checkpoint, tools := d.screen()
	demand := gate.Demand{Tool: "db__write", Arguments: []byte(`{"b":2,"a":1}`), Unattended: true}
	for _, call := range []gate.Call{{Yes: true}, {Elicit: choosing(gate.Once)}} {
		call.Tool, call.Arguments = tools["write"], []byte(`{"a":1,"b":2}`)
		ticket, refusal := checkpoint.Pass(t.Context(), call)
		if refusal != nil {
			t.Fatal(refusal)
		}
		first, second := checkpoint.Confirm(t.Context(), demand), checkpoint.Confirm(t.Context(), demand)
		if (first == nil) == call.Yes || second == nil {
			t.Errorf("with Yes %v: got %v, then %v", call.Yes, first, second)
		}
		ticket.Finish(nil, false)
	}
}
