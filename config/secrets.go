package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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
				spans = append(spans, credential.Span{Start: at + span.Start, End: at + span.End, Name: span.Name})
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

// ReplaceSecrets returns a server's definition with what replace gives in place of each literal secret.
// Replace is told the name that the secret is given as, which may be empty.
func ReplaceSecrets(definition jsontext.Value, replace func(name, secret string) string) jsontext.Value {
	doc, _ := jsonc.Parse("", definition)
	if doc == nil {
		return definition
	}
	splitQuoted(doc.Root)
	replaceSecrets(doc.Root, replace)
	return doc.Root.JSON()
}

// splitQuoted makes a list of a command line with quotes or escapes within a secret.
// A line is split before its placeholders are filled in, so the stored value must be without them.
func splitQuoted(entry *jsonc.Node) {
	command := entry.Get("command")
	if !command.Is(jsonc.String) || entry.Get("args").Set() {
		return
	}
	quoted := func(span credential.Span) bool { return strings.ContainsAny(command.Text[span.Start:span.End], `\"'`) }
	if !slices.ContainsFunc(LiteralSecrets("", command.Text), quoted) {
		return
	}
	_ = splitLine(command) // an entry whose line cannot be split is refused when it is checked
}

// splitLine turns a command line into the list of its words.
func splitLine(line *jsonc.Node) error {
	words, err := SplitCommand(line.Text)
	if err != nil {
		return err
	}
	line.Kind, line.Text = jsonc.Array, ""
	for _, word := range words {
		line.Children = append(line.Children, &jsonc.Node{Kind: jsonc.String, Text: word, Parent: line})
	}
	return nil
}

func replaceSecrets(entry *jsonc.Node, replace func(name, secret string) string) {
	eachValue(entry, func(name string, n *jsonc.Node) {
		var out strings.Builder
		copied := 0
		for _, span := range LiteralSecrets(name, n.Text) {
			out.WriteString(n.Text[copied:span.Start] + replace(span.Name, n.Text[span.Start:span.End]))
			copied = span.End
		}
		n.Text = out.String() + n.Text[copied:]
	})
}

// Summary says what kind of server this is, and in one line what it runs or reaches, with literal secrets masked.
func (s *Server) Summary() (kind, text string) {
	kind, words := "local", s.Command
	switch {
	case s.Use != "":
		return "marketplace", strings.TrimSuffix(s.Use+"@"+s.Version, "@")
	case s.Spec.Value != "":
		kind, words = "openapi", []Text{s.Spec}
	case s.URL.Value != "":
		kind, words = "remote", []Text{s.URL}
	}
	values := make([]string, len(words))
	for i, word := range words {
		values[i] = word.Value
	}
	shown := make([]string, len(values))
	for i, value := range values {
		for _, span := range slices.Backward(LiteralSecrets(credential.Label(values, i), value)) {
			value = value[:span.Start] + "***" + value[span.End:]
		}
		if value == "" || strings.ContainsAny(value, " \t\n\"'") {
			value = strconv.Quote(value)
		}
		shown[i] = value
	}
	return kind, strings.Join(shown, " ")
}

// checkSecrets warns of the secrets in a committed file, and keeps those of any file out of what diagnostics quote.
func (l *Layer) checkSecrets(name string, n *jsonc.Node) {
	var secrets []string
	for _, span := range LiteralSecrets(name, n.Text) {
		if secret := n.Text[span.Start:span.End]; !credential.StandIn(secret) {
			secrets = append(secrets, secret)
		}
	}
	if len(l.secrets) < jsonc.MaxFaults {
		l.secrets = append(l.secrets, secrets...)
	}
	if len(secrets) == 0 || l.Scope != Project {
		return
	}
	// The quote may hold only the start of a long secret, which a search for the whole would miss.
	at := n.PositionOf(secrets[0])
	at.Quote.Text = starred(at.Quote.Text, at.Quote.From, at.Quote.To)
	const message = "%s looks like a secret, in a file that is meant to be committed"
	warning := diag.Warningf(at, "literal-secret", message, schema.Describe(n))
	l.report(warning, "write {secret:NAME} and run `aura secret set NAME`, or write {env:NAME}")
}

// starred returns text with a star for each byte of a range.
func starred(text string, start, end int) string {
	return text[:start] + strings.Repeat("*", end-start) + text[end:]
}

// eachValue visits the strings of an entry that could be a credential, each with the name that it is given as.
func eachValue(entry *jsonc.Node, visit func(name string, n *jsonc.Node)) {
	text := func(name string, n *jsonc.Node) {
		if n.Is(jsonc.String) {
			visit(name, n)
		}
	}
	// A flag may end "command", and its value start "args".
	items := slices.Concat(entry.Get("command").Items(), entry.Get("args").Items(), entry.Get("headersCommand").Items())
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.Text
		text(credential.Label(words, i), item)
	}
	for _, field := range entry.Members() {
		switch field.Name() {
		case "url", "spec", "headersCommand":
			text("", field)
		case "access":
			for _, item := range field.Get("network").Items() {
				text("", item)
			}
		case "tls":
			text("", field.Get("key")) // a path, unless the key itself was pasted
		case "environment", "env", "headers", "inputs", "oauth":
			for _, member := range slices.Concat(field.Members(), field.Get("parameters").Members()) {
				text(member.Name(), member)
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
		quote.Text = starred(quote.Text, span.Start, span.End)
	}
}
