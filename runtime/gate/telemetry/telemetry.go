// Package telemetry sends a span for each call, and its audit record as a log, to OpenTelemetry collectors.
//
// A [Pool] holds one process's collectors. An [Exporter] picks those that a plan names, and starts each call's [Span].
// Nothing here makes a call wait: what a collector does not take in time is dropped.
package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"aura/runtime/secret"
)

const (
	// flushWait is how long a collector has to take what is queued, once it is closed.
	flushWait = 2 * time.Second
	// keptUnused is how long a collector that has had no call is kept, once another has been opened.
	keptUnused = time.Minute
)

// Options are what a pool needs.
type Options struct {
	Version string         // aura's
	Masker  *secret.Masker // is given the collectors' credentials
	Log     *slog.Logger
}

// Pool is safe for concurrent use. It does nothing until a call is to be exported.
type Pool struct {
	options  Options
	retiring sync.WaitGroup

	mu         sync.Mutex
	closed     bool
	collectors map[string]*collector // by the key of their destination
	variables  *collector            // the one that OTEL_* variables name, or nil
}

// NewPool returns a pool, which must be closed.
func NewPool(options Options) *Pool {
	return &Pool{options: options, collectors: map[string]*collector{}}
}

// Exporter sends the calls of one plan to its collectors. A nil one sends nothing.
type Exporter struct {
	pool         *Pool
	destinations []Destination
}

// Exporter returns what sends to the destinations, and to the collector of [Pool.UseVariables]. It is nil if there
// are none. Of several with one endpoint only the first counts, so the policy's must come first.
func (p *Pool) Exporter(destinations []Destination) *Exporter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.variables != nil {
		destinations = append(slices.Clip(destinations), p.variables.Destination)
	}
	if len(destinations) == 0 {
		return nil
	}
	e := &Exporter{pool: p}
	for _, d := range destinations {
		known := slices.ContainsFunc(e.destinations, func(other Destination) bool { return other.url == d.url })
		if !known {
			e.destinations = append(e.destinations, d)
			p.options.Masker.Add(d.secrets...)
		}
	}
	return e
}

// Problems says what is amiss with each collector, and how to mend it.
func (e *Exporter) Problems() []string {
	if e == nil {
		return nil
	}
	e.pool.mu.Lock()
	defer e.pool.mu.Unlock()
	var problems []string
	for _, d := range e.destinations {
		problems = append(problems, d.problems...)
		if c := e.pool.collectors[d.key]; c != nil {
			problems = append(problems, c.health.problems()...)
		}
	}
	return problems
}

// acquire returns a destination's collector with one more call counted, or nil once the pool is closed.
func (p *Pool) acquire(d *Destination, now time.Time) *collector {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	c := p.collectors[d.key]
	if c == nil {
		p.retireUnused(now)
		c = p.open(*d)
		p.collectors[d.key] = c
	}
	c.calls.Add(1)
	c.lastCall = now
	return c
}

// retireUnused closes the collectors that reloads have left behind. One that is still wanted opens again.
func (p *Pool) retireUnused(now time.Time) {
	for key, c := range p.collectors {
		unused := c.calls.Load() == 0 && now.Sub(c.lastCall) > keptUnused
		if unused && c != p.variables {
			delete(p.collectors, key)
			p.retiring.Go(c.close)
		}
	}
}

// Close sends what is queued, for no longer than flushWait.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, c := range p.collectors {
		p.retiring.Go(c.close)
	}
	clear(p.collectors)
	p.mu.Unlock()
	p.retiring.Wait()
}

// close flushes both signals at once, so that neither uses up the other's time.
func (c *collector) close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushWait)
	defer cancel()
	var flushes sync.WaitGroup
	flushes.Go(func() { _ = c.traces.Shutdown(ctx) }) // health hears of a failure
	flushes.Go(func() { _ = c.logs.Shutdown(ctx) })
	flushes.Wait()
	if ctx.Err() != nil {
		c.health.report(logsSignal, errNoAnswer)
	}
	c.cancel()
}
