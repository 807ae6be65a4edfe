package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"aura/config/home"
	"aura/runtime/gate"
	"aura/runtime/gate/audit"
	"aura/runtime/project"
	"aura/runtime/server/launch"
)

const (
	pageLimit = 100 * time.Millisecond // for a page of calls, at any depth
	scanLimit = time.Second            // for a filter that has to read every record

	usualArguments = `{"path":"src/app/main.go","query":"select name from users where id = 7","limit":20}`
)

var _ = section("audit", "Reading the audit", func(b *bench) {
	u := b.newUser()
	u.configure(`{"mcp":{"db":{"command":` + toJSON(b.role("server", "1")) + `}},` +
		`"permissions":{"mode":"auto","rules":[{"tool":"db__rare","action":"deny"}]}}`)
	defer u.run("down", "--all")
	u.run("up")
	origin, _ := u.daemon()
	token := strings.TrimSpace(u.run("token", "create", "bench", "--can", "read,operate"))
	writer := newAuditWriter(u)
	writer.deniedCall()
	writer.allowedCall(`{"query":"Caf\u00e9"}`, true)
	written := 2
	fillTo := func(size int) {
		for ; written < size; written++ {
			writer.allowedCall(usualArguments, false)
		}
	}
	fillTo(b.size(1000, 50))
	early := time.Now().Format(time.RFC3339Nano)
	post := func(operation, input, want string) string {
		written++ // a token's request is on record too
		return postAPI(origin+"/api/v1/"+operation, token, input, want)
	}
	var deep struct {
		Older string `json:"older"`
	}
	check(json.Unmarshal([]byte(post("audit", `{"limit":1,"until":"`+early+`"}`, "older")), &deep))

	for _, size := range []int{b.size(100_000, 100), b.size(1_000_000, 1000)} {
		fillTo(size)
		files := must(filepath.Glob(filepath.Join(writer.dir, "*.jsonl")))
		name := func(what string) string { return fmt.Sprintf("%d records: %s", size, what) }
		command := func(lines int, command ...string) time.Duration {
			return median(b.size(5, 1), func() { u.expectLines(lines, command) })
		}
		request := func(operation, input, want string) time.Duration {
			return median(b.size(5, 1), func() { post(operation, input, want) })
		}
		b.info(name("`cat` of the files, the floor"), show(command(2*size-1, append([]string{"cat"}, files...)...)))
		b.info(name("`aura audit`, the newest 50"), show(command(51, b.aura, "audit")))
		b.info(name("`aura audit --json`, all of them"), show(command(size, b.aura, "audit", "--json")))
		for _, flags := range []string{"--decision deny", "--tool *rare", "--failed", "--server db --search café"} {
			took := command(2, append([]string{b.aura, "audit"}, strings.Fields(flags)...)...)
			b.under(name("`aura audit "+flags+"`, which finds only an old call"), took, scanLimit)
		}
		b.under(name("the API's newest page of 100"), request("audit", `{"limit":100}`, "older"), pageLimit)
		oldest := `{"limit":100,"before":"` + deep.Older + `"}`
		b.under(name("a page among the oldest"), request("audit", oldest, "db__query"), pageLimit)
		b.under(name("the page of failed calls"), request("audit", `{"failed":true}`, "Caf"), scanLimit)
		found := request("audit", `{"server":"db","search":"café"}`, "Caf")
		b.under(name("the page of a search"), found, scanLimit)
		b.info(name("Activity's figures and chart"), show(request("metrics", `{"steps":60}`, `"errors":1,`)))
	}
})

// expectLines runs a program, which must print so many lines.
func (u *user) expectLines(want int, command []string) {
	var got lineCount
	cmd := u.program(command...)
	cmd.Stdout = &got
	check(cmd.Run())
	if int(got) != want {
		failf("%s printed %d lines, want %d", cmd, got, want)
	}
}

type lineCount int

func (n *lineCount) Write(data []byte) (int, error) {
	*n += lineCount(bytes.Count(data, []byte("\n")))
	return len(data), nil
}

// auditWriter fills a user's audit through a gate in this process, which is much quicker than real calls.
type auditWriter struct {
	b               *bench
	dir             string
	checkpoint      *gate.Checkpoint
	allowed, denied *gate.Tool
}

func newAuditWriter(u *user) *auditWriter {
	env := home.ParseEnv(u.env)
	loaded := must(project.Load(u.b.ctx, project.Request{Dir: u.project, Env: env}))
	check(loaded.Err())
	spec := must(launch.Expand(loaded.Plan.Server("db"), loaded.Plan, env, launch.Sources{Dirs: loaded.Dirs}))
	g := gate.New(gate.Options{Dirs: loaded.Dirs})
	u.b.cleanup(func() { _ = g.Close() })
	checkpoint := g.Checkpoint(loaded.Plan, env)
	offers := []gate.Offer{{Name: "query", Served: "db__query"}, {Name: "rare", Served: "db__rare"}}
	tools := checkpoint.Screen(spec, offers)
	return &auditWriter{
		b:          u.b,
		dir:        audit.Dir(loaded.Dirs),
		checkpoint: checkpoint,
		allowed:    tools[0],
		denied:     tools[1],
	}
}

func (w *auditWriter) allowedCall(arguments string, failed bool) {
	call := gate.Call{Tool: w.allowed, Client: "bench", Arguments: []byte(arguments), Unattended: true}
	ticket, refusal := w.checkpoint.Pass(w.b.ctx, call)
	if refusal != nil {
		failf("%w", refusal)
	}
	ticket.Finish([]byte(`{"content":[{"type":"text","text":"name: Ada"}]}`), failed)
}

func (w *auditWriter) deniedCall() {
	_, refusal := w.checkpoint.Pass(w.b.ctx, gate.Call{Tool: w.denied, Client: "bench"})
	if refusal == nil {
		failf("a denied call passed")
	}
}
