package clients

import (
	"slices"
	"testing"
)

// connect cuts entries out of a client's file, and disconnect pastes them back.
func FuzzEntriesThatAreCutComeBack(f *testing.F) {
	f.Add("# mine\nmodel = 'a'\n\n[mcp_servers.a]\ncommand = \"npx\"\nargs = [\n'-y',\n]\n" +
		"[mcp_servers.a.env]\nA = '1'\n[b]")
	f.Add(`{"mcpServers": {"a": {"command": "npx", "env": {"A": "${B:-c}"}}, /* b */` +
		`"b": {"url": "https://a.example"},}}`)
	f.Add(`{"mcp": {"a": {"type": "local", "command": ["a", "{env:B}"], "timeout": 5000}}, "theme": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		edited := &file{path: "/client", data: []byte(text)}
		before, err := edited.tree()
		if err != nil {
			return
		}
		source := &Source{Path: edited.path, Client: dialect(edited.path, before), tree: before}
		for _, entry := range entriesOf(before) {
			source.convert(entry, "/")
		}
		paths := [][]string{{"mcp_servers", "a"}, {"mcpServers", "a"}, {"mcp", "a"}}
		paths = slices.DeleteFunc(paths, func(path []string) bool { return !launches(before.Get(path...)) })
		gone, err := edited.cut(paths...)
		if err != nil {
			return
		}
		if err := edited.paste(gone...); err != nil {
			t.Fatal(err)
		}
		after, err := edited.tree()
		if err != nil || !sameJSON(after.JSON(), string(before.JSON())) {
			t.Errorf("the file is now %q, %v", edited.data, err)
		}
	})
}
