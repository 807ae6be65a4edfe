// Package assistant serves aura's own operations as MCP tools, resources and prompts.
package assistant

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"aura/runtime/builtin/tool"
	"aura/runtime/control"
)

// face is the table as one caller meets it.
type face struct {
	service *control.Service
	caller  control.Caller
}

// Toolsets returns the names of the tools in each toolset.
func Toolsets(service *control.Service) map[string][]string {
	toolsets := map[string][]string{}
	for _, op := range service.Operations() {
		if op.Toolset != "" {
			toolsets[op.Toolset] = append(toolsets[op.Toolset], op.Name)
		}
	}
	return toolsets
}

// server has every tool, which the router narrows, and the resources and prompts of the toolsets that inScope picks.
func (f face) server(inScope func(toolset string) bool) (*server.MCPServer, error) {
	// The table checks input itself, so both faces word a fault alike.
	s := server.NewMCPServer(control.OwnName, f.service.Version, server.WithRecovery(),
		server.WithToolCapabilities(false), server.WithResourceCapabilities(false, false), server.WithPromptCapabilities(false))
	for _, op := range f.service.Operations() {
		if op.Toolset == "" {
			continue
		}
		definition, err := define(op)
		if err != nil {
			return nil, err
		}
		s.AddTool(definition, f.call)
	}
	f.addResources(s, inScope)
	if inScope("onboarding") {
		addSetUpPrompt(s)
	}
	return s, nil
}

func define(op control.Operation) (mcp.Tool, error) {
	schema, err := op.InputSchema()
	if err != nil {
		return mcp.Tool{}, err
	}
	raw, err := json.Marshal(schema)
	definition := mcp.NewToolWithRawSchema(op.Name, op.Summary, raw)
	switch {
	case op.ReadOnly:
		definition.Annotations = tool.Reads.Hints()
	case op.Widens || op.Relays:
		definition.Annotations = (tool.Replaces | tool.Reaches).Hints()
	default:
		definition.Annotations = tool.Replaces.Hints()
	}
	return definition, err
}

func (f face) call(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	output, err := f.service.InvokeAdmitted(ctx, f.caller, request.Params.Name, jsontext.Value(request.Params.RawArguments))
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	if len(output) > largestResult {
		return mcp.NewToolResultError(fmt.Sprintf(
			"%s succeeded, but its result of %d bytes is too large to show; ask for less, with a limit or a filter", request.Params.Name, len(output))), nil
	}
	return mcp.NewToolResultText(string(output)), nil
}

// largestResult keeps one careless query from filling a model's context.
const largestResult = 1 << 20
