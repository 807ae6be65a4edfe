package control

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"aura/runtime/gate/audit"
)

const (
	mostSteps   = 1000
	busiestKept = 20
)

// MetricsInput picks the calls to count.
type MetricsInput struct {
	AuditScope

	Steps int  `json:"steps,omitzero" jsonschema:"Also give a series over time, in this many equal steps."`
	Ever  bool `json:"ever,omitzero" jsonschema:"Without since, start at the oldest call, not a day back."`
}

// Figures sum up some calls.
type Figures struct {
	Calls   int `json:"calls"`
	Errors  int `json:"errors"`
	Refused int `json:"refused"`
	// The durations are null where no call has ended.
	MedianMs *float64 `json:"medianMs"`
	P95Ms    *float64 `json:"p95Ms"`

	durations []float64
}

// ToolFigures are the figures of one tool.
type ToolFigures struct {
	Tool string `json:"tool"`
	Figures
}

// StepFigures are the figures of the step of a series that starts at Time.
// As a query's since and until, its two times pick exactly the calls that it counts.
type StepFigures struct {
	Time  time.Time `json:"time"`
	Until time.Time `json:"until"`
	Figures
}

// MetricsOutput sums up a period.
type MetricsOutput struct {
	Since   time.Time     `json:"since"`
	Until   time.Time     `json:"until"`
	Total   Figures       `json:"total"`
	Busiest []ToolFigures `json:"busiest"`
	Series  []StepFigures `json:"series,omitempty"`
}

// Metrics counts the audit's calls, so its figures hold across restarts. The period is by default the last day.
func (s auditService) Metrics(ctx context.Context, caller Caller, in MetricsInput) (MetricsOutput, error) {
	if in.Steps < 0 || in.Steps > mostSteps {
		return MetricsOutput{}, Errorf(Invalid, "steps must be from 1 to %d", mostSteps)
	}
	filter, err := s.countingFilter(ctx, caller, in.AuditScope)
	if err != nil {
		return MetricsOutput{}, err
	}
	filter.Until = cmp.Or(filter.Until, time.Now()).Truncate(audit.Tick)
	if in.Ever && filter.Since.IsZero() {
		filter.Since = s.oldestCall(filter)
	}
	filter.Since = cmp.Or(filter.Since, filter.Until.Add(-24*time.Hour)).Truncate(audit.Tick)
	if filter.Since.After(filter.Until) {
		return MetricsOutput{}, Errorf(Invalid, "since must be earlier than until")
	}

	out := MetricsOutput{Since: filter.Since.UTC(), Until: filter.Until.UTC(), Series: make([]StepFigures, in.Steps)}
	step := out.Until.Sub(out.Since) / time.Duration(max(1, in.Steps))
	step = max(audit.Tick, step.Truncate(audit.Tick))
	tools := map[string]*ToolFigures{}
	for line, err := range audit.Read(audit.Dir(s.Dirs), filter) {
		if err != nil {
			return MetricsOutput{}, err
		}
		if err := ctx.Err(); err != nil {
			return MetricsOutput{}, err
		}
		call := line.Summary()
		if tools[call.Tool] == nil {
			tools[call.Tool] = &ToolFigures{Tool: call.Tool}
		}
		tools[call.Tool].add(call)
		out.Total.add(call)
		if in.Steps > 0 {
			index := int(call.Time.Sub(out.Since) / step)
			out.Series[min(max(index, 0), in.Steps-1)].add(call)
		}
	}

	out.Total.finish()
	for i := range out.Series {
		out.Series[i].Time = out.Since.Add(time.Duration(i) * step)
		out.Series[i].Until = out.Series[i].Time.Add(step - audit.Tick)
		out.Series[i].finish()
	}
	if in.Steps > 0 {
		out.Series[in.Steps-1].Until = out.Until // the last step also has what the division left over
	}
	out.Busiest = busiest(tools)
	return out, nil
}

// oldestCall returns when the first call that the filter picks was made, or the zero time.
func (s auditService) oldestCall(filter audit.Filter) time.Time {
	for line, err := range audit.Read(audit.Dir(s.Dirs), filter) {
		if err == nil { // the count meets the same error, and reports it
			return line.Summary().Time
		}
	}
	return time.Time{}
}

// busiest returns the figures of the tools with the most calls.
func busiest(tools map[string]*ToolFigures) []ToolFigures {
	sorted := slices.SortedFunc(maps.Values(tools), func(a, b *ToolFigures) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Tool, b.Tool))
	})
	var kept []ToolFigures
	for _, tool := range sorted[:min(len(sorted), busiestKept)] {
		tool.finish()
		kept = append(kept, *tool)
	}
	return kept
}

func (f *Figures) add(call audit.Summary) {
	f.Calls++
	if call.Decision == audit.Deny {
		f.Refused++ // its duration is how long it waited for a person
		return
	}
	if call.Failed {
		f.Errors++
	}
	if call.Milliseconds != nil {
		f.durations = append(f.durations, *call.Milliseconds)
	}
}

func (f *Figures) finish() {
	if len(f.durations) == 0 {
		return
	}
	slices.Sort(f.durations)
	nearestRank := func(share float64) *float64 {
		return new(f.durations[int(math.Ceil(share*float64(len(f.durations))))-1])
	}
	f.MedianMs, f.P95Ms = nearestRank(0.5), nearestRank(0.95)
	f.durations = nil
}
