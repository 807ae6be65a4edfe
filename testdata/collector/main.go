// Command collector is the OpenTelemetry Collector's OTLP receiver, for the tests of telemetry. It
// listens for OTLP over HTTP at the address that it is given, and prints each batch that the
// receiver accepts as one line of OTLP JSON, after an empty one that says it is listening. It ends
// when its stdin does.
//
// It is a module of its own, so that aura does not depend on the Collector.
package main

import (
	"context"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: collector HOST:PORT")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string) error {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	if err := confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(config); err != nil {
		return err
	}
	settings := receiver.Settings{
		ID:                component.NewID(factory.Type()),
		TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}

	traces, err := consumer.NewTraces(func(_ context.Context, batch ptrace.Traces) error {
		return printLine(new(ptrace.JSONMarshaler).MarshalTraces(batch))
	})
	if err != nil {
		return err
	}
	logs, err := consumer.NewLogs(func(_ context.Context, batch plog.Logs) error {
		return printLine(new(plog.JSONMarshaler).MarshalLogs(batch))
	})
	if err != nil {
		return err
	}

	// Both signals share one receiver, since they share one config.
	if _, err := factory.CreateTraces(ctx, settings, config, traces); err != nil {
		return err
	}
	shared, err := factory.CreateLogs(ctx, settings, config, logs)
	if err != nil {
		return err
	}
	if err := shared.Start(ctx, componenttest.NewNopHost()); err != nil {
		return err
	}
	if err := printLine([]byte("{}"), nil); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	return shared.Shutdown(ctx)
}

// printLine prints what a marshaler returned, in one write.
func printLine(line []byte, err error) error {
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(append(line, '\n'))
	return err
}
