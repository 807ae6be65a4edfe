package main

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"aura/config/diag"
	"aura/runtime/control"
	"aura/runtime/gate/audit"
)

const (
	auditRows = 50
	// auditArguments is how much of a call's arguments a row shows in a pipe, where the table cuts nothing.
	auditArguments = 200
)

func auditCommands() []command {
	return []command{{
		name:    "audit",
		summary: "Show the record of tool calls",
		details: "Shows this project's newest 50 calls, refused ones too. --json prints one whole record a line, " +
			"and all of them unless --limit is given.",
		examples: []string{
			"aura audit",
			"aura audit --decision deny --since 2h",
			"aura audit --failed --search orders.csv",
			"aura audit --tool 'db__*' --json",
			"aura audit -f",
		},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "server", Usage: "only calls to `SERVER`"},
			&cli.StringFlag{Name: "tool", Usage: "only calls to tools that match `GLOB`"},
			&cli.StringFlag{Name: "client", Usage: "only calls by `CLIENT`"},
			&cli.StringFlag{Name: "user", Usage: "only calls by the token or signed-in person `NAME`"},
			&cli.StringFlag{
				Name:  "decision",
				Usage: "only calls that ran, did not, needed approval, or got none: `allow|deny|ask|unapproved`",
			},
			switchFlag("failed", "only calls that ran and ended in an error"),
			&cli.StringFlag{Name: "search", Usage: "only calls with `TEXT` in their arguments, in any case"},
			&cli.StringFlag{Name: "since", Usage: "only calls from `TIME` on: an age such as 2h or 7d, or a date"},
			&cli.StringFlag{Name: "until", Usage: "only calls up to `TIME`"},
			&cli.IntFlag{
				Name:        "limit",
				Aliases:     []string{"n"},
				Usage:       "show the newest `N` calls; 0 shows all",
				DefaultText: "50",
			},
			switchFlag("all", "show the calls of every project"),
			switchFlag("follow", "go on to show calls as they end", "f"),
		},
		json: true,
		run:  runAudit,
	}}
}

func runAudit(c *invocation) error {
	filter, err := auditFilter(c)
	if err != nil {
		return err
	}
	dir := audit.Dir(c.dirs)
	out := bufio.NewWriterSize(c.stdout, 64<<10)
	flush := func() { _ = out.Flush() } // the next write reports a failure
	defer flush()                       // the lines before a failure are still shown
	switch {
	case c.flags.Bool("follow"):
		return streamAudit(c, out, audit.Follow(c.ctx, dir, filter, flush), filter)
	case c.wantsJSON() || filter.Limit == 0:
		return streamAudit(c, out, audit.Read(dir, filter), filter)
	default:
		return printAuditTable(c, audit.Read(dir, filter), filter)
	}
}

// auditFilter reads which calls to show from the flags.
func auditFilter(c *invocation) (audit.Filter, error) {
	filter, err := perform(c, c.ops.Audit.Filter, control.AuditScope{
		Server:   c.flags.String("server"),
		Tool:     c.flags.String("tool"),
		Client:   c.flags.String("client"),
		User:     c.flags.String("user"),
		Decision: c.flags.String("decision"),
		Failed:   c.flags.Bool("failed"),
		Search:   c.flags.String("search"),
		Since:    c.flags.String("since"),
		Until:    c.flags.String("until"),
	})
	if err != nil {
		return filter, c.usagef("%v", err)
	}
	if c.flags.Bool("all") {
		filter.Project = nil
	}
	filter.Limit = c.flags.Int("limit")
	if filter.Limit < 0 {
		return filter, c.usagef("--limit takes a number from 0 up")
	}
	exportsAll := c.wantsJSON() && !c.flags.Bool("follow")
	if !c.flags.IsSet("limit") && !exportsAll {
		filter.Limit = auditRows
	}
	return filter, nil
}

func streamAudit(c *invocation, out *bufio.Writer, lines iter.Seq2[audit.Line, error], filter audit.Filter) error {
	for line, err := range lines {
		if err != nil {
			return err
		}
		if err := writeAuditLine(c, out, line, filter); err != nil {
			return err
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeAuditLine is for output of no set length, which cannot wait to be laid out as a table.
func writeAuditLine(c *invocation, out *bufio.Writer, line audit.Line, filter audit.Filter) error {
	if c.wantsJSON() {
		_, err := out.Write(append(line.AppendJSON(out.AvailableBuffer()), '\n'))
		return err
	}
	record, err := line.Record()
	if err != nil {
		return err
	}
	for i, cell := range auditRow(record, filter) {
		if i > 0 {
			_, _ = out.WriteString("  ") // a bufio.Writer keeps its first error for the last write to report
		}
		_, _ = out.WriteString(string(c.paint(styleOf(cell), diag.Escape(cell))))
	}
	return out.WriteByte('\n')
}

func printAuditTable(c *invocation, lines iter.Seq2[audit.Line, error], filter audit.Filter) error {
	var rows [][]string
	for line, err := range lines {
		if err != nil {
			return err
		}
		record, err := line.Record()
		if err != nil {
			return err
		}
		rows = append(rows, auditRow(record, filter))
	}
	header := []string{"TIME", "CLIENT", "TOOL", "DECISION", "TOOK", "WHY", "ARGUMENTS"}
	switch {
	case len(rows) == 0 && filter.Project == nil:
		c.notef("No calls match.")
	case len(rows) == 0:
		c.notef("No calls of this project match; --all looks at every project.")
	case filter.Project == nil:
		c.printTable(slices.Insert(header, 1, "PROJECT"), rows)
	default:
		c.printTable(header, rows)
	}
	if len(rows) == filter.Limit && !c.flags.IsSet("limit") {
		c.notef("These are the newest %d; --limit shows more.", filter.Limit)
	}
	return nil
}

func auditRow(record audit.Record, filter audit.Filter) []string {
	took, why, arguments := "no result", record.Rule, string(record.Arguments)
	if record.Milliseconds != nil {
		took = fmt.Sprintf("%.1f ms", *record.Milliseconds)
		if record.Failed {
			took += ", failed"
		}
	}
	if record.Answer != "" {
		why = "asked, " + record.Answer + ": " + why
	}
	if len(arguments) > auditArguments {
		arguments = fmt.Sprintf("%.*s…", auditArguments, arguments)
	}
	row := []string{
		record.Time.Local().Format(time.DateTime),
		cmp.Or(record.User, record.Client),
		record.Tool,
		string(record.Decision),
		took,
		why,
		arguments,
	}
	if filter.Project == nil {
		row = slices.Insert(row, 1, cmp.Or(record.Project, "-"))
	}
	return row
}
