package host

import (
	"errors"
	"fmt"

	"aura/runtime/server/launch"
	"aura/runtime/server/serverlog"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
)

// record puts a change of state in its server's log.
func (h *Host) record(event supervisor.Event) {
	defer h.announce()
	spec := event.Spec
	held, isHeld := errors.AsType[*supervisor.Held](event.Err)
	// An attempt that is held shows as idle throughout, and any reader's request may make one.
	if event.State != supervisor.Starting && !isHeld {
		h.turns.Add(1)
	}
	switch {
	case isHeld:
		h.logNote(spec, held.Error())
	case event.Err != nil:
		h.recordFailure(event)
	case event.State == supervisor.Idle && spec.Server.Unpinned:
		// No process ran: the pinned definition starts in its place.
	case event.State == supervisor.Idle:
		h.logNote(spec, "stopped")
	case event.PID != 0:
		h.logNote(spec, fmt.Sprint("running, pid ", event.PID))
	default:
		h.logNote(spec, string(event.State))
	}
}

// recordFailure puts an end that nobody asked for in the daemon's log and in the server's.
func (h *Host) recordFailure(event supervisor.Event) {
	spec := event.Spec
	err := event.Err
	if exit, ok := errors.AsType[*upstream.Exit](err); ok {
		err = exit.Cause // the last lines that Exit adds are in the server's log already
	}
	cause := h.masker.For(spec.Owner).Message(err.Error())
	h.log.Warn("a server has ended",
		"server", spec.Server.Name, "project", spec.Owner, "state", event.State, "cause", cause)
	if event.State == supervisor.Starting {
		h.logNote(spec, cause+"; trying again")
	} else {
		h.logNote(spec, "failed: "+cause)
	}
}

// logOf returns a new stream into a server's log.
func (h *Host) logOf(spec *launch.Spec) *serverlog.Writer {
	log := &serverlog.Writer{Path: h.logPath(spec), Masker: h.masker.For(spec.Owner)}
	if h.options.Echo != nil {
		log.Echo = func(line string) { h.options.Echo(spec.Server.Name, line) }
	}
	return log
}

func (h *Host) logPath(spec *launch.Spec) string {
	return serverlog.Path(h.options.Dirs, spec.Identity().KeyOf(spec.Owner), spec.Server.Name)
}

// logNote adds a line of aura's own to a server's log. The project's secrets are not looked for in it.
func (h *Host) logNote(spec *launch.Spec, text string) {
	log := &serverlog.Writer{Path: h.logPath(spec), Masker: h.masker}
	fmt.Fprintln(log, "[aura]", text)
}

// logMessage adds to a server's log a notification of its own that no client may have.
func (h *Host) logMessage(spec *launch.Spec, message []byte) {
	log := h.logOf(spec)
	_, _ = log.Write(message) // nobody could be told of a failure
	log.Flush()
}
