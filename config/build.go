package config

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"aura/config/jsonc"
)

// builder turns the merged tree into a Config. It passes over values of the wrong type, which the schema has reported.
type builder struct {
	*Config
	layers map[*jsonc.Document]*Layer
}

func (b builder) build() {
	b.Servers = map[string]*Server{}
	b.Marketplaces = map[string]Setting{}
	b.Toolsets = map[string][]string{}
	for _, entry := range b.merged.Get("mcp").Members() {
		if defines(entry) {
			b.Servers[entry.Name()] = b.server(entry)
		}
	}
	for _, source := range b.merged.Get("marketplaces").Members() {
		if source.Set() {
			b.Marketplaces[source.Name()] = b.setting(source)
		}
	}
	for _, toolset := range b.merged.Get("toolsets").Members() {
		if toolset.Set() {
			b.Toolsets[toolset.Name()] = toolset.Strings()
		}
	}
	b.Roles = b.roles()
	if sandbox := b.merged.Get("sandbox"); sandbox.Set() {
		b.Sandbox = b.setting(sandbox)
		b.SandboxOff = sandbox.Text == "off"
		b.ForbidUnconfined = sandbox.Text == "required"
	}
	b.MinimumAge = DefaultMinimumAge
	if age, err := ParseAge(b.merged.Get("minimumAge").Str()); err == nil {
		b.MinimumAge = age
	}
	b.MaxResult = optionalInteger(b.merged.Get("maxResult"))
	if mode := b.merged.Get("permissions", "mode"); mode.Set() {
		b.Permissions.Mode = Mode(mode.Text)
		b.Permissions.ModeAt = mode.Position()
	}
	for _, layer := range b.Layers {
		if requires := layer.root.Get("requires"); requires.Set() {
			b.Requires = append(b.Requires, b.setting(requires))
		}
		b.Permissions.Rules = append(b.Permissions.Rules, layer.rules()...)
	}
}

func (b builder) server(entry *jsonc.Node) *Server {
	layer := b.layers[entry.Doc]
	oauth, tools := entry.Get("oauth"), entry.Get("tools")
	s := &Server{
		At: entry.KeyPosition(), Scope: layer.Scope, entry: entry,

		Environment: b.textMap(entry.Get("environment")),
		EnvFiles:    b.texts(entry.Get("envFile")),
		Cwd:         layer.text(""),

		URL:       b.text(entry.Get("url")),
		Headers:   b.textMap(entry.Get("headers")),
		Transport: entry.Get("transport").Str(),
		OAuth: OAuth{
			Disabled:          oauth.False(),
			ClientID:          b.text(oauth.Get("clientId")),
			ClientSecret:      b.text(oauth.Get("clientSecret")),
			ClientMetadataURL: oauth.Get("clientMetadataUrl").Str(),
			CallbackPort:      integer(oauth.Get("callbackPort")),
			RedirectURI:       oauth.Get("redirectUri").Str(),
			Issuer:            oauth.Get("issuer").Str(),
			NoResource:        oauth.Get("resource").False(),
			PKCE:              oauth.Get("pkce").Str() == "true",
			Parameters:        b.textMap(oauth.Get("parameters")),
			ClientCredentials: oauth.Get("grant").Str() == "client_credentials",
			PrivateKey:        b.text(oauth.Get("privateKey")),
		},
		TLS:            TLS{Certificate: b.text(entry.Get("tls", "certificate")), Key: b.text(entry.Get("tls", "key"))},
		HeadersCommand: b.command(entry.Get("headersCommand")),

		Use:     entry.Get("use").Str(),
		Version: entry.Get("version").Str(),
		Inputs:  b.textMap(entry.Get("inputs")),
		Spec:    b.text(entry.Get("spec")),

		Disabled: entry.Get("enabled").False(),
		Eager:    entry.Get("start").Str() == "eager",
		Shared:   flag(entry.Get("shared")),
		Serial:   flag(entry.Get("serial")),
		Tools:    ToolFilter{Include: tools.Get("include").Strings(), Exclude: tools.Get("exclude").Strings()},
		Prefix:   flag(entry.Get("prefix")),
		Pin:      flag(entry.Get("pin")),
		Watch:    b.texts(entry.Get("watch")),
		Access:   b.access(entry.Get("access")),
	}
	if command := entry.Get("command"); command.Set() {
		s.Command = append(b.command(command), b.texts(entry.Get("args"))...)
	} else {
		s.Args = b.texts(entry.Get("args"))
	}
	if resource := oauth.Get("resource"); resource.Is(jsonc.String) {
		s.OAuth.Resource = resource.Text
	}
	if cwd := entry.Get("cwd"); cwd.Set() {
		s.Cwd = b.text(cwd)
	}
	for _, scopes := range append(oauth.Get("scopes").Strings(), oauth.Get("scope").Str()) {
		s.OAuth.Scopes = append(s.OAuth.Scopes, strings.Fields(scopes)...)
	}
	for name, renamed := range b.textMap(tools.Get("rename")) {
		if s.Tools.Rename == nil {
			s.Tools.Rename = map[string]string{}
		}
		s.Tools.Rename[name] = renamed.Value
	}
	s.MaxResult = optionalInteger(entry.Get("maxResult"))
	s.Timeout, _ = duration(entry.Get("timeout").Str())
	return s
}

