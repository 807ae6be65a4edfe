package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	otlpPrefix      = "OTEL_EXPORTER_OTLP_"
	contentVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
)

// UseVariables adds the collector that this process's OTEL_* variables name, if they name one, to every exporter.
// It must be called before the first is made.
func (p *Pool) UseVariables() error {
	if isTrue("OTEL_SDK_DISABLED") {
		return nil
	}
	tracesURL, err := endpointOf("TRACES")
	if err != nil {
		return err
	}
	logsURL, err := endpointOf("LOGS")
	if err != nil {
		return err
	}
	if tracesURL == "" && logsURL == "" {
		return nil
	}
	endpoint := cmp.Or(logsURL, tracesURL)
	d := Destination{
		key:     "variables",
		url:     strings.TrimRight(endpoint, "/"),
		name:    hostOf(endpoint),
		content: isTrue(contentVariable),
	}
	for _, name := range []string{"HEADERS", "TRACES_HEADERS", "LOGS_HEADERS"} {
		if err := d.hideHeaders(otlpPrefix + name); err != nil {
			return err
		}
	}

	// By itself the SDK prints to stderr, and quotes the values that it cannot read.
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		p.options.Log.Warn("OpenTelemetry reports an error", "error", p.options.Masker.Error(err))
	}))
	p.options.Masker.Add(d.secrets...)

	var spans sdktrace.SpanExporter
	if tracesURL != "" {
		spans, err = otlptracehttp.New(context.Background())
		if err != nil {
			return fmt.Errorf("the %s* variables cannot be used: %w", otlpPrefix, err)
		}
	}
	var records sdklog.Exporter
	if logsURL != "" {
		records, err = otlploghttp.New(context.Background())
		if err != nil {
			return fmt.Errorf("the %s* variables cannot be used: %w", otlpPrefix, err)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.variables = p.newCollector(d, spans, records)
	p.collectors[d.key] = p.variables
	return nil
}

// endpointOf returns where the variables send a signal, TRACES or LOGS, or "" if they send it nowhere.
func endpointOf(signal string) (string, error) {
	chooser := "OTEL_" + signal + "_EXPORTER"
	exporter := strings.ToLower(os.Getenv(chooser))
	name, endpoint := otlpVariable(signal, "ENDPOINT")
	if exporter == "otlp" && endpoint == "" {
		endpoint = "http://localhost:4318"
	}
	if exporter == "none" || endpoint == "" {
		return "", nil
	}
	if exporter != "" && exporter != "otlp" {
		return "", fmt.Errorf("%s is %q; aura has only otlp and none", chooser, exporter)
	}
	isWeb := strings.HasPrefix(endpoint, "http://") || strings.HasPrefix(endpoint, "https://")
	if !isWeb || hostOf(endpoint) == "" {
		const refusal = "%s is not an http or https address; write it in full, such as http://collector:4318"
		return "", fmt.Errorf(refusal, name)
	}
	if name, protocol := otlpVariable(signal, "PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		const refusal = "%s is %q, and aura sends only http/protobuf; use the collector's HTTP port, usually 4318"
		return "", fmt.Errorf(refusal, name, protocol)
	}
	return endpoint, nil
}

// otlpVariable returns a signal's own variable if that is set, and otherwise the one for all signals.
func otlpVariable(signal, setting string) (name, value string) {
	name = otlpPrefix + signal + "_" + setting
	if os.Getenv(name) == "" {
		name = otlpPrefix + setting
	}
	return name, os.Getenv(name)
}

// hideHeaders notes the credentials in a variable that lists headers.
func (d *Destination) hideHeaders(variable string) error {
	for header := range strings.FieldsFuncSeq(os.Getenv(variable), func(r rune) bool { return r == ',' }) {
		name, encoded, paired := strings.Cut(header, "=")
		value, err := url.PathUnescape(encoded)
		if !paired || err != nil {
			return fmt.Errorf("%s cannot be read; write NAME=VALUE,NAME=VALUE, with each value URL-encoded", variable)
		}
		d.hideIfSensitive(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return nil
}

func isTrue(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

// forgetVariables removes OTEL_* from this process's environment. Each part of the SDK reads them when it is made,
// and has no option not to. Callers' variables are copies, so servers can still be given them.
func forgetVariables() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name) // it fails only for a name that cannot be set
		}
	}
}
