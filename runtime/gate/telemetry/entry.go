package telemetry

import (
	"os"
	"os/user"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"aura/runtime/gate/audit"
)

// newEntry returns an audit record as a log, without its arguments and result.
func newEntry(record *audit.Record) log.Record {
	tool := text(record.Tool, nameCut)
	var entry log.Record
	entry.SetEventName("aura.audit")
	entry.SetTimestamp(record.Time)
	entry.SetBody(attribute.StringValue(string(record.Decision) + " " + tool))
	entry.SetSeverity(log.SeverityInfo)
	if record.Decision == audit.Deny || record.Failed {
		entry.SetSeverity(log.SeverityWarn)
	}
	entry.AddAttributes(
		userName(record.User),
		projectKey.String(text(record.Project, nameCut)),
		clientKey.String(text(record.Client, nameCut)),
		serverKey.String(text(record.Server, nameCut)),
		convention{}.AttrGenAIToolName(tool),
		decisionKey.String(string(record.Decision)),
		ruleKey.String(text(record.Rule, nameCut)),
		durationKey.Float64(*record.Milliseconds),
	)
	if record.Answer != "" {
		entry.AddAttributes(answerKey.String(record.Answer))
	}
	if record.Failed {
		entry.AddAttributes(failedKey.Bool(true))
	}
	return entry
}

// contentOf returns a record's arguments and result, which the audit has masked. An error's text counts as a result.
func contentOf(record *audit.Record) []attribute.KeyValue {
	head := func(value []byte) string { return text(string(value[:min(len(value), contentCut+1)]), contentCut) }
	return []attribute.KeyValue{argumentsKey.String(head(record.Arguments)), resultKey.String(head(record.Result))}
}

// userName names a token or a person who has signed in, or else the account that runs this process.
func userName(name string) attribute.KeyValue {
	if name == "" {
		name = account()
	}
	return semconv.UserName(text(name, nameCut))
}

// account is looked up by id. [user.Current] would fall back on $USER, which anybody can set.
var account = sync.OnceValue(func() string {
	id := strconv.Itoa(os.Getuid())
	found, err := user.LookupId(id)
	if err != nil {
		return id
	}
	return found.Username
})
