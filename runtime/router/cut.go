package router

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/resolver"
	"aura/runtime/router/catalogue"
	"aura/runtime/router/overflow"
	"aura/runtime/wire"
)

// defaultMaxResult is "maxResult" in search mode, where no file states it.
const defaultMaxResult = 50_000

// maxResult returns how many bytes of a server's result this session's client gets, or 0 for all.
func (u *setup) maxResult(server *resolver.Server) int {
	options := &u.session.options
	stated := cmp.Or(server.MaxResult, u.Plan.MaxResult)
	switch {
	case !options.ForModel:
		return 0
	case stated != nil:
		return *stated
	case options.Scope.Search:
		return defaultMaxResult
	}
	return 0
}

// cutsResults reports whether the client needs read_result.
func (u *setup) cutsResults() bool {
	return u.session.options.Scope.Search || slices.ContainsFunc(u.bindings, func(b *binding) bool {
		return b.maxResult > 0 && b.server.Standing == resolver.Ready && u.inScope(b)
	})
}

// resultOwner names whose kept results the session may read. Stateless requests outlive any one session.
func (s *Session) resultOwner() string {
	if s.options.Sessionless {
		return fmt.Sprintf("%q in %q", s.identity(), s.Plan().Folder)
	}
	return s.id
}

func (s *Session) keep(text string, limit int) *overflow.Result {
	return s.router.results.Keep(s.resultOwner(), text, cmp.Or(limit, defaultMaxResult))
}

// within returns a text that fits the limit as it is. Any other is kept, and its summary returned.
func (s *Session) within(limit int, text string) string {
	if limit == 0 || len(text) <= limit {
		return text
	}
	return s.keep(text, limit).Summary()
}

// relayReduced answers with a tool's result once it has been filtered or cut, on another goroutine than the one that
// reads the server. It reports false, having done nothing, if the result needs neither.
func (f *forwarding) relayReduced(m *wire.Message, result wire.Object) bool {
	if f.method != wire.CallTool || f.to.AppOnly { // what a page asks for never reaches a model
		return false
	}
	limit := f.to.binding.maxResult
	tooLarge := limit > 0 && len(m.Result) > limit
	filters := f.filter != "" && !result.Has("isError")
	if !tooLarge && !filters || result.Text("resultType") == inputRequired {
		return false
	}
	original, reduced := m.Clone(), wire.Members(result.Value()) // the reader reuses m
	f.spawn(func() {
		if filters {
			reduced = f.filterResult(reduced, limit)
		} else {
			reduced = f.cutResult(reduced, limit)
		}
		answer := func(id jsontext.Value) wire.Frame { return wire.ResultOf(id, reduced, original.Extra...) }
		f.finish(answer, original.Result, original.Body.Has("isError"))
	})
	return true
}

// splitContent returns all of a result's text, and its other blocks, such as images.
func splitContent(result wire.Object) (text string, others []jsontext.Value) {
	var texts []string
	for _, element := range wire.Elements(result.Get("content")) {
		block := wire.Members(element)
		switch resource := block.Object("resource"); {
		case block.Text("type") == "text":
			texts = append(texts, block.Text("text"))
		case resource.Get("text") != nil:
			texts = append(texts, resource.Text("text"))
			emptied := resource.With("text", wire.Quote("[Its text is part of this result's.]"))
			others = append(others, block.With("resource", emptied.Value()).Value())
		default:
			others = append(others, element)
		}
	}
	return strings.Join(texts, "\n"), others
}

func withBlocks(result wire.Object, text string, others []jsontext.Value) wire.Object {
	return result.With("content", wire.Array(slices.Insert(others, 0, textBlock(text))))
}

func withNote(result wire.Object, note string) wire.Object {
	return result.With("content", wire.Array(append(wire.Elements(result.Get("content")), textBlock(note))))
}

