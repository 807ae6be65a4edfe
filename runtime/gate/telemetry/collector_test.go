package telemetry_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"aura/testdata/harness"
	"aura/testdata/rig"
)

// A collector is a run of the OpenTelemetry Collector's OTLP receiver.
type collector struct {
	t   *testing.T
	url string

	mu    sync.Mutex
	raw   strings.Builder
	spans []item
	logs  []item
}

// An item is a span or a log, as OTLP's JSON has it.
type item struct {
	TraceID, SpanID, ParentSpanID string
	Name, EventName               string
	Kind                          int
	Status                        struct{ Code int }
	Attributes                    attributes

	resource attributes
}

type attributes []struct {
	Key   string
	Value map[string]any
}

func (a attributes) get(key string) string {
	for _, attribute := range a {
		for _, value := range attribute.Value {
			if attribute.Key == key {
				return fmt.Sprint(value)
			}
		}
	}
	return ""
}

// has checks pairs of a key and its value, which is "" for an attribute that must be absent.
func (a attributes) has(t *testing.T, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := a.get(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %v", pair[0], got, pair[1], a)
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func startCollector(t *testing.T) *collector {
	t.Helper()
	return startCollectorAt(t, freeAddress(t))
}

func startCollectorAt(t *testing.T, address string) *collector {
	t.Helper()
	harness.SkipIfShort(t, "a collector")
	program := filepath.Join(harness.Root(), ".build", "collector")
	if _, err := os.Stat(program); err != nil {
		harness.Missing(t, "a collector, which `make collector` builds")
	}
	cmd := exec.CommandContext(t.Context(), program, address)
	cmd.Stderr = os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	rig.For(t, nil).StartUntilEnd(cmd)
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 64<<20)
	if !lines.Scan() {
		t.Fatal("the collector did not start")
	}
	c := &collector{t: t, url: "http://" + address}
	go func() {
		for lines.Scan() {
			c.take(lines.Bytes())
		}
	}()
	return c
}

func (c *collector) take(line []byte) {
	type group struct {
		Resource              struct{ Attributes attributes }
		ScopeSpans, ScopeLogs []struct{ Spans, LogRecords []item }
	}
	var batch struct{ ResourceSpans, ResourceLogs []group }
	_ = json.Unmarshal(line, &batch) // a line is cut only when the test has ended
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw.Write(line)
	for _, g := range slices.Concat(batch.ResourceSpans, batch.ResourceLogs) {
		for _, scope := range slices.Concat(g.ScopeSpans, g.ScopeLogs) {
			c.spans = append(c.spans, scope.Spans...)
			for _, record := range scope.LogRecords {
				record.resource = g.Resource.Attributes
				c.logs = append(c.logs, record)
			}
		}
	}
}

// text returns all that has arrived.
func (c *collector) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.raw.String()
}

func (c *collector) await(what string, items *[]item, matches func(item) bool) (found item) {
	c.t.Helper()
	harness.Eventually(c.t, what, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := slices.IndexFunc(*items, matches)
		if at >= 0 {
			found = (*items)[at]
		}
		return at >= 0
	})
	return found
}

// span waits for the first span of a name.
func (c *collector) span(name string) item {
	c.t.Helper()
	return c.await("the span "+name, &c.spans, func(span item) bool { return span.Name == name })
}

// logOf waits for a span's log.
func (c *collector) logOf(span item) item {
	c.t.Helper()
	return c.await("the log of "+span.Name, &c.logs, func(record item) bool {
		return record.SpanID == span.SpanID && record.TraceID == span.TraceID
	})
}
