package telemetry_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"aura/config"
	"aura/config/home"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/telemetry"
	"aura/runtime/secret"
	"aura/runtime/wire"
)

// BenchmarkCall gives the CPU time of one call's span and log, with their encoding and sending.
func BenchmarkCall(b *testing.B) {
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer sink.Close()
	destination := telemetry.Expand(config.Telemetry{Endpoint: sink.URL}, home.Dirs{}, nil)
	record := audit.Record{
		Project:      "/home/someone/project",
		Client:       "claude-code",
		Server:       "db",
		Tool:         "db__query",
		Decision:     audit.Allow,
		Rule:         "mode safe",
		Milliseconds: new(1.0),
	}
	// Each round stays within the queues, so that nothing is dropped.
	const calls = 4000
	b.ReportAllocs()
	before := cpuTime()
	for b.Loop() {
		pool := telemetry.NewPool(telemetry.Options{Masker: secret.NewMasker(), Log: slog.New(slog.DiscardHandler)})
		exporter := pool.Exporter([]telemetry.Destination{destination})
		for range calls {
			span := exporter.Start(telemetry.Request{Method: wire.CallTool, ID: "7", Began: time.Now()})
			span.Target(record.Server, record.Tool)
			span.Inject(nil)
			span.Recorded(&record)
			span.End("")
		}
		pool.Close()
	}
	b.ReportMetric(float64(cpuTime()-before)/float64(b.N*calls), "cpu-ns/call")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
