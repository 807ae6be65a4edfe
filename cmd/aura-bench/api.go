package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

var _ = section("api", "The API and /internal/mcp", func(b *bench) {
	few := b.size(20, 2)
	usual, tenfold := measureAPI(b, few), measureAPI(b, 10*few)
	for i, m := range usual {
		b.info(fmt.Sprintf("%s, %d servers and %d tools", m.work, few, few*toolsEach), show(m.took))
		large := fmt.Sprintf("%s, %d servers and %d tools", m.work, 10*few, 10*few*toolsEach)
		b.scales(large, tenfold[i].took, m.took)
	}
})

func measureAPI(b *bench, servers int) (times []timing) {
	u := b.newUser()
	defer u.run("down", "--all")
	command := toJSON(b.role("server", strconv.Itoa(toolsEach)))
	entries := make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"s%d": {"command": %s, "shared": true}`, i, command)
	}
	u.configure(`{"mcp": {` + strings.Join(entries, ",\n") + `}}`)
	gateway, _ := u.gateway()
	origin := strings.TrimSuffix(gateway.url, "/gateway/mcp")
	last := fmt.Sprintf("s%d", servers-1)
	rounds := b.size(21, 3)
	add := func(work string, took time.Duration) { times = append(times, timing{work: work, took: took}) }

	for _, op := range []struct{ name, input, want string }{
		{"status", `{}`, last},
		{"tools", `{}`, last + "__echo"},
		{"call", `{"tool":"` + last + `__echo","arguments":{"text":"hello"}}`, "hello"},
	} {
		path := "/api/v1/" + op.name
		add("`"+path+"`", median(rounds, func() { postAPI(origin+path, gateway.token, op.input, op.want) }))
	}
	c := b.dial(endpoint{url: origin + "/internal/mcp", token: gateway.token})
	add("`overview`", c.timeCall(rounds, "overview", `{}`, last))
	add("`search`", c.timeCall(rounds, "search", `{"query":"`+last+` echo"}`, last+"__echo"))
	add("`get` of a tool", c.timeCall(rounds, "get", `{"kind":"tool","name":"`+last+`__echo"}`, "inputSchema"))
	return times
}

// postAPI runs an operation, and returns its result, which must hold want.
func postAPI(url, token, input, want string) string {
	request := must(http.NewRequest(http.MethodPost, url, strings.NewReader(input)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK || !strings.Contains(body, want) {
		failf("%s: %s %.1000s", url, response.Status, body)
	}
	return body
}
