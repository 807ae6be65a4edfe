package replay

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/host"
	"aura/runtime/router"
	"aura/runtime/router/catalogue"
	"aura/runtime/wire"
)

// ErrUnapproved says that the gate asked about a test's call, and got no approval.
var ErrUnapproved = errors.New("the call needs approval, and did not run")

// ErrPolicyAsks comes with an ErrUnapproved that no allow and no flag would have prevented.
var ErrPolicyAsks = errors.New("only a person can approve it")

// A Runner makes the calls of tests.
type Runner struct {
	Folder  Folder
	Machine *Machine
	// Do makes one request of a session that may ask for decisions.
	Do func(method string, params wire.Object) (jsontext.Value, error)
}

// MachineOf describes this machine to the tests of a snapshot's project, or says why they cannot run.
func MachineOf(h *host.Host, snapshot *host.Snapshot, dirs home.Dirs) (*Machine, error) {
	if err := checkTestable(snapshot); err != nil {
		return nil, err
	}
	return NewMachine(h.Gate.Masker().For(snapshot.Plan.Project), placesOf(snapshot, dirs)), nil
}

// checkTestable refuses a project that is broken or awaits a review, where other rules hold than those it states.
func checkTestable(snapshot *host.Snapshot) error {
	if snapshot.Problem != nil {
		return snapshot.Problem
	}
	for _, subject := range snapshot.Project.Result.Subjects {
		if !subject.Trusted && !subject.Dormant {
			return errors.New("tests need a trusted project; review this one with `aura trust`")
		}
	}
	return nil
}

// placesOf lists the folders that a teammate has elsewhere.
func placesOf(snapshot *host.Snapshot, dirs home.Dirs) []Place {
	places := []Place{{Name: "project", Path: snapshot.Plan.Project}}
	if repo := snapshot.Project.Config.Repo; repo != nil {
		places = append(places, Place{Name: "repository", Path: repo.Root})
	}
	for _, spec := range snapshot.Specs() {
		places = append(places, Place{Name: "data:" + spec.Server.Name, Path: spec.Data})
	}
	return append(
		places,
		Place{Name: "home", Path: dirs.User},
		Place{Name: "state", Path: dirs.State},
		Place{Name: "cache", Path: dirs.Cache},
		Place{Name: "tmp", Path: os.TempDir()},
	)
}

// Run runs one test. With update, a result that differs becomes what the test expects.
func (r *Runner) Run(test Test, update bool) Outcome {
	began := time.Now()
	outcome, err := r.compare(test, update)
	if errors.Is(err, ErrUnapproved) && !errors.Is(err, ErrPolicyAsks) {
		err = fmt.Errorf(`%w; allow %s under "permissions", or run "aura test --yes"`, err, test.Tool)
	}
	if err != nil {
		outcome.Problem = r.Machine.Text(err.Error())
	}
	outcome.Took = time.Since(began)
	return outcome
}

func (r *Runner) compare(test Test, update bool) (Outcome, error) {
	outcome := Outcome{Test: test}
	actual, err := r.Observe(test)
	if err != nil || test.Expect.MetBy(actual) {
		return outcome, err
	}
	accepted := test.Expect.Accepting(actual)
	outcome.Diff = Diff(test.Expect, accepted)
	if update {
		test.Expect = accepted
		_, err = r.Folder.Write(test)
		outcome.Updated = err == nil
	}
	return outcome, err
}

// Observe returns what a test's call comes to. A call that is denied, or whose test expects a decision, is not sent.
func (r *Runner) Observe(test Test) (Expectation, error) {
	decision, err := r.Decide(test)
	switch {
	case err != nil:
		return Expectation{}, err
	case test.Expect.Decision != "" || decision.Action == config.Deny:
		return Expectation{Decision: decision.Action}, nil
	case decision.Withheld != "":
		return Expectation{}, fmt.Errorf("aura withholds %s: %s", test.Tool, decision.Withheld)
	case decision.Redacted != nil:
		return Expectation{}, errors.New(
			"the call names a credential file, which a test must not hold; --decision tests the rule alone",
		)
	}
	result, err := r.Do(wire.CallTool, r.params(test))
	if err != nil {
		return Expectation{}, err
	}
	if !gate.NeedsApproval(wire.Members(result)) {
		return Exactly(r.Machine.Result(result)), nil
	}
	if decision.Policy != "" {
		return Expectation{}, fmt.Errorf(
			"%w; the policy at %s asks, so %w",
			ErrUnapproved,
			decision.Policy,
			ErrPolicyAsks,
		)
	}
	return Expectation{}, ErrUnapproved
}

func (r *Runner) params(test Test) wire.Object {
	return wire.Object{}.With("name", wire.Quote(test.Tool)).With("arguments", r.Machine.Fill(test.Arguments))
}

// Decide returns what the gate would decide of a test's call.
func (r *Runner) Decide(test Test) (decision gate.Decision, err error) {
	answer, err := r.Do(router.Decide, r.params(test))
	if err != nil {
		return decision, err
	}
	err = json.Unmarshal(answer, &decision)
	return decision, err
}

// Calling returns the tests that call the named servers. A tool with no server's prefix may be any unprefixed server's.
func Calling(servers []string, plan *resolver.Plan, tests []Test) []Test {
	return slices.DeleteFunc(slices.Clone(tests), func(test Test) bool {
		hasPrefix := slices.ContainsFunc(plan.Servers, func(server *resolver.Server) bool {
			return catalogue.Prefixed(server) && catalogue.CouldOwn(server, test.Tool)
		})
		return !slices.ContainsFunc(plan.Servers, func(server *resolver.Server) bool {
			owns := catalogue.Prefixed(server) == hasPrefix && catalogue.CouldOwn(server, test.Tool)
			return owns && slices.Contains(servers, server.Name)
		})
	})
}
