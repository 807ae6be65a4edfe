package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// median returns the median time of f, after one round that warms up.
func median(rounds int, f func()) time.Duration {
	return medianOf(rounds, func() time.Duration { return timed(f) })
}

// medianOf is median for work that reads its own clock.
func medianOf(rounds int, f func() time.Duration) time.Duration {
	f()
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = f()
	}
	return middle(times)
}

func middle[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// show prints a time to about three digits.
func show(d time.Duration) string {
	value, unit := d.Seconds(), "s"
	for _, smaller := range []string{"ms", "µs", "ns"} {
		if value < 1 {
			value, unit = value*1000, smaller
		}
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

type mebibytes float64

func (m mebibytes) String() string { return fmt.Sprintf("%.1f MiB", float64(m)) }

// A table is what a section reports.
type table struct {
	rows  [][]string
	notes []string
}

// info reports a figure that has no target.
func (t *table) info(work, measured string) {
	t.rows = append(t.rows, []string{work, "", measured, ""})
}

// target reports a figure against its target.
func (t *table) target(work, target, measured string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	t.rows = append(t.rows, []string{work, target, measured, verdict})
}

// under reports a time against its limit.
func (t *table) under(work string, took, limit time.Duration) {
	t.target(work, "under "+show(limit), show(took), took < limit)
}

// within reports a time that may be at most so many times that of another, which is named.
func (t *table) within(work string, took time.Duration, times float64, other string, base time.Duration) {
	ratio := float64(took) / float64(base)
	target := fmt.Sprintf("at most %gx %s", times, other)
	measured := fmt.Sprintf("%s, %.2fx of %s", show(took), ratio, show(base))
	t.target(work, target, measured, ratio <= times)
}

// scales reports the time on ten times the input, which may be at most ten times the usual.
func (t *table) scales(work string, tenfold, usual time.Duration) {
	t.within(work, tenfold, 10, "a tenth of them", usual)
}

// atTenTimes reports some work at a usual size, and at ten times that. The unit completes "20 …".
func (t *table) atTenTimes(size int, unit string, measure func(size int) []timing) {
	usual, tenfold := measure(size), measure(10*size)
	for i, m := range usual {
		t.info(fmt.Sprintf("%s, %d %s", m.work, size, unit), show(m.took))
		t.scales(fmt.Sprintf("%s, %d %s", m.work, 10*size, unit), tenfold[i].took, m.took)
	}
}

// note adds a paragraph, or another table, below the table.
func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) print(w io.Writer, title string) {
	fmt.Fprintf(w, "\n## %s\n", title)
	if len(t.rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", markdown([]string{"Work", "Target", "Measured", "Result"}, t.rows))
	}
	for _, note := range t.notes {
		fmt.Fprintf(w, "\n%s\n", note)
	}
}

func markdown(head []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{line(head), strings.Repeat("|---", len(head)) + "|"}
	for _, row := range rows {
		lines = append(lines, line(row))
	}
	return strings.Join(lines, "\n")
}
