package router

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// maxExplained is the size of the largest failed result that is searched for what the sandbox refused.
const maxExplained = 64 << 10

// explanation says what the sandbox refused during this request, given the text of its failure. It may be empty.
func (f *forwarding) explanation(complaint string) string {
	explain := f.session.router.options.Explain
	if explain == nil || f.began.IsZero() {
		return ""
	}
	why := explain(f.to.binding.spec, complaint, f.began)
	if why != "" && f.to.binding.hidesLog { // another caller's request may have been refused in the same time
		return upstream.SandboxRefused + "this server something" + upstream.SeeLog
	}
	return why
}

// explainResult adds a block to the failed result of a confined server's tool, if the sandbox was the cause.
func (f *forwarding) explainResult(result wire.Object) (_ wire.Object, changed bool) {
	content := result.Get("content")
	if f.began.IsZero() || string(result.Get("isError")) != "true" || len(content) > maxExplained {
		return result, false
	}
	blocks := wire.Elements(content)
	var texts []string
	for _, block := range blocks {
		texts = append(texts, wire.Members(block).Text("text"))
	}
	why := f.explanation(strings.Join(texts, "\n"))
	if why == "" {
		return result, false
	}
	return result.With("content", wire.Array(append(blocks, textBlock("aura: "+why)))), true
}

// explainError adds to the message of a confined server's error, if the sandbox was the cause.
func (f *forwarding) explainError(failure jsontext.Value) jsontext.Value {
	members := wire.Members(failure)
	message := members.Text("message")
	why := f.explanation(message)
	if why == "" {
		return failure
	}
	return members.With("message", wire.Quote(message+"\naura: "+why)).Value()
}
