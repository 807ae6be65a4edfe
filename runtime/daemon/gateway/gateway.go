// Package gateway serves aura over HTTP: MCP in both eras, probes and metrics, behind tokens and Host and Origin checks.
package gateway

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"aura/runtime/daemon/gateway/signon"
	"aura/runtime/router"
	"aura/runtime/secret/token"
)

// Path is where a project's servers are served over Streamable HTTP.
const Path = "/gateway/mcp"

const (
	ssePath      = "/gateway/sse"
	internalPath = "/internal/mcp"
)

// Opener starts a session in the identity's project.
type Opener func(ctx context.Context, who token.Identity, options router.SessionOptions) (*router.Session, error)

// Options are what a gateway serves, and to whom.
type Options struct {
	Tokens       *token.Set
	Open         Opener
	OpenInternal Opener       // for /internal/mcp; may be nil
	Pages        http.Handler // all other paths; it finds the caller with [token.From]. May be nil
	Log          *slog.Logger // may be nil

	// SignOn tells clients where to sign in. It is the provider that Tokens admits, or nil.
	SignOn *signon.Provider

	// Servers returns the state of each server that an identity may see, by name, for /metrics. It may be nil.
	Servers func(ctx context.Context, who token.Identity) map[string]string

	// Hosts are the names that the gateway answers to, besides loopback ones. If there are none,
	// a gateway that listens beyond loopback answers to any name.
	Hosts []string
	// Origins are the web origins, other than the gateway's own, whose pages may use it.
	Origins []string
}

// Gateway is an [http.Handler]. Serve it with [Gateway.Serve].
type Gateway struct {
	options  Options
	log      *slog.Logger
	limits   limits
	sessions table
	metrics  metrics
	server   server

	anyHost atomic.Bool
}

// limits are fields so that a test can reach them quickly.
type limits struct {
	heartbeat, stall, idle, sweep time.Duration
	unread, forAToken             int
}

// New returns a gateway, which must be ended with [Gateway.Shutdown].
func New(options Options) *Gateway {
	g := &Gateway{options: options, log: options.Log}
	if g.log == nil {
		g.log = slog.New(slog.DiscardHandler)
	}
	g.limits = limits{
		heartbeat: heartbeat,
		stall:     stall,
		idle:      maxIdle,
		sweep:     sweepEvery,
		unread:    maxUnread,
		forAToken: maxForAToken,
	}
	g.sessions = table{tokens: options.Tokens, limits: &g.limits, log: g.log, sessions: map[key]*session{}}
	g.server.init(g, g.log)
	return g
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.server.draining.Load() {
		w.Header().Set("Connection", "close")
	}
	// Probes come by whatever address the prober knows, and tell nothing, so they pass no check.
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		g.serveProbe(w, r)
		return
	}
	if admitted := g.admit(w, r); !admitted {
		return
	}
	if refused := g.route(w, r); refused != nil {
		if g.options.SignOn != nil {
			g.options.SignOn.Challenge(w.Header(), r, refused.status)
		}
		g.refuse(w, r, refused)
	}
}

func (g *Gateway) serveProbe(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/readyz" && g.server.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// route serves a request by its path.
func (g *Gateway) route(w http.ResponseWriter, r *http.Request) *refusal {
	switch path := r.URL.Path; {
	case path == Path, path == internalPath && g.options.OpenInternal != nil:
		return g.withToken(w, r, g.serveMCP)
	case path == ssePath:
		return g.withToken(w, r, g.serveSSE)
	case path == "/metrics":
		return g.withToken(w, r, g.serveMetrics)
	case g.options.SignOn != nil && signon.IsMetadata(path):
		return g.serveMetadata(w, r)
	case g.options.Pages != nil:
		g.servePages(w, r)
		return nil
	default:
		return refusef(http.StatusNotFound, "nothing is served at this path; MCP is at %s", Path)
	}
}

// handler serves the bearer of a valid token. If it returns a refusal, it has written nothing.
type handler func(w http.ResponseWriter, r *http.Request, who token.Identity) *refusal

// withToken calls serve if the request has a valid token.
func (g *Gateway) withToken(w http.ResponseWriter, r *http.Request, serve handler) *refusal {
	who, err := g.options.Tokens.Authenticate(r)
	if err == nil {
		return serve(w, r, who)
	}
	status := token.Challenge(w, err)
	if status == http.StatusInternalServerError { // the cause names files, and this caller is a stranger
		g.log.Error("cannot read the tokens", "error", err)
		return refusef(status, "aura cannot read its tokens; its log says why")
	}
	return refusef(status, "%v", err)
}

// servePages passes a request on with the outcome of its authentication, since some pages need no token.
func (g *Gateway) servePages(w http.ResponseWriter, r *http.Request) {
	who, err := g.options.Tokens.Authenticate(r)
	if g.options.SignOn != nil && err != nil { // signing in again would lift no other refusal, such as a rule's
		w = challenger{w, g.options.SignOn, r}
	}
	g.options.Pages.ServeHTTP(w, r.WithContext(token.With(r.Context(), who, err)))
	if err == nil {
		discardRest(r)
	}
}
