package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"aura/config/diag"
	"aura/config/jsonc"
	"aura/schemas"
)

// schema is compiled when the first file is checked, and then serves every reload.
var schema = jsonc.NewSchema(schemas.Config(), map[string]string{
	"mcp": "server", "marketplaces": "marketplace", "toolsets": "toolset", "roles": "role", "rules": "rule",
})

// check finds the faults that show in this layer alone.
func (l *Layer) check() {
	l.checkSections()
	for _, entry := range l.root.Get("mcp").Members() {
		l.checkEntry(entry)
	}
	for _, source := range l.root.Get("marketplaces").Members() {
		l.checkText(source)
	}
	for _, toolset := range l.root.Get("toolsets").Members() {
		l.checkGlobs(toolset.Items()...)
	}
	l.checkPermissions(l.root.Get("permissions"))
	l.checkTelemetry(l.root.Get("telemetry"))
	if age := l.root.Get("minimumAge"); age.Is(jsonc.String) {
		if _, err := ParseAge(age.Text); err != nil {
			l.invalid(age, err, `write it as "12h", "3d" or "2w", or "0" to turn it off`)
		}
	}
	if sandbox := l.root.Get("sandbox"); l.Scope == Project && sandbox.Str() == "off" {
		l.report(
			diag.Warningf(sandbox.Position(), "no-effect", "a project cannot turn the sandbox off"),
			"set this in "+PersonalName+" or in the global file",
		)
	}
}

// checkSections runs the schema over what is aura's, and says what the rest is.
func (l *Layer) checkSections() {
	if !l.root.Is(jsonc.Object) {
		l.faults = append(l.faults, schema.Check(l.root)...)
		return
	}
	own := l.root.Emptied()
	for _, section := range l.root.Members() {
		name := section.Name()
		nested := name == "mcp" && section.Get("servers").Is(jsonc.Object) &&
			slices.ContainsFunc(section.Get("servers").Members(), defines)
		if nested || slices.Contains([]string{"mcpServers", "servers", "context_servers", "mcp_servers"}, name) {
			d := diag.Errorf(section.KeyPosition(), "other-dialect", "%q is another client's way to list servers", name)
			const hint = "aura lists them directly under \"mcp\": `aura import %s` converts this file"
			l.report(d, fmt.Sprintf(hint, filepath.Base(l.Path)))
		} else {
			own.Put(section)
		}
	}
	l.faults = append(l.faults, schema.Check(own)...)
	for _, section := range own.Members() {
		if name := section.Name(); schema.Tolerates(name) {
			hint := "remove it, unless Aura Work or opencode reads this file too"
			if name == "permission" || name == "tools" || name == "mode" {
				hint = "aura's own rules go under \"permissions\""
			}
			const message = "aura ignores %q, a setting of Aura Work and opencode"
			l.report(diag.Warningf(section.KeyPosition(), "ignored-field", message, name), hint)
		}
	}
}

func (l *Layer) checkEntry(entry *jsonc.Node) {
	for _, field := range entry.Members() {
		if field.Name() != "description" && field.Name() != "tools" {
			field.Walk(l.checkText)
		}
	}
	eachValue(entry, l.checkSecrets)
	l.checkGlobs(entry.Get("watch").Items()...)
	l.checkGlobs(entry.Get("tools", "include").Items()...)
	l.checkGlobs(entry.Get("tools", "exclude").Items()...)
	if env := entry.Get("env"); env != nil && entry.Get("environment") != nil {
		d := diag.Errorf(env.KeyPosition(), "conflict", `%s has both "env" and "environment"`, schema.Describe(entry))
		l.report(d, "they are one field: merge them")
	}
	l.checkCommand(entry.Get("command"))
	l.checkCommand(entry.Get("headersCommand"))
	l.checkHosts(entry.Get("access", "network").Items())
	if timeout := entry.Get("timeout"); timeout.Is(jsonc.String) || timeout.Is(jsonc.Number) {
		if _, err := duration(timeout.Text); err != nil {
			l.invalid(timeout, err, `give milliseconds, or text such as "90s", "5m" or "1h"`)
		}
	}
	if address := entry.Get("url"); address.Is(jsonc.String) && address.Text != "" && !webAddress(address.Text) {
		problem := errors.New("is not an http or https address")
		l.invalid(address, problem, `write it in full, such as "https://example.com/mcp"`)
	}
	for _, header := range entry.Get("headers").Members() {
		if strings.ContainsAny(header.Text, "\r\n") {
			l.invalid(header, errors.New("holds a line break"), "a header's value is one line")
		}
	}
}

func (l *Layer) checkCommand(command *jsonc.Node) {
	if command.Is(jsonc.String) && command.Text != "" {
		if _, err := l.commandWords(command); err != nil {
			l.invalid(command, err, `write it as a list, such as ["node", "server.js"] or ["sh", "-c", "…"]`)
		}
		return
	}
	words := command.Items()
	if len(words) > 0 && words[0].Is(jsonc.String) && strings.TrimSpace(words[0].Text) == "" {
		l.invalid(words[0], errors.New("is empty"), "the first item is the program to run")
	}
}

// webAddress reports whether text may be an http or https URL once its placeholders are filled in.
func webAddress(text string) bool {
	if found := scan(text); len(found) > 0 {
		known := strings.ToLower(text[:found[0].start])
		return slices.ContainsFunc([]string{"http://", "https://"}, func(scheme string) bool {
			return strings.HasPrefix(known, scheme) || strings.HasPrefix(scheme, known)
		})
	}
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func (l *Layer) checkPermissions(permissions *jsonc.Node) {
	lifted := []*jsonc.Node{permissions.Get("tools"), permissions.Get("rules")}
	for _, tool := range permissions.Get("tools").Members() {
		l.checkGlobs(tool.Key)
		lifted = append(lifted, tool)
	}
	for _, n := range lifted {
		if n.Is(jsonc.Null) {
			l.report(
				diag.Warningf(n.Position(), "no-effect", "null removes no permission: they add up across layers"),
				"change it in the file that states it",
			)
		}
	}
	for _, rule := range permissions.Get("rules").Items() {
		l.checkGlobs(rule.Get("tool"))
		l.checkLimit(rule.Get("limit"))
		for _, tests := range rule.Get("when").Members() {
			l.checkGlobs(tests.Get("glob"))
			l.checkText(tests.Get("glob"))
			l.checkText(tests.Get("outside"))
			pattern := tests.Get("regex")
			_, err := regexp.Compile(pattern.Str())
			if fault, ok := errors.AsType[*syntax.Error](err); ok {
				problem := fmt.Errorf("is not a regular expression: %s", fault.Code)
				l.invalid(pattern, problem, "the syntax is RE2, which has no lookaround or backreferences")
			}
		}
	}
}

func (l *Layer) checkGlobs(globs ...*jsonc.Node) {
	for _, glob := range globs {
		if glob.Is(jsonc.String) && !doublestar.ValidatePattern(glob.Text) {
			l.report(
				diag.Errorf(glob.Position(), "invalid-value", "%q is not a valid glob", glob.Text),
				`close each [ and {, or put \\ before it`,
			)
		}
	}
}

func (l *Layer) invalid(n *jsonc.Node, problem error, hint string) {
	l.report(diag.Errorf(n.Position(), "invalid-value", "%s %v", schema.Describe(n), problem), hint)
}
