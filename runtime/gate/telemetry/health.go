package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"aura/runtime/secret"
)

const (
	// slowExport is how long an export may take before it counts as trouble. It goes on, for 30 s in all.
	slowExport = 3 * time.Second
	// redialWait is the pause between attempts to connect.
	redialWait = time.Second
)

// signal is one of the two things that a collector is sent.
type signal int

const (
	tracesSignal signal = iota
	logsSignal
)

var (
	errNoAnswer         = errors.New("it is down or slow")
	errControlCharacter = errors.New("its value holds a control character, such as a line break")
)

// health follows whether a collector takes what it is sent. It logs trouble when that begins, and when it ends.
type health struct {
	name   string
	log    *slog.Logger
	masker *secret.Masker
	closed context.Context // ends once the collector has had its time to flush

	queued atomic.Int64 // audit records that wait to be sent
	lost   atomic.Int64 // audit records that never will be

	mu       sync.Mutex
	failures [2]error // of each signal's latest export
}

// watch runs one export, and reports how it goes.
func (h *health) watch(ctx context.Context, s signal, export func(context.Context) error) (sent bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.closed, cancel)()

	done := make(chan error, 1)
	go func() { done <- export(ctx) }()
	var err error
	select {
	case err = <-done:
	case <-time.After(slowExport):
		h.report(s, errNoAnswer)
		err = <-done
	}
	h.report(s, err)
	return err == nil
}

func (h *health) report(s signal, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasWell := h.failure() == nil
	h.failures[s] = err
	isWell := h.failure() == nil
	switch {
	case wasWell && !isWell:
		h.log.Warn("telemetry is not arriving", "collector", h.name, "error", h.describe(err))
	case isWell && !wasWell:
		h.log.Info("telemetry is arriving again", "collector", h.name)
	}
}

// failure is nil while both signals arrive. The caller holds h.mu.
func (h *health) failure() error { return cmp.Or(h.failures[:]...) }

// describe returns an error that is safe to print, although it may quote the collector's answer.
func (h *health) describe(err error) string {
	return fmt.Sprintf("%.300q", h.masker.String(err.Error()))
}

func (h *health) problems() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var problems []string
	if err := h.failure(); err != nil {
		const problem = "telemetry is not arriving at %s: %s; check the collector, its endpoint and its headers"
		problems = append(problems, fmt.Sprintf(problem, h.name, h.describe(err)))
	}
	if lost := h.lost.Load(); lost > 0 {
		const problem = "telemetry to %s has missed %d of the audit's records; `aura audit` has them all"
		problems = append(problems, fmt.Sprintf(problem, h.name, lost))
	}
	return problems
}

// watchedSpans tells health of failures, and keeps them from the SDK, which would print each one.
type watchedSpans struct {
	sdktrace.SpanExporter

	health *health
}

func (w watchedSpans) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	w.health.watch(ctx, tracesSignal, func(ctx context.Context) error { return w.SpanExporter.ExportSpans(ctx, spans) })
	return nil
}

// watchedLogs is watchedSpans for audit records, and counts those that are lost.
type watchedLogs struct {
	sdklog.Exporter

	health *health
}

func (w watchedLogs) Export(ctx context.Context, records []sdklog.Record) error {
	count := int64(len(records))
	if count == 0 {
		return nil
	}
	w.health.queued.Add(-count)
	sent := w.health.watch(ctx, logsSignal, func(ctx context.Context) error { return w.redial(ctx, records) })
	if !sent {
		w.health.lost.Add(count)
	}
	return nil
}

// redial exports until a connection is made or ctx ends. The SDK does that for spans, but gives logs up at once, so
// that a collector's restart would lose them.
func (w watchedLogs) redial(ctx context.Context, records []sdklog.Record) error {
	for {
		err := w.Exporter.Export(ctx, records)
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" {
			return err
		}
		w.health.report(logsSignal, err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(redialWait):
		}
	}
}

// countedLogs drops a record that the queue has no room for, since the SDK would drop one without counting it.
type countedLogs struct {
	sdklog.Processor

	health *health
}

func (c countedLogs) OnEmit(ctx context.Context, record *sdklog.Record) error {
	if c.health.queued.Add(1) <= queueSize {
		return c.Processor.OnEmit(ctx, record)
	}
	c.health.queued.Add(-1)
	if c.health.lost.Add(1) == 1 {
		c.health.log.Warn("telemetry cannot keep up, so records are dropped", "collector", c.health.name)
	}
	return nil
}
