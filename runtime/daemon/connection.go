package daemon

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"aura/runtime/control"
	"aura/runtime/link"
)

// lastWords is how long a connection of a daemon that is ending may take to greet, or to read what it is owed.
const lastWords = 500 * time.Millisecond

// serve carries one connection from its greeting to its end.
func (d *daemon) serve(conn *net.UnixConn) {
	defer context.AfterFunc(d.ctx, func() { _ = conn.SetDeadline(time.Now().Add(lastWords)) })()
	var hello link.Hello
	if err := link.Read(conn, &hello); err != nil {
		_ = conn.Close()
		return
	}
	if hello.Kind == link.Stop { // of any release
		d.stop(conn)
		return
	}
	defer conn.Close()
	if hello.Build.Supersedes(d.Build) {
		d.leave("a newer aura takes over", &hello.Build)
	}
	switch {
	case d.hasLeft():
		d.reply(conn, link.Reply{Leaving: true})
	case hello.Protocol != link.Protocol:
		d.reply(conn, link.Reply{Error: fmt.Sprintf(
			"this aura cannot talk to the daemon, which is aura %s from %s; run that one, or `aura down --all`", d.Build.Version, d.Build.Path)})
	case hello.Kind == link.Operation:
		d.operate(conn, &hello)
	case hello.Kind == link.Session, hello.Kind == link.Internal:
		d.converse(conn, &hello)
	case hello.Kind == link.Warm:
		d.host.Warm(d.ctx, string(hello.Dir), hello.Environment())
		d.reply(conn, link.Reply{})
	default:
		d.reply(conn, link.Reply{Error: fmt.Sprintf("the daemon serves no connection of the kind %q", hello.Kind)})
	}
}

func (d *daemon) reply(conn *net.UnixConn, reply link.Reply) bool {
	reply.Build = d.Build
	return link.Write(conn, &reply) == nil
}

func (d *daemon) stop(conn *net.UnixConn) {
	d.leave("the user ended it", nil)
	d.reply(conn, link.Reply{})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stoppers = append(d.stoppers, conn)
}

// operate carries out a control operation, for as long as its command waits.
func (d *daemon) operate(conn *net.UnixConn, hello *link.Hello) {
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	d.handlers.Go(func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	})
	output, err := d.service.Invoke(ctx, control.User("cli", string(hello.Dir), hello.Environment()), hello.Operation, hello.Input)
	d.reply(conn, link.Outcome(output, err))
}
