// Package direct makes system calls that return at once without telling Go's scheduler.
//
// Telling it wakes the scheduler's monitor thread whenever the process has been idle, which a router is
// between any two messages. That costs more than the message does.
package direct

import (
	"io"
	"net"
	"syscall"
)

// Stream is a file or a connection that does not block, as those of os.Pipe and package net do not.
type Stream interface {
	io.ReadWriteCloser
	syscall.Conn
}

// Listener returns a listener whose TCP connections are wrapped.
func Listener(inner net.Listener) net.Listener { return listener{inner} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &tcpConn{tcp, Wrap(tcp)}, nil
	}
	return conn, err
}

type tcpConn struct {
	*net.TCPConn

	wrapped Stream
}

func (c *tcpConn) Read(p []byte) (int, error)  { return c.wrapped.Read(p) }
func (c *tcpConn) Write(p []byte) (int, error) { return c.wrapped.Write(p) }
