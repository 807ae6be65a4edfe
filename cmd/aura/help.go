package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const (
	tagline = "a project's MCP servers: declared in one file, locked, and served behind one endpoint"

	appHelp = `aura: {{.Usage}}

Usage: aura [-C DIR] COMMAND [ARGUMENTS] [FLAGS]
{{range .VisibleCategories}}
{{slice .Name 1}}:{{range .VisibleCommands}}
  {{printf "%-12s" .Name}} {{.Usage}}{{end}}
{{end}}
Start with "aura init", or with "aura import" if other tools already list your servers.
"aura COMMAND --help" shows a command's flags and examples; "aura --version" shows the version.
`
	groupHelp = `{{.Usage}}

Usage: {{.HelpName}} COMMAND

Commands:{{range .VisibleCommands}}
  {{.Name}}{{"\t"}}{{.Usage}}{{end}}

"{{.HelpName}} COMMAND --help" shows a command's flags and examples.
`
	commandHelp = `{{.Usage}}

Usage: {{.UsageText}}

{{.Description}}
`
)

// A section is a heading of the help, with the commands and groups under it.
type section struct {
	title string
	words []string
}

func sections() []section {
	return []section{
		{"Set up", []string{"init", "import", "connect", "disconnect", "hook", "completion"}},
		{
			"Configure",
			[]string{
				"mcp",
				"validate",
				"diff",
				"config",
				"trust",
				"untrust",
				"lock",
				"marketplace",
				"secret",
				"schema",
				"cache",
				"data",
			},
		},
		{
			"Run",
			[]string{
				"serve",
				"tools",
				"call",
				"test",
				"resources",
				"prompts",
				"up",
				"down",
				"status",
				"logs",
				"doctor",
				"ui",
			},
		},
		{"Check packages", []string{"scan", "sbom"}},
		{"Control access", []string{"approve", "deny", "permissions", "policy", "audit", "token"}},
	}
}

func groupSummary(word string) string {
	return map[string]string{
		"mcp":         "Find, install, add, update and remove servers",
		"marketplace": "Manage the sources that servers are installed from",
		"secret":      "Store the secrets that servers need",
		"token":       "Manage bearer tokens for HTTP clients",
		"data":        "Adopt or free what is stored for projects that are gone",
		"cache":       "Manage installed packages",
	}[word]
}

// newApp returns the library's application, with its surprising defaults turned off.
func newApp(out *console) *cli.App {
	return &cli.App{
		Name:                      "aura",
		HelpName:                  "aura",
		Usage:                     tagline,
		CustomAppHelpTemplate:     appHelp,
		Writer:                    out.stdout,
		ErrWriter:                 out.stderr,
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // the default exits, with statuses of its own
	}
}

// leaf is the command as the library runs it.
func (cmd *command) leaf(action cli.ActionFunc) *cli.Command {
	return &cli.Command{
		Name: cmd.name, Usage: cmd.summary, UsageText: cmd.usage(), Flags: cmd.allFlags(),
		HideHelpCommand: true, CustomHelpTemplate: commandHelp, Action: action,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return cmd.usagef("%s", flagFault(err)) },
	}
}

// index is the tree of names and summaries from which the library writes the help of aura and of each group.
func index(all []command) []*cli.Command {
	var top []*cli.Command
	for _, word := range wordsAfter(all, nil) {
		entry := &cli.Command{
			Name:               word,
			Usage:              summaryOf(all, word),
			HideHelpCommand:    true,
			CustomHelpTemplate: groupHelp,
		}
		for _, below := range wordsAfter(all, []string{word}) {
			entry.Subcommands = append(
				entry.Subcommands,
				&cli.Command{Name: below, Usage: summaryOf(all, word+" "+below)},
			)
		}
		top = append(top, entry)
	}
	arrange(top)
	return top
}

// summaryOf describes a command or a group.
func summaryOf(all []command, name string) string {
	if at := slices.IndexFunc(all, func(cmd command) bool { return cmd.name == name }); at >= 0 {
		return all[at].summary
	}
	return groupSummary(name)
}

// arrange puts top-level commands in the order of the sections. The library sorts headings by name, so each starts
// with a digit that the template leaves out.
func arrange(top []*cli.Command) {
	var order []string
	for _, cmd := range top {
		cmd.Category = "9Other"
	}
	for i, section := range sections() {
		order = append(order, section.words...)
		for _, cmd := range top {
			if slices.Contains(section.words, cmd.Name) {
				cmd.Category = string(rune('1'+i)) + section.title
			}
		}
	}
	slices.SortStableFunc(
		top,
		func(a, b *cli.Command) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) },
	)
}

// description is a command's help from its usage line down.
func (cmd *command) description(all []command) string {
	var text strings.Builder
	if cmd.details != "" {
		text.WriteString(cmd.details + "\n\n")
	}
	if below := wordsAfter(all, []string{cmd.name}); below != nil {
		text.WriteString("Commands:\n")
		for _, word := range below {
			text.WriteString("  " + word + "\t" + summaryOf(all, cmd.name+" "+word) + "\n")
		}
		text.WriteString("\n")
	}
	text.WriteString("Flags:\n")
	for _, flag := range cmd.allFlags() {
		if described, ok := flag.(cli.DocGenerationFlag); ok && isVisible(flag) {
			spelling, meaning := describeFlag(described)
			text.WriteString("  " + spelling + "\t" + meaning + "\n")
		}
	}
	return text.String() + "\nExamples:\n  " + strings.Join(cmd.examples, "\n  ")
}

// describeFlag stands in for the library's wording, which spells a repeatable flag twice and shows empty defaults.
func describeFlag(flag cli.DocGenerationFlag) (spelling, meaning string) {
	var names []string
	for _, name := range flag.Names() {
		names = append(names, dashed(name))
	}
	spelling, meaning = strings.Join(names, ", "), strings.ReplaceAll(flag.GetUsage(), "`", "")
	if !flag.TakesValue() {
		return spelling, meaning
	}
	if usual := strings.Trim(flag.GetDefaultText(), `"`); !slices.Contains([]string{"", "0", "0s"}, usual) {
		meaning += " (default: " + usual + ")"
	}
	return spelling + " " + placeholder(flag), meaning
}

func isVisible(flag cli.Flag) bool {
	visible, ok := flag.(cli.VisibleFlag)
	return !ok || visible.IsVisible()
}

// flagFault rewords the flag package's complaint about a value, which spells each flag with one dash.
func flagFault(err error) string {
	if found := regexp.MustCompile(`^invalid (?:boolean )?value (".*") for (?:flag )?-([\w-]+): `).
		FindStringSubmatch(err.Error()); found != nil {
		return dashed(found[2]) + " cannot be " + found[1]
	}
	return err.Error()
}
