package daemon_test

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/testdata/harness"
)

// client is an MCP client of the older era, on the stdio of a real `aura serve`. It is safe for concurrent use.
type client struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.WriteCloser
	ended   chan struct{}
	roots   []string
	changes atomic.Int64 // how often it was told that the tools have changed
	working atomic.Int64 // how much progress it was told of

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan message
}

type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
		Tools   []struct {
			Name string `json:"name"`
		} `json:"tools"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

// outcome returns a result's text or an error's, and whether it is a success.
func (m message) outcome() (text string, ok bool) {
	for _, part := range m.Result.Content {
		text += part.Text
	}
	return text + m.Error.Message, m.Error.Message == "" && !m.Result.IsError
}

// connect runs a bridge and shakes hands. The client offers roots if any are given.
func connect(t *testing.T, cmd *exec.Cmd, roots ...string) *client {
	t.Helper()
	c := &client{t: t, cmd: cmd, roots: roots, ended: make(chan struct{}), waiting: map[string]chan message{}}
	var err error
	c.in, err = cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	go c.read(out)
	t.Cleanup(c.leave)
	capabilities := "{}"
	if len(roots) > 0 {
		capabilities = `{"roots":{}}`
	}
	c.await(c.send("initialize", `{"protocolVersion":"2025-11-25","clientInfo":{"name":"editor","version":"1"},"capabilities":`+capabilities+`}`))
	fmt.Fprintln(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *client) read(out io.Reader) {
	defer close(c.ended)
	defer func() { _ = c.cmd.Wait() }()
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var m message
		if err := json.Unmarshal(line, &m); err != nil {
			c.t.Errorf("the bridge wrote %.200q: %v", line, err)
		}
		switch m.Method {
		case "notifications/tools/list_changed":
			c.changes.Add(1)
		case "notifications/progress":
			c.working.Add(1)
		case "roots/list":
			fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%s,"result":{"roots":[{"uri":"file://%s"}]}}`+"\n", m.ID, strings.Join(c.roots, `"},{"uri":"file://`))
		case "":
			c.mu.Lock()
			answer := c.waiting[string(m.ID)]
			delete(c.waiting, string(m.ID))
			c.mu.Unlock()
			if answer == nil {
				c.t.Errorf("an answer that no request waits for: %.200s", line)
			} else {
				answer <- m
			}
		}
	}
}

func (c *client) leave() {
	_ = c.in.Close()
	<-c.ended
}

func (c *client) send(method, params string) <-chan message {
	c.mu.Lock()
	c.lastID++
	id, answer := c.lastID, make(chan message, 1)
	c.waiting[fmt.Sprint(id)] = answer
	c.mu.Unlock()
	fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
	return answer
}

func (c *client) await(answer <-chan message) (m message) {
	c.t.Helper()
	select {
	case m = <-answer:
	case <-c.ended:
		m.Error.Message = "the bridge ended"
		c.t.Error(m.Error.Message)
	case <-time.After(harness.Patience):
		m.Error.Message = "a request got no answer"
		c.t.Error(m.Error.Message)
	}
	return m
}

func (c *client) begin(tool, arguments string) <-chan message {
	return c.send("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{%s},"_meta":{"progressToken":"p"}}`, tool, arguments))
}

// beginLong returns once a server is at work on a call that takes so many milliseconds.
func (c *client) beginLong(server string, ms int) <-chan message {
	c.t.Helper()
	before := c.working.Load()
	answer := c.begin(server+"__sleep", fmt.Sprintf(`"ms":%d,"steps":1`, ms))
	harness.Eventually(c.t, "the call to reach "+server, func() bool { return c.working.Load() > before })
	return answer
}

// try calls a tool, given the members of its arguments.
func (c *client) try(tool string, arguments ...string) (text string, ok bool) {
	c.t.Helper()
	return c.await(c.begin(tool, strings.Join(arguments, ","))).outcome()
}

// call is try for a call that must succeed.
func (c *client) call(tool string, arguments ...string) string {
	c.t.Helper()
	text, ok := c.try(tool, arguments...)
	if !ok {
		c.t.Fatalf("%s: %s", tool, text)
	}
	return text
}

func (c *client) variable(server, name string) string {
	text, _ := c.try(server+"__env", fmt.Sprintf(`"name":%q`, name))
	return text
}

// awaitVariable waits until calls reach a process that has this value.
func (c *client) awaitVariable(server, name, want string) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprintf("%s=%s in %s", name, want, server), func() bool { return c.variable(server, name) == want })
}

// servers lists the tools, and returns the servers that they belong to, separated by spaces.
func (c *client) servers() string {
	c.t.Helper()
	var names []string
	for _, tool := range c.await(c.send("tools/list", "{}")).Result.Tools {
		if server, _, prefixed := strings.Cut(tool.Name, "__"); prefixed {
			names = append(names, server)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

// follows makes a change, and lists again only when it is told to, until it sees these servers.
func (c *client) follows(change func(), want string) {
	c.t.Helper()
	seen := c.changes.Load()
	change()
	harness.Eventually(c.t, "list_changed, and the servers "+want, func() bool {
		told := c.changes.Load()
		if told == seen {
			return false
		}
		seen = told
		return c.servers() == want
	})
}
