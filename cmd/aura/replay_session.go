package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	"aura/config"
	"aura/runtime/gate"
	"aura/runtime/host"
	"aura/runtime/project"
	"aura/runtime/replay"
	"aura/runtime/router"
	"aura/runtime/wire"
)

// A replayer makes the calls of tests. It runs servers of its own, so that a test meets no earlier client's state.
type replayer struct {
	*terminalSession

	folder  replay.Folder
	machine *replay.Machine
}

var errUnapproved = errors.New("the call needs approval, and did not run")

// testFolder returns the tests of the project here.
func (c *invocation) testFolder() (replay.Folder, error) {
	found := config.Load(c.dir, c.dirs)
	if found.Project == "" {
		return replay.Folder{}, errors.New("tests belong to a project, and there is none here; `aura init` starts one")
	}
	return replay.Folder{Project: found.Project}, nil
}

// openReplayer serves the project's files, or instead if that is not nil. yes answers the gate's questions.
func (c *invocation) openReplayer(folder replay.Folder, instead *project.Project, yes bool) (*replayer, error) {
	h, release := c.freshHost(instead)
	snapshot := h.Look(c.ctx, c.dir, c.env)
	if err := checkTestable(snapshot); err != nil {
		release()
		return nil, err
	}
	conn, err := c.dialHost(h, router.SessionOptions{Yes: yes, MayDecide: true})
	if err != nil {
		release()
		return nil, err
	}
	return &replayer{
		terminalSession: c.startSession(conn, release),
		folder:          folder,
		machine:         replay.NewMachine(h.Gate.Masker().For(folder.Project), c.places(snapshot)),
	}, nil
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

// places lists the folders that a teammate has elsewhere.
func (c *invocation) places(snapshot *host.Snapshot) []replay.Place {
	places := []replay.Place{{Name: "project", Path: snapshot.Plan.Project}}
	if repo := snapshot.Project.Config.Repo; repo != nil {
		places = append(places, replay.Place{Name: "repository", Path: repo.Root})
	}
	for _, spec := range snapshot.Specs() {
		places = append(places, replay.Place{Name: "data:" + spec.Server.Name, Path: spec.Data})
	}
	return append(
		places,
		replay.Place{Name: "home", Path: c.dirs.User},
		replay.Place{Name: "state", Path: c.dirs.State},
		replay.Place{Name: "cache", Path: c.dirs.Cache},
		replay.Place{Name: "tmp", Path: os.TempDir()},
	)
}

// observe returns what a test's call comes to. A call that is denied, or whose test expects a decision, is not sent.
func (r *replayer) observe(test replay.Test) (replay.Expectation, error) {
	decision, err := r.decide(test)
	switch {
	case err != nil:
		return replay.Expectation{}, err
	case test.Expect.Decision != "" || decision.Action == config.Deny:
		return replay.Expectation{Decision: decision.Action}, nil
	case decision.Withheld != "":
		return replay.Expectation{}, fmt.Errorf("aura withholds %s: %s", test.Tool, decision.Withheld)
	case decision.Redacted != nil:
		return replay.Expectation{}, errors.New(
			"the call names a credential file, which a test must not hold; --decision tests the rule alone",
		)
	}
	result, err := r.do(wire.CallTool, r.params(test))
	if err != nil {
		return replay.Expectation{}, err
	}
	if gate.NeedsApproval(wire.Members(result)) {
		return replay.Expectation{}, errUnapproved
	}
	return replay.Exactly(r.machine.Result(result)), nil
}

func (r *replayer) params(test replay.Test) wire.Object {
	return wire.Object{}.With("name", wire.Quote(test.Tool)).With("arguments", r.machine.Fill(test.Arguments))
}

func (r *replayer) decide(test replay.Test) (decision gate.Decision, err error) {
	answer, err := r.do(router.Decide, r.params(test))
	if err != nil {
		return decision, err
	}
	err = json.Unmarshal(answer, &decision)
	return decision, err
}
