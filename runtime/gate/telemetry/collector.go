package telemetry

import (
	"context"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

const (
	// queueSize is how many spans, and how many logs, may wait for one collector.
	queueSize = 4096
	// batchWait is how long a span waits for others to be sent with. The SDK gives logs the same.
	batchWait = time.Second
)

// collector is the SDK's two pipelines to one destination.
type collector struct {
	Destination

	traces *sdktrace.TracerProvider
	logs   *sdklog.LoggerProvider
	tracer trace.Tracer
	logger log.Logger
	health *health
	cancel context.CancelFunc // ends the exports that are under way

	calls    atomic.Int64 // those that have not ended
	lastCall time.Time    // guarded by the pool's mutex
}

// open returns the collector of a destination that a file names. No variable has a say in it, not even a proxy's.
func (p *Pool) open(d Destination) *collector {
	forgetVariables()
	for _, problem := range d.problems {
		p.options.Log.Warn(problem)
	}
	headers := map[string]string{}
	for name, value := range d.headers {
		headers[name] = value.Reveal()
	}
	client := &http.Client{
		Transport: &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: keptUnused},
		// A redirect would take the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// The exporters fail only on options that contradict each other, and these do not.
	spans, _ := otlptracehttp.New(
		context.Background(),
		otlptracehttp.WithEndpointURL(d.url+"/v1/traces"),
		otlptracehttp.WithHeaders(headers),
		otlptracehttp.WithHTTPClient(client),
	)
	records, _ := otlploghttp.New(
		context.Background(),
		otlploghttp.WithEndpointURL(d.url+"/v1/logs"),
		otlploghttp.WithHeaders(headers),
		otlploghttp.WithHTTPClient(client),
	)
	// A client that marks its trace as not sampled must not keep its calls out.
	return p.newCollector(d, spans, records, sdktrace.WithSampler(sdktrace.AlwaysSample()))
}

// newCollector puts a bounded queue before each exporter. A signal whose exporter is nil is not sent.
func (p *Pool) newCollector(
	d Destination,
	spans sdktrace.SpanExporter,
	records sdklog.Exporter,
	traceOptions ...sdktrace.TracerProviderOption,
) *collector {
	ctx, cancel := context.WithCancel(context.Background())
	c := &collector{Destination: d, cancel: cancel}
	c.health = &health{name: d.name, log: p.options.Log, masker: p.options.Masker, closed: ctx}

	machine := p.resource()
	traceOptions = append(traceOptions, sdktrace.WithResource(machine), sdktrace.WithIDGenerator(givenIDs{}))
	if spans != nil {
		traceOptions = append(traceOptions, sdktrace.WithBatcher(
			watchedSpans{spans, c.health},
			sdktrace.WithMaxQueueSize(queueSize),
			sdktrace.WithBatchTimeout(batchWait),
		))
	}
	c.traces = sdktrace.NewTracerProvider(traceOptions...)
	c.tracer = c.traces.Tracer("aura", trace.WithInstrumentationVersion(p.options.Version))

	// A record's keys are distinct already, so the SDK need not look for duplicates.
	logOptions := []sdklog.LoggerProviderOption{sdklog.WithResource(machine), sdklog.WithAllowKeyDuplication()}
	if records != nil {
		batcher := sdklog.NewBatchProcessor(watchedLogs{records, c.health}, sdklog.WithMaxQueueSize(queueSize))
		logOptions = append(logOptions, sdklog.WithProcessor(countedLogs{batcher, c.health}))
	}
	c.logs = sdklog.NewLoggerProvider(logOptions...)
	c.logger = c.logs.Logger("aura", log.WithInstrumentationVersion(p.options.Version))
	return c
}

// resource describes this process and its machine. OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES win, while they
// are set.
func (p *Pool) resource() *resource.Resource {
	machine, _ := os.Hostname() // without one, the attribute is empty
	own := resource.NewSchemaless(
		semconv.ServiceName("aura"),
		semconv.ServiceVersion(p.options.Version),
		semconv.HostName(machine),
	)
	merged, _ := resource.Merge(own, resource.Environment()) // only schemas can conflict, and own has none
	return merged
}
