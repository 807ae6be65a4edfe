package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"aura/config/fault"
	"aura/runtime/wire"
)

// exitLag is how long the end of a server's output and the end of its process may lie apart.
const exitLag = 300 * time.Millisecond

// Process is a running server.
type Process interface {
	PID() int
	// Wait returns once it has exited, with an error that says how.
	Wait() error
	// Stop ends it and closes its pipes. It may be called more than once.
	Stop()
}

// LastLines stands between how a process ended and what it last printed.
const LastLines = "; its last lines of stderr:\n"

// Exit is the end of a process that had printed something.
type Exit struct {
	Cause error
	Lines []string
}

func (e *Exit) Error() string { return e.Cause.Error() + LastLines + strings.Join(e.Lines, "\n") }

// SandboxRefused begins each sentence on what the sandbox has kept from a server.
const SandboxRefused = "the sandbox refused "

// SeeLog ends a message from which what a server printed or tried has been taken.
const SeeLog = `; its log says more, to those who may "operate"`

// WithoutLog returns the message of a process's end without what its log has: what the sandbox refused it, and the
// lines of stderr of an [Exit].
func WithoutLog(message string) string {
	cause, _, _ := strings.Cut(message, LastLines)
	cause, _, _ = strings.Cut(cause, "; "+SandboxRefused)
	if cause == message {
		return message
	}
	return cause + SeeLog
}

// pipe is the transport to a process.
type pipe struct {
	Process

	writer *wire.Writer
	work   sync.WaitGroup
}

// Pipe speaks to a process over its stdin and stdout. What it prints that is no message goes to log.
func Pipe(process Process, stdin, stdout *os.File, log io.Writer, sink Sink) Transport {
	p := &pipe{Process: process}
	exited := make(chan error, 1)
	outputEnded := make(chan struct{})
	writeFailed := make(chan error, 1)
	p.writer = wire.NewWriter(stdin, func(err error) { writeFailed <- err })
	p.work.Go(func() { exited <- process.Wait() })
	p.work.Go(func() {
		defer close(outputEnded)
		defer fault.Catch(sink.Closed)
		readOutput(stdout, log, sink)
	})
	p.work.Go(func() { sink.Closed(awaitEnd(exited, writeFailed, outputEnded)) })
	return p
}

// awaitEnd waits until a process can no longer be spoken to, and says why. Its exit status is the best reason,
// so a closed pipe waits a moment for that.
func awaitEnd(exited, writeFailed <-chan error, outputEnded <-chan struct{}) error {
	cause := errors.New("it closed its output")
	select {
	case exit := <-exited:
		// Its last answers may still be unread. The wait is bounded, since its children may hold the pipe open.
		select {
		case <-outputEnded:
		case <-time.After(exitLag):
		}
		return exit
	case cause = <-writeFailed:
	case <-outputEnded:
	}
	select {
	case exit := <-exited:
		return exit
	case <-time.After(2 * exitLag):
		return cause
	}
}

// readOutput gives a process's messages to sink, and its other lines to log.
func readOutput(stdout io.Reader, log io.Writer, sink Sink) {
	reader := wire.NewReader(stdout)
	lines := Lines{
		Receive: func(data []byte) error { return sink.Receive(data, 0) },
		Other: func(text []byte) {
			_, _ = log.Write(text)
			_, _ = log.Write([]byte{'\n'})
		},
	}
	defer lines.End()
	for {
		line, err := reader.Next()
		if large, ok := errors.AsType[wire.TooLarge](err); ok {
			id := cmp.Or(parseID(large.ID), AnyRequest)
			sink.Fail(id, fmt.Errorf("its answer was refused: %w", err))
			continue
		}
		if err != nil {
			return
		}
		lines.Add(line)
	}
}

// Send never fails: if the server does not read, the sink is told how it ended, which says more.
func (p *pipe) Send(out Outgoing) error {
	_ = p.writer.Write(wire.Frame{out.Data})
	return nil
}

func (p *pipe) Abandon(int64) bool { return false }

func (p *pipe) Close() {
	p.Stop()
	p.work.Wait()
}
