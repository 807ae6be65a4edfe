// Package assistant serves aura's own operations as MCP tools, resources and prompts.
package assistant

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"aura/runtime/control"
	"aura/runtime/router"
)

// face is the table as one caller meets it.
type face struct {
	service *control.Service
	caller  control.Caller
}

// Open starts a session that serves the operations to a caller, in place of its project's servers.
func Open(
	ctx context.Context,
	service *control.Service,
	who control.Caller,
	client router.SessionOptions,
) (*router.Session, error) {
	who.Unattended = who.Unattended || client.Unattended
	own, err := face{service, who}.own(ctx)
	if err != nil {
		return nil, err
	}
	client.Own = own
	return service.Host.Open(ctx, who, client)
}

func (f face) own(ctx context.Context) (*router.Own, error) {
	// The table checks input itself, so both faces word a fault alike.
	s := server.NewMCPServer(
		control.OwnName,
		f.service.Version,
		server.WithRecovery(),
		server.WithToolCapabilities(false),
		server.WithResourceCapabilities(false, false),
		server.WithPromptCapabilities(false),
	)
	own := &router.Own{
		Server:   s,
		Toolsets: map[string][]string{},
		Check: func(name string, arguments jsontext.Value) error {
			return f.service.Check(context.WithoutCancel(ctx), f.caller, name, arguments)
		},
	}
	put := func(toolset, name string) { own.Toolsets[toolset] = append(own.Toolsets[toolset], name) }
	for _, op := range f.service.Operations() {
		if op.Toolset == "" {
			continue
		}
		definition, err := define(op)
		if err != nil {
			return nil, err
		}
		s.AddTool(definition, f.call)
		put(op.Toolset, op.Name)
		if op.Relays {
			own.Relays = append(own.Relays, op.Name)
		}
	}
	for _, resource := range Resources() {
		f.addResource(s, resource)
		start, _, _ := strings.Cut(resource.URI, "{")
		put(resource.Toolset, start)
	}
	addSetUpPrompt(s)
	put("onboarding", setUpName)
	return own, nil
}

func define(op control.Operation) (mcp.Tool, error) {
	schema, err := op.InputSchema()
	if err != nil {
		return mcp.Tool{}, err
	}
	raw, err := json.Marshal(schema)
	if err != nil {
		return mcp.Tool{}, err
	}
	definition := mcp.NewToolWithRawSchema(op.Name, op.Summary, raw)
	definition.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint:    new(op.ReadOnly),
		DestructiveHint: new(!op.ReadOnly),
		IdempotentHint:  new(op.ReadOnly),
		OpenWorldHint:   new(!op.ReadOnly && (op.Widens || op.Relays)),
	}
	return definition, nil
}

func (f face) call(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	output, err := f.service.InvokeAdmitted(
		ctx,
		f.caller,
		request.Params.Name,
		jsontext.Value(request.Params.RawArguments),
	)
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	if request.Params.Name == control.RunResultName {
		return relayed(output), nil
	}
	if err := checkSize(request.Params.Name, output); err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	return mcp.NewToolResultText(string(output)), nil
}

// relayed returns a run's content as the tool gave it, so that an image stays an image.
func relayed(output jsontext.Value) *mcp.CallToolResult {
	var run struct {
		Result struct {
			Content    []rawContent   `json:"content"`
			Structured jsontext.Value `json:"structuredContent"`
			IsError    bool           `json:"isError"`
		} `json:"result"`
	}
	if json.Unmarshal(output, &run) != nil || len(run.Result.Content) == 0 {
		return mcp.NewToolResultText(string(output))
	}
	result := &mcp.CallToolResult{IsError: run.Result.IsError}
	if run.Result.Structured != nil {
		result.StructuredContent = rawContent{raw: run.Result.Structured}
	}
	for _, content := range run.Result.Content {
		result.Content = append(result.Content, content)
	}
	return result
}

// rawContent carries JSON through mcp-go, whose own types drop unknown members and round big integers.
type rawContent struct {
	mcp.Content

	raw jsontext.Value
}

func (c rawContent) MarshalJSON() ([]byte, error) { return c.raw, nil }

func (c *rawContent) UnmarshalJSON(data []byte) error {
	c.raw = jsontext.Value(data).Clone()
	return nil
}

// largestResult keeps one careless query from filling a model's context.
const largestResult = 1 << 20

func checkSize(operation string, output jsontext.Value) error {
	if len(output) <= largestResult || operation == control.RunResultName {
		return nil
	}
	return fmt.Errorf(
		"%s succeeded, but its result of %d bytes is over the limit of %d MiB; ask the tool %[1]s for less, with a limit or a filter",
		operation,
		len(output),
		largestResult>>20,
	)
}