// cutResult replaces a result's text, and its structuredContent, with a summary where they are past the limit.
func (f *forwarding) cutResult(result wire.Object, limit int) wire.Object {
	s := f.session
	text, others := splitContent(result)
	textIsCut := len(text) > limit
	if textIsCut {
		result = withBlocks(result, s.within(limit, text), others)
	}
	data := result.Get("structuredContent")
	forPage := f.to.OpensApp() && !f.wrapped
	if len(data) <= limit || forPage {
		return result
	}
	result = result.Without("structuredContent")
	switch {
	case text == string(data) || bytes.Equal(compact(jsontext.Value(text)), compact(data)):
		return result
	case textIsCut:
		kept := s.keep(string(data), limit)
		const format = "[Its structuredContent, %d bytes of JSON, is kept apart as %s]"
		return withNote(result, fmt.Sprintf(format, len(data), kept.ID))
	}
	return withNote(result, s.within(limit, string(data)))
}

// filterResult replaces a result's text and structuredContent with what call_tool's "jq" makes of them. If that is an
// error or nothing, the result is kept, so that the call need not be made again.
func (f *forwarding) filterResult(result wire.Object, limit int) wire.Object {
	s := f.session
	text, others := splitContent(result)
	if data := result.Get("structuredContent"); data != nil && !overflow.IsJSON(text) {
		text = string(data)
	}
	result = result.Without("structuredContent")
	output, err := f.runFilter(f.filter, text)
	if err != nil {
		note := fmt.Sprintf("The tool has run, but jq failed: %v\n\n%s", err, s.keep(text, limit).Summary())
		return withBlocks(result, note, others).With("isError", jsontext.Value("true"))
	}
	if output == "" || output == "null" {
		note := fmt.Sprintf("jq gave %s. The result was:\n\n", cmp.Or(output, "nothing"))
		return withBlocks(result, note+s.keep(text, limit).Summary(), others)
	}
	return withBlocks(result, s.within(limit, output), others)
}

// runFilter runs jq on a text. One that is not JSON is given to it as one string.
func (e *exchange) runFilter(filter, text string) (string, error) {
	if !overflow.IsJSON(text) {
		text = string(wire.Quote(text))
	}
	return e.session.router.jq.Run(e.ctx, filter, text)
}

// readResult serves read_result.
func (e *exchange) readResult(arguments wire.Object) {
	if err := catalogue.CheckReadArguments(arguments); err != nil {
		e.toolError(err.Error())
		return
	}
	s := e.session
	kept := s.router.results.Find(s.resultOwner(), arguments.Text("id"))
	if kept == nil {
		e.toolError("No result has this id. It may have expired; call its tool again.")
		return
	}
	arguments = wire.Members(arguments.Value()) // the reader reuses the message
	e.spawn(func() {
		text, err := e.readPart(kept, arguments)
		if err != nil {
			e.toolError(err.Error())
			return
		}
		e.result(textContent(text))
	})
}

func (e *exchange) readPart(kept *overflow.Result, arguments wire.Object) (string, error) {
	offset := 0
	if given := arguments.Get("offset"); given.Kind() == '0' {
		number, _ := strconv.ParseFloat(string(given), 64) // one that is too large is infinite
		if number < 0 || number > float64(len(kept.Text)) {
			return "", fmt.Errorf(`"offset" must be from 0 to %d`, len(kept.Text))
		}
		offset = int(number)
	}
	filter, pattern := arguments.Text("jq"), arguments.Text("pattern")
	switch {
	case filter != "" && (pattern != "" || offset > 0):
		return "", errors.New(`"jq" reads the whole result, so it takes no "pattern" or "offset"`)
	case filter != "":
		output, err := e.runFilter(filter, kept.Text)
		if err != nil {
			return "", fmt.Errorf("jq failed: %w", err)
		}
		return cmp.Or(e.session.within(kept.Limit, output), "jq gave nothing."), nil
	case pattern != "":
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return "", err
		}
		return kept.Grep(compiled, offset), nil
	}
	return kept.Page(offset), nil
}