// command returns the words of a command, which is a list or a line to split.
func (b builder) command(command *jsonc.Node) []Text {
	if !command.Set() {
		return nil
	}
	layer := b.layers[command.Doc]
	words, _ := layer.commandWords(command) // a line that cannot be split is reported when its file is checked
	var texts []Text
	for _, word := range words {
		texts = append(texts, layer.text(word))
	}
	return texts
}

func (l *Layer) rules() []Rule {
	var rules []Rule
	for _, tool := range l.root.Get("permissions", "tools").Members() {
		if tool.Set() {
			rule := Rule{At: tool.KeyPosition(), Scope: l.Scope, Tool: tool.Name(), Action: Action(tool.Text)}
			rules = append(rules, rule)
		}
	}
	for _, n := range l.root.Get("permissions", "rules").Items() {
		rule := Rule{
			At:     n.Position(),
			Scope:  l.Scope,
			Tool:   n.Get("tool").Str(),
			Action: Action(n.Get("action").Str()),
			Reason: n.Get("reason").Str(),
		}
		for _, member := range n.Get("when").Members() {
			for _, test := range member.Members() {
				operand := test.Str()
				if test.Name() == "equals" {
					operand = string(test.JSON())
				}
				condition := Condition{Path: member.Name(), Test: test.Name(), Operand: l.text(operand)}
				rule.When = append(rule.When, condition)
			}
		}
		if rule.Action != "" && rule.Action != Limit {
			rules = append(rules, rule)
		}
		if rate, err := ParseRate(n.Get("limit").Str()); err == nil {
			rule.Action = Limit
			rule.Rate = rate
			rules = append(rules, rule)
		}
	}
	return rules
}

func (b builder) setting(n *jsonc.Node) Setting {
	return Setting{Text: b.text(n), At: n.Position(), Scope: b.layers[n.Doc].Scope}
}

func (b builder) text(n *jsonc.Node) Text {
	if !n.Set() {
		return Text{}
	}
	return b.layers[n.Doc].text(n.Text)
}

// texts is nil only for a list that is absent: an empty "watch" turns watching off.
func (b builder) texts(n *jsonc.Node) []Text {
	if !n.Set() {
		return nil
	}
	texts := []Text{}
	for _, item := range n.Items() {
		texts = append(texts, b.text(item))
	}
	return texts
}

func (b builder) textMap(n *jsonc.Node) map[string]Text {
	var texts map[string]Text
	for _, member := range n.Members() {
		if !member.Set() {
			continue
		}
		if texts == nil {
			texts = map[string]Text{}
		}
		texts[member.Name()] = b.text(member)
	}
	return texts
}

func flag(n *jsonc.Node) *bool {
	if !n.Is(jsonc.Boolean) {
		return nil
	}
	return new(n.True())
}

func optionalInteger(n *jsonc.Node) *int {
	if !n.Is(jsonc.Number) {
		return nil
	}
	return new(integer(n))
}

// integer also reads 443.0, which the schema counts as whole.
func integer(n *jsonc.Node) int {
	number, _ := strconv.ParseFloat(n.Str(), 64)
	return int(number)
}

// duration reads milliseconds, or text such as "90s" or "1m 30s".
func duration(text string) (time.Duration, error) {
	if ms, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(ms, 'f', 3, 64) + "ms"
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < time.Millisecond {
		return 0, errors.New("is not a length of time")
	}
	return d, nil
}
