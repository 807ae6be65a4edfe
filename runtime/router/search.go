package router

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/router/catalogue"
	"aura/runtime/router/jq"
	"aura/runtime/server/upstream"
	"aura/runtime/wire"
)

// How many tools search_tools returns, as its definition states.
const (
	defaultHits = 5
	maxHits     = 50
)

// searchTools serves search_tools.
func (e *exchange) searchTools(arguments wire.Object) {
	query := arguments.Text("query")
	if strings.TrimSpace(query) == "" {
		e.toolError(`search_tools needs a "query": a few words about the task.`)
		return
	}
	limit, _ := strconv.Atoi(string(arguments.Get("limit"))) // anything but a whole number means the default
	if limit <= 0 {
		limit = defaultHits
	}
	e.spawn(func() {
		u := e.session.awaitLists(e.ctx, firstWait, (*setup).inScope)
		hits, searched := u.current().Search(query, min(limit, maxHits))
		var lines []string
		for _, it := range hits {
			lines = append(lines, it.Signature())
		}
		if len(hits) == 0 {
			const hint = "None of the %d tools matches. Try other words; whoami lists the servers."
			lines = append(lines, fmt.Sprintf(hint, searched))
		}
		e.result(textContent(strings.Join(lines, "\n")))
	})
}

// describeTool serves describe_tool. It finds only what a search could.
func (e *exchange) describeTool(arguments wire.Object) {
	t := target{upstream.Tools, arguments.Text("name")}
	e.spawn(func() {
		u := e.session.awaitLists(e.ctx, firstWait, func(u *setup, b *binding) bool {
			return u.inScope(b) && t.couldBeOn(b)
		})
		it := u.current().Find(t.kind, t.name)
		if it == nil || !it.Searchable() {
			e.toolError(fmt.Sprintf(`There is no tool %.200q. describe_tool needs a "name" from search_tools.`, t.name))
			return
		}
		e.result(textContent(string(it.Encode(true))))
	})
}

// callWrapped serves call_tool. It makes the call that the arguments describe, exactly as if the client had.
func (e *exchange) callWrapped(m *wire.Message, arguments wire.Object) {
	name := arguments.Text("name")
	if name == "" || name == catalogue.CallName {
		e.toolError(`call_tool needs the "name" of a tool that search_tools has found.`)
		return
	}
	if err := arguments.Misspelt("name", "arguments"); err != nil {
		e.toolError(err.Message)
		return
	}
	e.wrapped = true
	e.filter = arguments.Text("jq")
	if arguments.Has("jq") && arguments.Get("jq").Kind() != '"' {
		e.toolError(`"jq" must be a string.`)
		return
	}
	if e.filter != "" {
		if err := jq.Check(e.filter); err != nil {
			e.toolError(fmt.Sprintf("The tool was not called, since the jq filter is not valid: %v", err))
			return
		}
	}
	params := m.Body.With("name", arguments.Get("name")).With("arguments", arguments.Get("arguments"))
	request := wire.Request(m.ID, m.Method, params.Value(), m.Extra...)
	var inner wire.Message
	if err := inner.Parse(request.Bytes()); err != nil {
		e.refuse(err)
		return
	}
	e.callTool(&inner)
}

// vetWrapped answers with the schema if call_tool was given arguments that are plainly wrong.
func (e *exchange) vetWrapped(m *wire.Message) bool {
	if !e.knowsOnlySignature() {
		return true
	}
	arguments := m.Body.Get("arguments")
	err := e.to.CheckArguments(wire.Members(arguments))
	if err == nil {
		return true
	}
	e.observed(e.to.binding.checkpoint).Refuse(e.session.Name(), e.to.Served, arguments, err.Error())
	e.toolError(fmt.Sprintf("The tool was not called: %v. %s", err, e.schemaNote()))
	return false
}

// knowsOnlySignature reports whether the caller may not have seen the tool's schema, and may see it.
func (e *exchange) knowsOnlySignature() bool { return e.wrapped && e.to.Searchable() }

func (e *exchange) schemaNote() string {
	return fmt.Sprintf("The input schema of %s is %s", e.to.Served, e.to.Schema())
}

// addSchema adds the schema to a failed result of call_tool, if the server seems to blame the arguments.
func (e *exchange) addSchema(result wire.Object) (_ wire.Object, changed bool) {
	if !e.knowsOnlySignature() || len(result.Get("content")) > maxExplained {
		return result, false
	}
	if complaint, _ := splitContent(result); !catalogue.BlamesArguments(complaint) {
		return result, false
	}
	return withNote(result, e.schemaNote()), true
}

// addSchemaToError does the same for a server that answers with an error of the protocol.
func (e *exchange) addSchemaToError(code int, failure jsontext.Value) jsontext.Value {
	if !e.knowsOnlySignature() {
		return failure
	}
	members := wire.Members(failure)
	complaint := members.Text("message")
	if code != invalidParams && !catalogue.BlamesArguments(complaint) {
		return failure
	}
	return members.With("message", wire.Quote(complaint+"\n"+e.schemaNote())).Value()
}
