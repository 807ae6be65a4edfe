package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"aura/runtime/direct"
)

const (
	// settle is how long a closing listener goes on accepting the connections that were already on their way.
	settle = 100 * time.Millisecond
	// lastCall is how long a drain leaves idle connections open. Each is closed after its next response,
	// whereas closing one unasked could cross with a request, which a load balancer would not dare to repeat.
	lastCall = time.Second
)

// server is the gateway's HTTP server, and what it takes to stop it without failing a request.
type server struct {
	http        http.Server
	draining    atomic.Bool
	connections atomic.Int64
	arriving    atomic.Int64 // POSTs that have not reached the router yet
	base        context.Context
	end         context.CancelFunc // ends base, and so the context of every request

	mu        sync.Mutex
	listeners []net.Listener
}

func (s *server) init(handler http.Handler, log *slog.Logger) {
	s.base, s.end = context.WithCancel(context.Background())
	s.http = http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return s.base },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		IdleTimeout:       10 * time.Minute, // longer than load balancers keep one, so that they hang up first
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				s.connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				s.connections.Add(-1)
			case http.StateActive, http.StateIdle:
			}
		},
	}
}

// Serve answers requests on listener, and returns nil once the gateway has stopped listening.
func (g *Gateway) Serve(listener net.Listener) error {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && len(g.options.Hosts) == 0 {
		g.anyHost.Store(true)
	}
	g.server.mu.Lock()
	g.server.listeners = append(g.server.listeners, listener)
	g.server.mu.Unlock()
	if err := g.server.http.Serve(direct.Listener(listener)); !errors.Is(err, http.ErrServerClosed) && !g.server.draining.Load() {
		return err
	}
	return nil
}

// Drain stops the gateway without failing a request. It reports not ready, serves on for delay so that a load balancer
// can notice, stops listening, and waits for the requests in progress. It gives up on those when ctx ends.
func (g *Gateway) Drain(ctx context.Context, delay time.Duration) {
	s := &g.server
	s.draining.Store(true)
	await(ctx, delay, func() bool { return false })

	s.mu.Lock()
	listeners := s.listeners
	s.mu.Unlock()
	for _, listener := range listeners {
		ignoreNewConnections(listener)
		await(ctx, settle, func() bool { return false })
		await(ctx, lastCall, func() bool { return !hasBacklog(listener) })
		_ = listener.Close()
	}
	await(ctx, lastCall, func() bool { return s.connections.Load() == 0 })
	g.Shutdown(ctx)
}

// Shutdown stops listening, waits for the MCP requests in progress until ctx ends, and closes every session.
func (g *Gateway) Shutdown(ctx context.Context) {
	s := &g.server
	s.draining.Store(true)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = s.http.Shutdown(ctx)
	}()
	await(ctx, time.Hour, func() bool { return s.arriving.Load() == 0 && g.metrics.inFlight.Load() == 0 })
	// What is left are streams, which never end by themselves, and answers that are being written.
	g.sessions.close()
	await(context.WithoutCancel(ctx), settle, func() bool { return s.connections.Load() == 0 })
	s.end()
	<-done
	_ = s.http.Close()
}

// await returns when a condition holds, limit has passed or ctx has ended.
func await(ctx context.Context, limit time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !holds() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
