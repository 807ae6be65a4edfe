package control

import (
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/gate/telemetry"
	"aura/runtime/router"
	"aura/runtime/wire"
)

const greeting = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"aura","version":"1"}}`

// ToolOps list and call the project's tools, each in a session of its own.
type ToolOps struct {
	List Op[ToolsInput, ToolList]
	Cost Op[CostInput, Cost]
	Call Op[CallInput, Called]
}

type toolService struct{ *Service }

func (s toolService) operations(t *Table) ToolOps {
	return ToolOps{
		List: add(t, s.Tools, Operation{
			Name:     "tools",
			Summary:  "List the tools that the project serves, as in MCP.",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
			Runs:     InDaemon,
		}),
		Cost: add(t, s.Cost, Operation{
			Name:     "cost",
			Summary:  "Estimate how many tokens of a model's context each server's tools take, and name the tools never used.",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
			Runs:     InDaemonOrHere,
		}),
		Call: addWithTerms(t, s.Call, CallInput.terms, Operation{
			Name:    "call",
			Summary: "Call one of the project's tools, and get its MCP result untouched.",
			Needs:   Call,
			Narrows: true,
			Relays:  true,
			Runs:    InDaemon,
		}),
	}
}

// session opens one that lasts for a single operation, and leaves its servers running for the caller's next.
func (s *Service) session(ctx context.Context, caller Caller, scope router.Scope, yes bool) (*router.Session, error) {
	return s.Host.Open(ctx, caller, router.SessionOptions{Scope: scope, Sessionless: true, Yes: yes})
}

// ToolsInput picks tools.
type ToolsInput struct {
	Server string `json:"server,omitzero" jsonschema:"Only those of this server."`
}

// ToolList holds tools' definitions, under the names that they are served by.
type ToolList struct {
	Tools  []jsontext.Value `json:"tools"`
	Tokens int              `json:"estimatedTokens"` // of a model's context
}

// Tools lists what a client would be served. It starts the servers of which nothing is known yet.
func (s toolService) Tools(ctx context.Context, caller Caller, in ToolsInput) (ToolList, error) {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	if _, err := pickServers(caller, snapshot, in.Server); err != nil {
		return ToolList{}, err
	}
	var scope router.Scope
	if in.Server != "" {
		scope.Tools = []string{in.Server}
	}
	session, err := s.session(ctx, caller, scope, false)
	if err != nil {
		return ToolList{}, err
	}
	defer session.Close()

	var out ToolList
	_, tools, _ := session.Tools(ctx)
	for _, tool := range tools {
		served := !tool.Hidden && tool.Withheld == ""
		wanted := in.Server == "" || tool.Server == in.Server
		if served && wanted {
			definition := wire.Members(tool.Definition).With("name", wire.Quote(tool.Served))
			out.Tools = append(out.Tools, definition.Value())
		}
	}
	for _, listed := range session.Listings(ctx) {
		if in.Server == "" || listed.Name == in.Server {
			out.Tokens += costOf(listed).Tokens
		}
	}
	return out, ctx.Err()
}

// ToolCall is a tool and its arguments.
type ToolCall struct {
	Tool      string         `json:"tool" jsonschema:"Its served name, such as db__query."`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

func (in ToolCall) terms() (terms, error) {
	return terms{needs: Call}, in.checkArguments()
}

func (in ToolCall) checkArguments() error {
	if isGiven(in.Arguments) && in.Arguments.Kind() != '{' {
		return Errorf(Invalid, `the argument "arguments" must be an object`)
	}
	return nil
}

// isGiven reports whether an optional argument is present, and not null.
func isGiven(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

// CallInput is a call to make now.
type CallInput struct {
	ToolCall

	Yes bool `json:"yes,omitzero" jsonschema:"Answer any ask beforehand. It needs owner, which no token has."`
}

// terms keep a caller from approving its own call.
func (in CallInput) terms() (terms, error) {
	if in.Yes {
		return terms{needs: Owner}, in.checkArguments()
	}
	return in.ToolCall.terms()
}

// Called holds a tool's MCP result, which may be an error of the tool's or a refusal of the gate's.
type Called struct {
	Result jsontext.Value `json:"result"`
}

// Call calls a tool through the router, as any client does.
func (s toolService) Call(ctx context.Context, caller Caller, in CallInput) (Called, error) {
	params := wire.Object{}.With("name", wire.Quote(in.Tool))
	if isGiven(in.Arguments) {
		arguments := in.Arguments.Clone()
		if err := arguments.Compact(); err != nil { // a message is one line
			return Called{}, &Error{Kind: Invalid, Err: err}
		}
		params = params.With("arguments", arguments)
	}
	session, err := s.session(ctx, caller, router.Scope{}, in.Yes)
	if err != nil {
		return Called{}, err
	}
	defer session.Close()
	if _, err := ask(ctx, session, wire.Initialize, jsontext.Value(greeting)); err != nil {
		return Called{}, err
	}
	result, err := ask(ctx, session, wire.CallTool, params.Value())
	return Called{result}, err
}

// replyStream takes the reply to one request, and drops the notifications that come with it.
type replyStream struct {
	reply  chan []byte
	header http.Header // of the API request that it is for, or nil
}

func (replyStream) Send(wire.Frame) {}

func (r replyStream) Reply(frame wire.Frame) { r.reply <- frame.Append(nil) }

func (r replyStream) RequestHeader() http.Header { return r.header }

func ask(ctx context.Context, session *router.Session, method string, params jsontext.Value) (jsontext.Value, error) {
	var message wire.Message
	if err := message.Parse(wire.Request(wire.Quote(method), method, params).Bytes()); err != nil {
		return nil, Errorf(Invalid, "%s", err.Message)
	}
	replied := &replyStream{reply: make(chan []byte, 1), header: telemetry.Header(ctx)}
	cancel := session.Handle(&message, replied)
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	data := <-replied.reply
	if len(data) == 0 {
		return nil, errors.New("the call was cancelled")
	}
	if err := message.ParseServer(data); err != nil {
		return nil, errors.New(err.Message)
	}
	if failure := message.Err(); failure != nil {
		return nil, errors.New(failure.Message)
	}
	return message.Result, nil
}
