package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

var _ = section("telemetry", "Exporting to OpenTelemetry", func(b *bench) {
	var received atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		received.Add(size)
	}))
	b.cleanup(collector.Close)

	serve := func(name, global string) (*contender, *user) {
		u := b.newUser()
		u.write(filepath.Join(u.home, "aura.jsonc"), global)
		server := toJSON(b.role("server", strconv.Itoa(usualTools)))
		u.configure(`{"mcp":{"bench":{"command":` + server + `,"shared":true}}}`)
		at, pid := u.gateway()
		return b.overHTTP(name, at, pid), u
	}
	const telemetry = `{"telemetry":{"endpoint":%q,"content":%t}}`
	off, _ := serve("off", "{}")
	on, exporting := serve("exporting", fmt.Sprintf(telemetry, collector.URL, false))
	content, _ := serve("exporting arguments and results too", fmt.Sprintf(telemetry, collector.URL, true))
	down, _ := serve("with the collector down", fmt.Sprintf(telemetry, "http://"+freeAddress(), false))

	r := &race{b: b, contenders: []*contender{off, on, content, down}}
	rate := r.throughput()
	for _, c := range r.contenders[1:] {
		share := rate[c] / rate[off]
		work := fmt.Sprintf("calls a second over HTTP, %d clients, %s", concurrentClients, c.name)
		measured := fmt.Sprintf("%.0f, %.2fx of %.0f", rate[c], share, rate[off])
		b.target(work, "at least 0.85x with it off", measured, share >= 0.85)
	}
	dropped := "none"
	if strings.Contains(exporting.run("status", "--json"), "has missed") {
		dropped = "some"
	}
	b.target("records dropped at that rate", "none", dropped, dropped == "none")
	if _, private := memory(down.pid); private > 0 {
		b.info("the daemon's private memory, with the collector down and its queues full", private.String())
	}
	b.await("the first batch", func() bool { return received.Load() > 0 })
	b.note("The collector only reads what it is sent, since a real one would share these cores. " +
		"The section on the router has the figures with telemetry off.")
})
