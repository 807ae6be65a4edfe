package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// usualTools makes a list of 237 KB.
const usualTools = 509

// largeText is 1 MiB of prose, with the line breaks and quotes that JSON must escape.
func largeText() string {
	const line = "The router passes this \"result\" on as it is, however long it gets.\n"
	return strings.Repeat(line, 1<<20/len(line)+1)[:1<<20]
}

func toolList(count int) string {
	tools := make([]string, count)
	for i := range tools {
		name := fmt.Sprintf("lookup_%03d", i)
		if i < 2 {
			name = []string{"echo", "large"}[i]
		}
		tools[i] = fmt.Sprintf(
			`{"name":%q,"description":"Look up the records of kind %d that match a text, and return them in order of date. `+
				`Use it when the user asks about one of these records by its name or number.","inputSchema":{"type":"object","properties":{`+
				`"text":{"type":"string","description":"The text to look for."},"limit":{"type":"integer","description":"The most records to return."},`+
				`"archived":{"type":"boolean"}},"required":["text"]},"annotations":{"readOnlyHint":true}}`,
			name,
			i,
		)
	}
	return `{"tools":[` + strings.Join(tools, ",") + `]}`
}

// offers returns the results about so many resources and prompts, by method. It is nil if count is empty.
func offers(count string) map[string]string {
	if count == "" {
		return nil
	}
	var resources, prompts []string
	for i := range must(strconv.Atoi(count)) {
		const resource = `{"uri":"notes://%s/%d","name":"note %[2]d","description":"A note on records."}`
		resources = append(resources, fmt.Sprintf(resource, os.Getenv("NUMBER"), i))
		prompts = append(prompts, fmt.Sprintf(`{"name":"review_%d","description":"Review some records."}`, i))
	}
	return map[string]string{
		"resources/list":           `{"resources":[` + strings.Join(resources, ",") + `]}`,
		"resources/templates/list": `{"resourceTemplates":[]}`,
		"resources/read":           `{"contents":[{"uri":"notes://0/0","text":"hello"}]}`,
		"prompts/list":             `{"prompts":[` + strings.Join(prompts, ",") + `]}`,
		"prompts/get":              `{"messages":[{"role":"user","content":{"type":"text","text":"hello"}}]}`,
	}
}

// The server behind every router does as little as it can, so that it hides none of a router's cost. It answers in order.
// Its argument is how many tools it has. A second one names a file with another list.
// With OFFERS set, it also has so many resources and prompts.
var _ = role("server", func(args []string) {
	count := usualTools
	if len(args) > 0 {
		count = must(strconv.Atoi(args[0]))
	}
	list, large := toolList(count), ""
	if len(args) > 1 {
		list = string(must(os.ReadFile(args[1])))
	}
	text := func(quoted string) string { return `{"content":[{"type":"text","text":` + quoted + `}]}` }
	capabilities, offered := `{"tools":{}}`, offers(os.Getenv("OFFERS"))
	if offered != nil {
		capabilities = `{"tools":{},"resources":{},"prompts":{}}`
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	in := newLines(os.Stdin)
	for in.Scan() {
		var m struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Name      string `json:"name"`
				Arguments struct {
					Text jsontext.Value `json:"text"`
				} `json:"arguments"`
			} `json:"params"`
		}
		check(json.Unmarshal(in.Bytes(), &m))
		member, value := `,"result":`, "{}"
		switch {
		case m.ID == nil || m.Method == "":
			continue
		case m.Method == "tools/call" && m.Params.Name == "large":
			if large == "" {
				large = text(toJSON(largeText()))
			}
			value = large
		case m.Method == "tools/call":
			value = text(m.Params.Arguments.Text.String())
		case m.Method == "tools/list":
			value = list
		case m.Method == "initialize":
			value = `{"protocolVersion":"2025-06-18","capabilities":` + capabilities +
				`,"serverInfo":{"name":"bench","version":"1"}}`
		case offered[m.Method] != "":
			value = offered[m.Method]
		case m.Method != "ping":
			member, value = `,"error":`, `{"code":-32601,"message":"Method not found"}`
		}
		for _, part := range []string{`{"jsonrpc":"2.0","id":`, string(m.ID), member, value, "}\n"} {
			_, _ = out.WriteString(part) // Flush reports the error
		}
		check(out.Flush())
	}
})
