package config

import (
	"slices"
	"strings"

	"aura/config/credential"
	"aura/config/diag"
	"aura/config/jsonc"
)

// LiteralSecrets returns the credentials that are written out in a value, as opposed to given by a placeholder.
// Name is what the value is given as, as for credential.Find.
func LiteralSecrets(name, value string) []credential.Span {
	// Each placeholder is blanked with a mark that no credential holds, but for its default, which may be one.
	const mark = "\x00"
	masked := []byte(value)
	var spans []credential.Span
	for _, p := range scan(value) {
		if p.end == 0 {
			return nil
		}
		copy(masked[p.start:], strings.Repeat(mark, p.end-p.start))
		if !strings.Contains(p.Default, "{") {
			at := p.end - len("}") - len(p.Default)
			for _, span := range credential.Find(p.Name, p.Default) {
				spans = append(spans, credential.Span{Start: at + span.Start, End: at + span.End})
			}
		}
	}
	for _, span := range credential.Find(name, string(masked)) {
		if !slices.Contains(masked[span.Start:span.End], mark[0]) {
			spans = append(spans, span)
		}
	}
	slices.SortFunc(spans, func(a, b credential.Span) int { return a.Start - b.Start })
	return spans
}

// MaskSecrets returns a value with *** for each of its LiteralSecrets.
func MaskSecrets(name, value string) string {
	var out strings.Builder
	copied := 0
	for _, span := range LiteralSecrets(name, value) {
		out.WriteString(value[copied:span.Start] + "***")
		copied = span.End
	}
	return out.String() + value[copied:]
}

// checkSecrets warns of the secrets in a committed file, and keeps those of any file out of what diagnostics quote.
func (l *Layer) checkSecrets(entry *jsonc.Node) {
	check := func(name string, n *jsonc.Node) {
		if !n.Is(jsonc.String) {
			return
		}
		spans := LiteralSecrets(name, n.Text)
		if len(spans) == 0 {
			return
		}
		at := n.PositionOf(n.Text[spans[0].Start:spans[0].End])
		if len(l.secrets) < jsonc.MaxFaults {
			for _, span := range spans {
				l.secrets = append(l.secrets, n.Text[span.Start:span.End])
			}
		}
		if l.Scope == Project {
			// The quote may hold only the start of a long secret, which a search for the whole would miss.
			at.Quote.Text = at.Quote.Text[:at.Quote.From] + strings.Repeat("*", at.Quote.To-at.Quote.From) + at.Quote.Text[at.Quote.To:]
			l.report(diag.Warningf(at, "literal-secret", "%s looks like a secret, in a file that is meant to be committed", schema.Describe(n)),
				"write {secret:NAME} and run `aura secret set NAME`, or write {env:NAME}")
		}
	}
	for _, field := range entry.Members() {
		check("", field)
		for _, member := range field.Members() {
			if field.Name() != "tools" {
				check(member.Name(), member)
			}
		}
		if field.Is(jsonc.Array) {
			words := field.Strings()
			for i, item := range field.Children {
				check(credential.Flag(words, i), item)
			}
		}
	}
}

// hideSecrets stars the secrets in a diagnostic's source line, which may end up in the log of a CI run.
func (l *Layer) hideSecrets(quote *diag.Quote) {
	for _, secret := range l.secrets {
		if strings.Contains(quote.Text, secret) {
			quote.Text = strings.ReplaceAll(quote.Text, secret, strings.Repeat("*", len(secret)))
		}
	}
	for _, span := range LiteralSecrets("", quote.Text) {
		quote.Text = quote.Text[:span.Start] + strings.Repeat("*", span.End-span.Start) + quote.Text[span.End:]
	}
}
