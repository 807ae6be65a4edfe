package control

import (
	"cmp"
	"context"
	"iter"
	"time"

	"aura/config"
	"aura/runtime/gate/audit"
	"aura/runtime/wire"
)

const (
	usualRecords = 50
	mostRecords  = 10_000
)

// AuditOps read the record of tool calls.
type AuditOps struct {
	Query   Op[AuditInput, AuditOutput]
	Metrics Op[MetricsInput, MetricsOutput]
	// Filter is for a command that streams the records itself, since they may not fit in one result.
	Filter Op[AuditScope, audit.Filter]
}

type auditService struct{ *Service }

func (s auditService) operations(t *Table) AuditOps {
	return AuditOps{
		Query: add(t, s.Audit, Operation{
			Name:     "audit",
			Summary:  "Query the record of this project's tool calls: who called what, with which arguments, whether it ran, and its result.",
			Toolset:  "audit",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Metrics: add(t, s.Metrics, Operation{
			Name:     "metrics",
			Summary:  "Count the project's calls, errors and refusals over a period, with their latency and the busiest tools. By default, the last day.",
			Toolset:  "core",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Filter: cliOnly(s.AuditFilter, Here),
	}
}

// AuditScope picks calls from the audit.
type AuditScope struct {
	Server   string `json:"server,omitzero" jsonschema:"Only calls to this server."`
	Tool     string `json:"tool,omitzero" jsonschema:"Only calls to tools whose name matches this glob."`
	Client   string `json:"client,omitzero" jsonschema:"Only calls by this client."`
	User     string `json:"user,omitzero" jsonschema:"Only calls by this token or signed-in person."`
	Decision string `json:"decision,omitzero" enum:"allow,deny,ask" jsonschema:"allow: it ran. deny: it did not. ask: it needed approval."`
	Since    string `json:"since,omitzero" jsonschema:"An age such as 30m, 2h or 7d, a date, or an RFC 3339 time."`
	Until    string `json:"until,omitzero" jsonschema:"In the same form as since."`
}

// AuditFilter turns a scope into a filter over the calls of the caller's own project that it may read.
// A token or a person reads only their own. A token that may operate everything reads all but people's.
func (s auditService) AuditFilter(_ context.Context, caller Caller, scope AuditScope) (audit.Filter, error) {
	now := time.Now()
	since, err := audit.ParseTime(scope.Since, now)
	if err != nil {
		return audit.Filter{}, &Error{Kind: Invalid, Err: err}
	}
	until, err := audit.ParseTime(scope.Until, now)
	if err != nil {
		return audit.Filter{}, &Error{Kind: Invalid, Err: err}
	}
	// The config is read only to find the project, so the audit stays readable while a file is broken.
	loaded := config.Load(caller.Dir, s.Dirs)
	filter := audit.Filter{
		Project:  new(loaded.Identity.KeyOf(loaded.Folder)),
		Former:   loaded.Identity.FormerKeyOf(loaded.Folder),
		Server:   scope.Server,
		Tool:     scope.Tool,
		Client:   scope.Client,
		User:     scope.User,
		Decision: scope.Decision,
		Since:    since,
		Until:    until,
	}
	if err := filter.Check(); err != nil {
		return audit.Filter{}, &Error{Kind: Invalid, Err: err}
	}
	readsProject := !caller.SignedIn && caller.HasEverywhere(Read) && caller.HasEverywhere(Operate)
	if readsProject {
		filter.NoPeople = caller.Confined
	} else {
		filter.UserKey = caller.Key
	}
	return filter, nil
}

// countingFilter is AuditFilter for figures. Those of the whole project name nobody, so any token may have them that
// is not held to toolsets.
func (s auditService) countingFilter(ctx context.Context, caller Caller, scope AuditScope) (audit.Filter, error) {
	filter, err := s.AuditFilter(ctx, caller, scope)
	namesNobody := scope.Client == "" && scope.User == ""
	if namesNobody && !caller.SignedIn && caller.HasEverywhere(Read) {
		filter.UserKey = ""
		filter.NoPeople = false
	}
	return filter, err
}

// AuditInput is a query of the audit.
type AuditInput struct {
	AuditScope

	Limit int `json:"limit,omitzero" jsonschema:"How many of the newest calls to return. By default, 50."`
}

// AuditOutput holds calls, oldest first.
type AuditOutput struct {
	Records []audit.Record `json:"records"`
	Omitted int            `json:"omitted,omitzero" jsonschema:"How many older calls were left out to keep the records within 64 MiB."`
}

// Audit returns the newest calls that the input picks, as far as they fit in one message.
func (s auditService) Audit(ctx context.Context, caller Caller, in AuditInput) (AuditOutput, error) {
	var out AuditOutput
	if in.Limit < 0 || in.Limit > mostRecords {
		return out, Errorf(Invalid, "limit must be from 1 to %d; `aura audit --json` gives any number", mostRecords)
	}
	filter, err := s.AuditFilter(ctx, caller, in.AuditScope)
	if err != nil {
		return out, err
	}
	filter.Limit = cmp.Or(in.Limit, usualRecords)
	kept, omitted, err := newestWithin(ctx, audit.Read(audit.Dir(s.Dirs), filter), wire.MaxMessage)
	if err != nil {
		return out, err
	}
	out.Omitted = omitted
	for _, line := range kept {
		record, err := line.Record()
		if err != nil {
			return out, err
		}
		out.Records = append(out.Records, record)
	}
	if !caller.Has(Owner) {
		checkpoint := s.checkpoint(ctx, caller)
		for i := range out.Records {
			checkpoint.Conceal(&out.Records[i])
		}
	}
	return out, nil
}

// newestWithin keeps the last of lines that fit in room bytes, and counts the others.
func newestWithin(
	ctx context.Context,
	lines iter.Seq2[audit.Line, error],
	room int,
) (kept []audit.Line, omitted int, err error) {
	for line, err := range lines {
		if err != nil {
			return nil, 0, err
		}
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		kept = append(kept, line.Clone())
		room -= line.Size()
		for room < 0 {
			room += kept[omitted].Size()
			kept[omitted] = audit.Line{} // frees its bytes
			omitted++
		}
	}
	return kept[omitted:], omitted, nil
}
