package wire

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// Peek reports whether data looks like a response, and its code if it is an error.
// It stops at the first member that tells, so a large result costs nothing.
func Peek(data []byte) (response bool, code int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return false, 0
	}
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil {
			break
		}
		switch name.String() {
		case "method":
			return false, 0
		case "result":
			return true, 0
		case "error":
			var failure struct {
				Code int `json:"code"`
			}
			_ = json.UnmarshalDecode(decoder, &failure)
			return true, failure.Code
		}
		if decoder.SkipValue() != nil {
			break
		}
	}
	return false, 0
}

// Mirrored returns as much of a tool's definition as mcp-go's header rules read,
// or nil if the tool asks for no argument to be repeated in a header.
func Mirrored(definition jsontext.Value) *mcp.Tool {
	var tool struct {
		InputSchema jsontext.Value `json:"inputSchema"`
	}
	if !bytes.Contains(definition, []byte("x-mcp-header")) || json.Unmarshal(definition, &tool) != nil {
		return nil
	}
	return &mcp.Tool{RawInputSchema: []byte(tool.InputSchema)}
}

// Failed reports whether a frame that this package has built is an error response.
func (f Frame) Failed() bool { return len(f) > 2 && bytes.Equal(f[2], errorName) }

// ID returns the id of a response that this package has built.
func (f Frame) ID() jsontext.Value { return f[1] }
