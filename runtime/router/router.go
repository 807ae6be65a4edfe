// Package router serves a plan's servers to a client as one server, whichever era each of them speaks.
//
// A request enters at [Session.Handle] and becomes an exchange. A tool call then goes from top to bottom through
// call.go, which finds its server and takes it through the gate, and forward.go, which sends it and relays the answer.
package router

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/server"

	"aura/config/home"
	"aura/resolver"
	"aura/runtime/caller"
	"aura/runtime/gate"
	"aura/runtime/gate/telemetry"
	"aura/runtime/router/catalogue"
	"aura/runtime/router/jq"
	"aura/runtime/router/overflow"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// Options are what a router joins.
type Options struct {
	Supervisor *supervisor.Supervisor
	Gate       *gate.Gate
	Version    string // aura's
	// Explain says what the sandbox has refused a server since a time, given the text of its failure. It may be nil.
	Explain func(spec *launch.Spec, complaint string, since time.Time) string
}

// Router is shared by all sessions of one process.
type Router struct {
	options    Options
	serverInfo jsontext.Value // aura's name and version
	stateKey   []byte         // signs request states
	catalogues *catalogue.Cache
	results    overflow.Store
	jq         jq.Runner

	mu     sync.Mutex
	parked map[string]*exchange // by request state
}

// New returns a router.
func New(options Options) *Router {
	info := wire.Object{}.With("name", wire.Quote("aura")).With("version", wire.Quote(options.Version))
	return &Router{
		options:    options,
		serverInfo: info.Value(),
		stateKey:   []byte(rand.Text()),
		catalogues: catalogue.NewCache(),
		jq:         jq.NewRunner(),
		parked:     map[string]*exchange{},
	}
}

// Warnings returns what is amiss in a server's lists.
func (r *Router) Warnings(server *resolver.Server, lists *upstream.Catalogue) []string {
	return r.catalogues.Warnings(server, lists)
}

// Scope narrows what a session serves.
type Scope = catalogue.Scope

// SessionOptions say who a session is for, and what it serves.
type SessionOptions struct {
	Name    string        // the identity; empty takes the client's own word
	Caller  caller.Caller // whose toolsets bound the session, and whose key owns what it leaves behind
	Setting Setting
	Scope   Scope
	Out     Stream // gets what belongs to no request; may be nil, and Serve sets it

	Sessionless bool // it shares its processes with all sessions of the same identity, and may leave them running
	ForModel    bool // its results go into a model's context, so large ones may be cut
	Yes         bool // the user has answered any ask beforehand
	Unattended  bool // nobody can answer `aura approve`
	MayDecide   bool // it may use the method [Decide]

	// Projects lists the projects that the identity can reach, for whoami. It may be nil.
	Projects func() []string
	// Roots, if set, is given the folders of the client's roots, and may call Reload. Requests wait for it.
	Roots func(folders []string)
	// Refresh, if set, runs before each request, and may call Reload.
	Refresh func()
	// Own, if set, is served in place of the plan's servers.
	Own *Own
}

// Setting is what a session serves.
type Setting struct {
	Plan *resolver.Plan
	Env  home.Env
	// Launches has an entry for each of the plan's servers that is ready, by name.
	Launches map[string]Launch
	Problem  error    // why the files give no plan at present, while Plan is the last that was good
	Notices  []string // what waits for the user; nil means the plan's

	Telemetry *telemetry.Exporter // nil while it is off
}

// Launch says how to start one server, or why it cannot start.
type Launch struct {
	Spec *launch.Spec
	Err  error
}

// Own is a server of aura's own operations. It is served as "aura", with no prefix, through the gate.
type Own struct {
	Server   *server.MCPServer
	Toolsets map[string][]string // globs of its tools and prompts, and beginnings of its resources' URIs
	// Check, if set, may refuse a call before anybody is asked about it.
	Check func(tool string, arguments jsontext.Value) error
	// Relays are tools that only make another call, which is gated itself. The gate takes them for read-only.
	Relays []string
}

// Stream leads to a client. Its methods are called from any goroutine, must not block, and must not keep the frame.
type Stream interface {
	// Send carries a notification or a request.
	Send(wire.Frame)
	// Reply ends a request, exactly once. The frame is nil if the request was cancelled.
	Reply(wire.Frame)
}

// Vetter is a Stream whose transport has rules of its own for a call, which depend on the tool's definition.
type Vetter interface {
	Vet(tool jsontext.Value, call *wire.Message) *wire.Error
}

// Congester is a Stream that can tell when its client has fallen behind. Progress and logs are then dropped.
type Congester interface {
	Congested() bool
}

// sendUnlessCongested sends what a client that has fallen behind can do without. out may be nil.
func sendUnlessCongested(out Stream, frame wire.Frame) {
	if out == nil {
		return
	}
	if stream, ok := out.(Congester); ok && stream.Congested() {
		return
	}
	out.Send(frame)
}
