package router

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/gate/policy"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

const (
	// greetingWait is how long a greeting waits for the instructions of servers of which nothing is known.
	greetingWait = time.Second

	// capabilities are all that aura can route. They do not depend on the servers, which may change in mid-session.
	capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
		`"resources":{"subscribe":true,"listChanged":true},"completions":{},"logging":{}}`
	// oldTasks is what the older era's capabilities say of tasks.
	oldTasks = `{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`
)

// client is what a client has said of itself.
type client struct {
	name         string
	modern       bool
	capabilities wire.Object
	hello        upstream.Hello // what its own servers are told
}

// greet learns who the client is from its first request, and takes hold of the session's servers for it. It does so
// again if a client that has probed with the stateless era falls back to initialize. m may be nil.
func (s *Session) greet(m *wire.Message) {
	known := s.client.Load()
	fallsBack := known != nil && known.modern && m != nil && m.Method == wire.Initialize
	first := known == nil || fallsBack
	if !first && s.setup.Load().client != nil {
		return
	}
	// A request that arrives while another is greeting waits here, until the servers are held.
	s.swapping.Lock()
	defer s.swapping.Unlock()
	if !first || s.ctx.Err() != nil || s.client.Load() != known {
		return
	}
	c := s.newClient(helloIn(m))
	s.client.Store(c)
	if s.takesRoots(c) {
		s.expectRoots()
	}
	next := s.prepare(s.setup.Load().Setting)
	s.swap(next).Retire()
}

// helloIn returns what a client says of itself in a request, which may be nil.
func helloIn(m *wire.Message) upstream.Hello {
	if m == nil {
		return upstream.Hello{}
	}
	if m.Method == wire.Initialize {
		return upstream.Hello{
			Version:      negotiate(m.Body.Text("protocolVersion")),
			Capabilities: m.Body.Get("capabilities"),
			Client:       m.Body.Get("clientInfo"),
		}
	}
	return upstream.Hello{
		Version:      m.Version(),
		Capabilities: m.Meta.Get(mcp.MetaKeyClientCapabilities),
		Client:       m.Meta.Get(mcp.MetaKeyClientInfo),
	}
}

func (s *Session) newClient(hello upstream.Hello) *client {
	hello.Capabilities = routable(hello.Capabilities).Clone()
	hello.Client = hello.Client.Clone()
	statedName := fmt.Sprintf("%.100s", wire.Members(hello.Client).Text("name"))
	c := &client{
		name:         cmp.Or(s.options.Name, statedName, "stdio"),
		modern:       mcp.IsModernProtocol(hello.Version),
		capabilities: wire.Members(hello.Capabilities),
		hello:        hello,
	}
	if s.options.Sessionless && !c.modern { // its servers outlive it, and serve others
		c.hello.Capabilities = nil
	}
	return c
}

func negotiate(version string) string {
	if slices.Contains(mcp.LegacyProtocolVersions(), version) {
		return version
	}
	return mcp.LATEST_LEGACY_PROTOCOL_VERSION
}

// routable returns a client's capabilities as a server is greeted with them, which is without tasks. A server is
// offered those call by call, and cannot make one of its client.
func routable(declared jsontext.Value) jsontext.Value {
	if declared.Kind() != '{' {
		return nil
	}
	if !bytes.Contains(declared, []byte("tasks")) {
		return declared
	}
	members := wire.Members(declared).Without("tasks")
	if members.Has("extensions") {
		extensions := members.Object("extensions").Without(tasksExtension)
		members = members.With("extensions", extensions.Value())
	}
	return members.Value()
}

// introduce answers initialize and server/discover.
func (e *exchange) introduce() {
	s := e.session
	u := s.setup.Load()
	wantsInstructions := e.modern || !s.options.Sessionless // aura's own commands have no use for them
	if wantsInstructions && s.rootsKnown() && !u.settled() {
		ctx, cancel := context.WithTimeout(e.ctx, greetingWait)
		u = s.awaitLists(ctx, firstWait, (*setup).inScope)
		cancel()
	}
	var result wire.Object
	offered := wire.Members(jsontext.Value(capabilities))
	if e.modern {
		result = result.With("supportedVersions", wire.Encode(mcp.ValidProtocolVersions)).
			With("capabilities", withTasks(offered))
	} else {
		result = result.With("protocolVersion", wire.Quote(negotiate(s.client.Load().hello.Version))).
			With("serverInfo", s.router.serverInfo).
			With("capabilities", offered.With("tasks", jsontext.Value(oldTasks)).Value())
	}
	if text := u.instructions(); text != "" {
		result = result.With("instructions", wire.Quote(text))
	}
	s.greeted.Store(true)
	e.result(e.cacheable(result))
}

// instructions merges those of the servers in scope. A greeting is given once, so it points to whoami for any that
// it cannot hold.
func (u *setup) instructions() string {
	var sections, starting []string
	for _, b := range u.bindings {
		if !u.shows(b) {
			continue
		}
		lists := b.lists()
		if lists == nil && b.link != nil {
			starting = append(starting, b.server.Name)
		}
		if lists == nil || lists.Greeting.Instructions == "" {
			continue
		}
		heading := "# " + b.server.Name
		if b.prefixed() {
			prefix := policy.SafeName(catalogue.Prefix(b.server))
			heading += fmt.Sprintf(" (its tools and prompts are named %sNAME)", prefix)
		}
		sections = append(sections, heading+"\n\n"+lists.Greeting.Instructions)
	}
	if u.session.options.Scope.Search {
		const search = "Find a tool with search_tools, then run it with call_tool."
		if len(sections)+len(starting) == 0 {
			return search
		}
		return search + " whoami has each server's instructions."
	}
	if len(starting) > 0 {
		sections = append(sections, "# Not started yet: "+strings.Join(starting, ", ")+
			"\n\nBefore you first use their tools, call whoami for their instructions.")
	}
	return strings.Join(sections, "\n\n")
}
