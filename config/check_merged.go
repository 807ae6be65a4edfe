package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"aura/config/diag"
	"aura/config/jsonc"
)

// mostSuggestions bounds the searches for a near name, each of which reads every server's.
const mostSuggestions = 100

// checker finds the faults that only the sum of the layers shows.
type checker struct {
	builder
	defined     []string        // the servers
	known       map[string]bool // these and the ones that a layer removes, also as they stand in a tool's name
	renamed     map[string]bool // the names that servers give their tools
	openEnded   bool            // some server may bring other servers, or tools with no prefix
	suggestions int
}

func (b builder) check() {
	c := checker{
		builder: b,
		defined: slices.Sorted(maps.Keys(b.Servers)),
		known:   map[string]bool{},
		renamed: map[string]bool{},
	}
	inToolName := strings.NewReplacer(" ", "_", ".", "_")
	for _, layer := range b.Layers {
		for _, name := range layer.Mentions() {
			c.known[name] = true
			c.known[inToolName.Replace(name)] = true
		}
	}
	for _, entry := range b.merged.Get("mcp").Members() {
		c.openEnded = c.openEnded || entry.Get("use").Set() || entry.Get("prefix").False()
		for _, name := range entry.Get("tools", "rename").Members() {
			c.renamed[name.Str()] = true
		}
		if defines(entry) {
			c.checkKind(entry)
		} else if entry.Is(jsonc.Object) {
			c.checkUndefined(entry)
		}
	}
	for _, toolset := range b.merged.Get("toolsets").Members() {
		c.checkToolset(toolset)
	}
	for _, role := range b.merged.Get("roles").Members() {
		c.checkRole(role)
	}
	for _, layer := range b.Layers {
		for _, tool := range layer.root.Get("permissions", "tools").Members() {
			c.checkRule(layer, tool.Key)
		}
		for _, rule := range layer.root.Get("permissions", "rules").Items() {
			c.checkRule(layer, rule.Get("tool"))
		}
	}
}

func (c *checker) report(d diag.Diagnostic, hints ...string) {
	c.Diagnostics = c.Diagnostics.Add(d.WithHint(hints...), 4*jsonc.MaxFaults)
}

func (c *checker) suggest(server string) string {
	c.suggestions++
	if c.suggestions > mostSuggestions {
		return ""
	}
	return diag.DidYouMean(server, c.defined)
}

func (c *checker) checkUndefined(entry *jsonc.Node) {
	name := entry.Name()
	const message = `server %q has no "command", "url", "use" or "spec"`
	d := diag.Errorf(entry.KeyPosition(), "missing-field", message, name)
	suggestion := c.suggest(name)
	misspelt := func(f *jsonc.Node) bool { return f.Set() && diag.Closest(f.Name(), definingFields()) != "" }
	switch {
	case slices.ContainsFunc(entry.Members(), misspelt):
		return // the misspelt field is the fault, and is reported
	case entry.Get("enabled").False() && suggestion == "":
		return // it turns off a server that only some people have
	case entry.Get("enabled").False(), c.layers[entry.Doc].Scope == Personal:
		d.Severity = diag.Warning // a personal file outlives the branches that define its servers
	}
	c.report(d, suggestion, "add one, or remove the entry: no lower layer defines a server of this name")
}

// checkKind checks that an entry is one kind of server, and that its fields suit that kind.
func (c *checker) checkKind(entry *jsonc.Node) {
	stated := slices.DeleteFunc(definingFields(), func(field string) bool {
		return !entry.Get(field).Set() || field == "url" && entry.Get("spec").Set()
	})
	if len(stated) > 1 {
		at := entry.Get(stated[1]).KeyPosition()
		d := diag.Errorf(at, "conflict", "server %q has both %q and %q", entry.Name(), stated[0], stated[1])
		c.report(d, "keep one, or make two servers")
		return
	}
	c.checkType(entry, stated[0])
	c.checkUseless(entry, stated[0])
	c.checkCredentials(entry)
}

// checkCredentials checks that the fields of "tls" and "oauth" have those that they need.
func (c *checker) checkCredentials(entry *jsonc.Node) {
	lacks := func(field *jsonc.Node, needed string) {
		const message = "%q of server %q needs %s beside it"
		c.report(
			diag.Errorf(field.KeyPosition(), "missing-field", message, field.Name(), entry.Name(), needed),
			"add it",
		)
	}
	if key := entry.Get("tls", "key"); key.Set() && !entry.Get("tls", "certificate").Set() {
		lacks(key, `"certificate"`)
	}
	oauth := entry.Get("oauth")
	grant, key := oauth.Get("grant"), oauth.Get("privateKey")
	switch {
	case grant.Str() != "client_credentials":
		if key.Set() {
			lacks(key, `"grant": "client_credentials"`)
		}
	case !oauth.Get("clientId").Set():
		lacks(grant, `"clientId"`)
	case !oauth.Get("clientSecret").Set() && !key.Set():
		lacks(grant, `"clientSecret" or "privateKey"`)
	}
}

