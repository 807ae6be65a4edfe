package gateway

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/router"
	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

// takesEvents reports whether a client can read an event stream.
func takesEvents(r *http.Request) bool {
	accept := strings.Join(r.Header["Accept"], ",")
	takesAnyText := accept == "" || strings.Contains(accept, "*/*") || strings.Contains(accept, "text/*")
	return takesAnyText || strings.Contains(accept, typeEvents)
}

// parseScope reads a URL's query. It refuses what it does not know, since a slip would otherwise serve every tool.
func parseScope(query string) (scope router.Scope, refused *refusal) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return scope, refusef(http.StatusBadRequest, "the URL's query cannot be read: %v", err)
	}
	for name, given := range values {
		text := strings.Join(given, ",")
		switch name {
		case "toolset":
			scope.Toolsets, refused = parseNames(name, text)
		case "tools":
			scope.Tools, refused = parseNames(name, text)
		case "search":
			scope.Search, refused = parseSearch(text)
		default:
			const format = "unknown parameter %.40q in the URL; use toolset=A,B, tools=A,B or search=1"
			refused = refusef(http.StatusBadRequest, format, name)
		}
		if refused != nil {
			return scope, refused
		}
	}
	return scope, nil
}

func parseNames(parameter, text string) ([]string, *refusal) {
	names := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(names) == 0 {
		const format = "%s= names nothing; give it a name, or leave it out to have every tool"
		return nil, refusef(http.StatusBadRequest, format, parameter)
	}
	return names, nil
}

func parseSearch(text string) (bool, *refusal) {
	switch text {
	case "", "1", "true":
		return true, nil
	case "0", "false":
		return false, nil
	default:
		return false, refusef(http.StatusBadRequest, "search is 1 or 0, not %.40q", text)
	}
}

// permit refuses a POST that has a request which the session's token may not make. Each such tool call is recorded.
func (s *session) permit(messages []wire.Message, header http.Header) *refusal {
	if s.path == internalPath {
		return nil // there, each operation states what it needs
	}
	var first *refusal
	for i := range messages {
		m := &messages[i]
		needed := s.needs(m)
		if needed == "" || s.who.Allows(needed) {
			continue
		}
		refused := lacks(s.who, needed).answering(m)
		if m.Method == wire.CallTool {
			s.router.Forbid(m, header, refused.err)
		}
		first = cmp.Or(first, refused)
	}
	return first
}

// needs returns the capability that a message needs, or "" if it needs none.
func (s *session) needs(m *wire.Message) token.Capability {
	if !m.IsRequest() {
		return ""
	}
	switch m.Method {
	case wire.Initialize, wire.Discover, wire.Ping:
		return ""
	case wire.GetTask, wire.TaskResult, wire.UpdateTask, wire.CancelTask, wire.ListTasks:
		return "" // a session has only the tasks of calls that its token was permitted
	case wire.CallTool:
		if s.onlyReads(m.Body.Text("name")) {
			return ""
		}
		return token.Call
	default:
		return token.Read
	}
}

// onlyReads reports whether a tool is one of aura's own, which tells the token nothing that it cannot read.
func (s *session) onlyReads(tool string) bool {
	if tool == "search_tools" || tool == "describe_tool" {
		return s.search && s.who.Allows(token.Read)
	}
	return tool == "whoami"
}

// checkStateless refuses a request of the stateless era whose headers do not repeat its version, method and name.
// A proxy may have judged the request by those headers.
func checkStateless(r *http.Request, m *wire.Message) *refusal {
	version := m.Version()
	if version == "" || m.Meta.Get(mcp.MetaKeyClientCapabilities).Kind() != '{' {
		const format = "a request with no session needs %q and %q in its params._meta"
		err := wire.Errorf(mcp.INVALID_PARAMS, format, mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientCapabilities)
		return malformed(m, err)
	}
	if r.Header.Get(mcp.HeaderProtocolVersion) != version {
		return malformed(m, mismatch(mcp.HeaderMismatchError{
			Header: mcp.HeaderProtocolVersion,
			Reason: "it must repeat the version in params._meta",
		}))
	}
	name := func() (string, bool) {
		if m.Method == wire.ReadResource {
			return m.Body.Text("uri"), true
		}
		return m.Body.Text("name"), true
	}
	if err := mcp.ValidateStandardHeadersFunc(r.Header.Get, version, mcp.MCPMethod(m.Method), name); err != nil {
		return malformed(m, mismatch(err))
	}
	if wire.NamesTask(m.Method) && r.Header.Get(mcp.HeaderName) != m.Body.Text("taskId") {
		reason := "it must repeat params.taskId"
		return malformed(m, mismatch(mcp.HeaderMismatchError{Header: mcp.HeaderName, Reason: reason}))
	}
	return nil
}

// Vet implements [router.Vetter]. It refuses a call whose headers do not repeat the arguments that its tool asks for.
func (c *call) Vet(definition jsontext.Value, m *wire.Message) *wire.Error {
	if c.headers == nil {
		return nil
	}
	if c.session.search && c.headers.Get(mcp.HeaderName) == "call_tool" {
		return nil // the client saw only the schema of call_tool, which asks for no header
	}
	tool := wire.Mirrored(definition)
	if tool == nil {
		return nil
	}
	lookUp := func(name string) (string, bool) { return c.headers.Get(name), c.headers.Values(name) != nil }
	if err := mcp.ValidateParamHeadersLookup(lookUp, tool, []byte(m.Params)); err != nil {
		return mismatch(err)
	}
	return nil
}

func mismatch(err error) *wire.Error {
	return wire.Errorf(mcp.HEADER_MISMATCH, "%.500s", err.Error())
}
