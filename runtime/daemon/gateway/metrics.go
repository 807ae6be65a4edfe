package gateway

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	rtmetrics "runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"aura/runtime/secret/token"
)

// methods are those that are counted apart. Clients choose method names, so a label must come from a fixed list.
func methods() [8]string {
	return [...]string{
		"tools/call",
		"tools/list",
		"resources/read",
		"resources/list",
		"prompts/get",
		"prompts/list",
		"initialize",
		"other",
	}
}

// buckets are the upper bounds of the histogram of request times.
func buckets() [10]time.Duration {
	const ms = time.Millisecond
	return [...]time.Duration{
		ms,
		5 * ms,
		25 * ms,
		100 * ms,
		250 * ms,
		1000 * ms,
		2500 * ms,
		10_000 * ms,
		30_000 * ms,
		120_000 * ms,
	}
}

type metrics struct {
	inFlight    atomic.Int64
	slowReaders atomic.Int64
	refused     [200]atomic.Int64 // by HTTP status, from 400
	byMethod    [8]timings
}

type timings struct {
	within [11]atomic.Int64 // by bucket; the last has no bound
	total  atomic.Int64     // nanoseconds
	errors atomic.Int64
}

// observe counts an answered request.
func (m *metrics) observe(method string, took time.Duration, failed bool) {
	names := methods()
	row := slices.Index(names[:], method)
	if row < 0 {
		row = len(names) - 1
	}
	t := &m.byMethod[row]
	bounds := buckets()
	bucket, _ := slices.BinarySearch(bounds[:], took)
	t.within[bucket].Add(1)
	t.total.Add(int64(took))
	if failed {
		t.errors.Add(1)
	}
}

// serveMetrics writes Prometheus's text format.
func (g *Gateway) serveMetrics(w http.ResponseWriter, r *http.Request, who token.Identity) *refusal {
	if !who.Allows(token.Read) {
		return lacks(who, token.Read)
	}
	var page strings.Builder
	m := &g.metrics
	m.writeTimings(&page)
	describe(&page, "aura_http_refused_total", "counter", "HTTP requests turned away, by status.")
	for i := range m.refused {
		if n := m.refused[i].Load(); n > 0 {
			fmt.Fprintf(&page, "aura_http_refused_total{status=\"%d\"} %d\n", http.StatusBadRequest+i, n)
		}
	}
	single := func(name, kind string, value int64, help string) {
		describe(&page, name, kind, help)
		fmt.Fprintf(&page, "%s %d\n", name, value)
	}
	sessions := int64(g.sessions.count())
	memory := []rtmetrics.Sample{{Name: "/memory/classes/total:bytes"}}
	rtmetrics.Read(memory)
	single("aura_requests_in_flight", "gauge", m.inFlight.Load(), "MCP requests that wait for their answer.")
	single("aura_sessions", "gauge", sessions, "Open sessions, counting one for each stateless token and scope.")
	single(
		"aura_slow_readers_total",
		"counter",
		m.slowReaders.Load(),
		"Streams cut because the client did not read them.",
	)
	single("go_goroutines", "gauge", int64(runtime.NumGoroutine()), "Goroutines that exist.")
	single("go_memstats_sys_bytes", "gauge", int64(memory[0].Value.Uint64()), "Bytes obtained from the system.")
	if g.options.Servers != nil {
		writeServerStates(&page, g.options.Servers(r.Context(), who))
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, page.String())
	return nil
}

func writeServerStates(page *strings.Builder, states map[string]string) {
	describe(page, "aura_server_state", "gauge", "1 for the state that each of the project's servers is in.")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, name := range slices.Sorted(maps.Keys(states)) {
		fmt.Fprintf(page, "aura_server_state{server=\"%s\",state=%q} 1\n", escape.Replace(name), states[name])
	}
}

func (m *metrics) writeTimings(page *strings.Builder) {
	const name = "aura_request_duration_seconds"
	describe(page, name, "histogram", "Time from an MCP request to its answer.")
	for row, method := range methods() {
		t := &m.byMethod[row]
		var count int64
		for i, bound := range buckets() {
			count += t.within[i].Load()
			fmt.Fprintf(page, "%s_bucket{method=%q,le=\"%g\"} %d\n", name, method, bound.Seconds(), count)
		}
		count += t.within[len(t.within)-1].Load()
		fmt.Fprintf(page, "%s_bucket{method=%q,le=\"+Inf\"} %d\n", name, method, count)
		fmt.Fprintf(page, "%s_sum{method=%q} %g\n", name, method, time.Duration(t.total.Load()).Seconds())
		fmt.Fprintf(page, "%s_count{method=%q} %d\n", name, method, count)
	}
	describe(page, "aura_request_errors_total", "counter", "MCP requests answered with a JSON-RPC error.")
	for row, method := range methods() {
		fmt.Fprintf(page, "aura_request_errors_total{method=%q} %d\n", method, m.byMethod[row].errors.Load())
	}
}

func describe(page *strings.Builder, name, kind, help string) {
	fmt.Fprintf(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}