// checkType checks that the "type" of a local or remote server agrees with kind, its defining field.
func (c *checker) checkType(entry *jsonc.Node, kind string) {
	if kind != "command" && kind != "url" {
		return
	}
	kinds := map[string]string{"local": "command", "remote": "url", "marketplace": "use", "openapi": "spec"}
	stated := entry.Get("type")
	if implied := kinds[stated.Str()]; implied != "" && implied != kind {
		const message = "server %q has the type %q, but a %q and no %q"
		d := diag.Errorf(stated.Position(), "conflict", message, entry.Name(), stated.Text, kind, implied)
		c.report(d, `remove "type", which the other fields imply`)
	}
}

// checkUseless warns of the fields that mean nothing to a kind of server.
func (c *checker) checkUseless(entry *jsonc.Node, kind string) {
	useless := map[string][]string{
		"command": {"headers", "headersCommand", "tls", "transport", "oauth", "version", "inputs"},
		"url":     {"args", "environment", "cwd", "version", "inputs"},
		"spec":    {"args", "environment", "cwd", "version", "inputs", "transport", "headersCommand", "tls"},
	}
	if entry.Get("headersCommand").Set() {
		useless["url"] = []string{"args", "version", "inputs"} // the others are for that command
	}
	for _, name := range useless[kind] {
		if field := entry.Get(name); field.Str() != "" || field != nil && len(field.Children) > 0 {
			const message = "%q has no effect on server %q, which has a %q"
			c.report(diag.Warningf(field.KeyPosition(), "no-effect", message, name, entry.Name(), kind), "remove it")
		}
	}
}

func (c *checker) checkToolset(toolset *jsonc.Node) {
	scope := c.layers[toolset.Doc].Scope
	for _, item := range toolset.Items() {
		server, _, prefixed := strings.Cut(item.Text, "__")
		if item.Str() == "" || c.mayExist(server) || !prefixed && c.mayBeTool(server) {
			continue
		}
		const message = "toolset %q names %q, but there is no server %q"
		d := diag.Errorf(item.Position(), "unknown-server", message, toolset.Name(), item.Text, server)
		suggestion := c.suggest(server)
		if scope == Global && suggestion == "" {
			continue // it is for the projects that have that server
		}
		if scope != Project || c.openEnded && suggestion == "" {
			d.Severity = diag.Warning
		}
		c.report(d, suggestion, c.serverList())
	}
}

// checkRule only warns: a project may well restrict a server that some of its people have in their own files.
func (c *checker) checkRule(layer *Layer, tool *jsonc.Node) {
	server, _, prefixed := strings.Cut(tool.Str(), "__")
	if !prefixed && c.prefixesItsTools(server) {
		const message = "this rule names the server %q, and so none of its tools"
		d := diag.Warningf(tool.Position(), "unknown-server", message, server)
		c.report(d, fmt.Sprintf("did you mean %q?", server+"__*"))
	}
	if !prefixed || c.mayExist(server) {
		return
	}
	if suggestion := c.suggest(server); suggestion != "" || layer.Scope != Global {
		const message = "the rule for %q matches nothing: there is no server %q"
		d := diag.Warningf(tool.Position(), "unknown-server", message, tool.Text, server)
		c.report(d, suggestion, c.serverList())
	}
}

func (c *checker) mayExist(server string) bool {
	return c.known[server] || strings.ContainsAny(server, "*?[{")
}

func (c *checker) serverList() string {
	if len(c.defined) == 0 {
		return "add the server under \"mcp\""
	}
	return "use " + diag.OneOf(c.defined)
}

// mayBeTool reports whether a name with no server's prefix may be that of a tool.
func (c *checker) mayBeTool(name string) bool {
	return name == "whoami" || c.openEnded && (c.renamed[name] || strings.ContainsAny(name, "_-"))
}

// prefixesItsTools reports whether a server is known to put its name before those of its tools.
func (c *checker) prefixesItsTools(name string) bool {
	server := c.Servers[name]
	return server != nil && server.Use == "" && (server.Prefix == nil || *server.Prefix)
}
