package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/project/edit"
	"aura/runtime/replay"
	"aura/runtime/router"
	"aura/runtime/secret"
	"aura/runtime/wire"
)

// TestResult is how one saved test has fared on a new version. Only a caller who may call tools is told why it failed.
type TestResult struct {
	Name    string   `json:"name"`
	Failed  bool     `json:"failed,omitzero"`
	Diff    []string `json:"diff,omitempty"`
	Problem string   `json:"problem,omitzero"`
}

// A testsError has stopped an update, since its tests have failed or could not run.
type testsError struct {
	fact   string
	failed []TestResult
}

func (e *testsError) Error() string { return e.fact + `; "noTest" updates all the same` }

// testsOfUpdate returns the saved tests of the servers that a change moves, and counts those that can run only later.
func testsOfUpdate(installation *edit.Installation) (now []replay.Test, later int, err error) {
	var moved, runnable []string
	for _, step := range installation.Steps {
		if step.From == "" || !step.Changed {
			continue
		}
		moved = append(moved, step.Server)
		if slices.Contains(installation.Runnable(), step.Server) {
			runnable = append(runnable, step.Server)
		}
	}
	plan := installation.After.Plan
	if len(moved) == 0 || plan.Project == "" {
		return nil, 0, nil
	}
	all, err := replay.Folder{Project: plan.Project}.Read()
	if err != nil {
		return nil, 0, err
	}
	now = replay.Calling(runnable, plan, all)
	return now, len(replay.Calling(moved, plan, all)) - len(now), nil
}

// testUpdate runs a change's tests on its new versions, while the lock still holds the old ones. An error means that
// the change must not be made.
func (s packageService) testUpdate(
	ctx context.Context,
	caller Caller,
	installation *edit.Installation,
) ([]TestResult, error) {
	outcomes, err := s.runOnUpdate(ctx, caller, installation)
	if err != nil {
		return nil, &testsError{fact: "nothing was changed, since the saved tests could not run: " + err.Error()}
	}
	var results, failed []TestResult
	var names []string
	for _, outcome := range outcomes {
		result := TestResult{Name: outcome.Test.Name, Failed: outcome.Failed()}
		if caller.Has(Call) {
			result.Diff = outcome.Diff
			result.Problem = outcome.Problem
		}
		results = append(results, result)
		if result.Failed {
			failed = append(failed, result)
			names = append(names, result.Name)
		}
	}
	if len(failed) > 0 {
		const format = "nothing was changed, since the new version fails its saved tests: %s"
		return nil, &testsError{fact: fmt.Sprintf(format, strings.Join(names, ", ")), failed: failed}
	}
	return results, nil
}

func (s packageService) runOnUpdate(
	ctx context.Context,
	caller Caller,
	installation *edit.Installation,
) ([]replay.Outcome, error) {
	tests, _, err := testsOfUpdate(installation)
	if err != nil || len(tests) == 0 {
		return nil, err
	}
	updated, err := installation.AsUpdated(ctx)
	if err != nil {
		return nil, err
	}
	// The change's secrets are not stored yet, so the tests get them as variables.
	caller.Env = maps.Clone(caller.Env)
	for name, value := range installation.Secrets {
		caller.Env[secret.Variable(name)] = value.Reveal()
	}
	trial := s.Host.Trial(updated)
	defer trial.Close()
	machine, err := replay.MachineOf(trial, trial.Look(ctx, caller.Dir, caller.Env), s.Dirs)
	if err != nil {
		return nil, err
	}
	session, err := trial.Open(ctx, caller, router.SessionOptions{Sessionless: true, Unattended: true, MayDecide: true})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if _, err := ask(ctx, session, wire.Initialize, jsontext.Value(greeting)); err != nil {
		return nil, err
	}
	runner := replay.Runner{Machine: machine}
	runner.Do = func(method string, params wire.Object) (jsontext.Value, error) {
		return ask(ctx, session, method, params.Value())
	}
	var outcomes []replay.Outcome
	for _, test := range tests {
		outcomes = append(outcomes, runner.Run(test, false))
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}
