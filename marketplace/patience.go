package marketplace

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"
)

// patience is how long a Brief fetch bears silence. A large document that keeps coming may take longer.
const patience = 2 * time.Second

// ErrSlow says that a Brief fetch was given up.
var ErrSlow = errors.New("it is slow to answer, and was left out; `aura marketplace update` waits longer")

func (l Loader) newImpatientClient() *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
	return l.clientWith(dial)
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}
