package main

import (
	"errors"

	"aura/config"
	"aura/runtime/project"
	"aura/runtime/replay"
	"aura/runtime/router"
)

// A replayer makes the calls of tests. It runs servers of its own, so that a test meets no earlier client's state.
type replayer struct {
	*terminalSession
	replay.Runner
}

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
	machine, err := replay.MachineOf(h, h.Look(c.ctx, c.dir, c.env), c.dirs)
	if err != nil {
		release()
		return nil, err
	}
	conn, err := c.dialHost(h, router.SessionOptions{Yes: yes, MayDecide: true})
	if err != nil {
		release()
		return nil, err
	}
	session := c.startSession(conn, release)
	return &replayer{session, replay.Runner{Folder: folder, Machine: machine, Do: session.do}}, nil
}
