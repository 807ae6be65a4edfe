package control

import (
	"cmp"
	"context"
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
	End     Op[struct{}, AuditEnd]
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
		End: add(t, s.AuditEnd, Operation{
			Name:     "audit_end",
			Summary:  "Tell where the audit ends, which shows whether it has grown without reading it.",
			Needs:    Owner,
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
	Decision string `json:"decision,omitzero" enum:"allow,deny,ask,unapproved" jsonschema:"allow: it ran. deny: it did not. ask: it needed approval. unapproved: it needed approval and got none."`
	Failed   bool   `json:"failed,omitzero" jsonschema:"Only calls that ran and ended in an error."`
	Search   string `json:"search,omitzero" jsonschema:"Only calls with this text in their arguments, in any case."`
	Since    string `json:"since,omitzero" jsonschema:"An age such as 30m, 2h or 7d, a date, or an RFC 3339 time."`
	Until    string `json:"until,omitzero" jsonschema:"In the same form as since."`
}

// AuditFilter turns a scope into a filter over the calls of the caller's own project that it may read.
// A token or a person reads only their own. A token that may operate everything reads all but people's.
func (s auditService) AuditFilter(ctx context.Context, caller Caller, scope AuditScope) (audit.Filter, error) {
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
		Failed:   scope.Failed,
		Search:   scope.Search,
		Since:    since,
		Until:    until,
	}
	if err := filter.Check(); err != nil {
		return audit.Filter{}, &Error{Kind: Invalid, Err: err}
	}
	if scope.Search != "" && !caller.Has(Owner) {
		filter.Conceal = s.checkpoint(ctx, caller).Conceal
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
	namesNobody := scope.Client == "" && scope.User == "" && scope.Search == ""
	if namesNobody && !caller.SignedIn && caller.HasEverywhere(Read) {
		filter.UserKey = ""
		filter.NoPeople = false
	}
	return filter, err
}

// AuditInput is a query of the audit.
type AuditInput struct {
	AuditScope

	Limit  int    `json:"limit,omitzero" jsonschema:"How many of the newest calls to return. By default, 50."`
	Before string `json:"before,omitzero" jsonschema:"The older of an earlier result, to get the page before that one."`
}

// AuditOutput holds calls, oldest first.
type AuditOutput struct {
	Records []audit.Record `json:"records"`
	Omitted int            `json:"omitted,omitzero" jsonschema:"How many older calls were left out to keep the records within 64 MiB."`
	Older   string         `json:"older,omitzero" jsonschema:"Set if there are older calls. Give it as before to get them."`
}

// Audit returns the newest calls that the input picks, as far as they fit in one message.
func (s auditService) Audit(ctx context.Context, caller Caller, in AuditInput) (AuditOutput, error) {
	var out AuditOutput
	if in.Limit < 0 || in.Limit > mostRecords {
		return out, Errorf(
			Invalid,
			"limit must be from 1 to %d; for more, give each result's older as before",
			mostRecords,
		)
	}
	filter, err := s.AuditFilter(ctx, caller, in.AuditScope)
	if err != nil {
		return out, err
	}
	filter.Limit = cmp.Or(in.Limit, usualRecords)
	before, err := audit.ParsePosition(in.Before)
	if err != nil {
		return out, &Error{Kind: Invalid, Err: err}
	}
	page, err := audit.ReadPage(ctx, audit.Dir(s.Dirs), filter, before, wire.MaxMessage)
	if err != nil {
		return out, err
	}
	out.Omitted = page.Omitted
	out.Older = page.Older.String()
	for _, line := range page.Lines {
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

// AuditEnd differs from an earlier one if a call of any project has begun or ended since.
type AuditEnd struct {
	End string `json:"end"`
}

// AuditEnd returns where the audit ends.
func (s auditService) AuditEnd(context.Context, Caller, struct{}) (AuditEnd, error) {
	end, err := audit.End(audit.Dir(s.Dirs))
	return AuditEnd{end.String()}, err
}
