package clients

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
)

// Change is what an import does to one of aura's files.
type Change struct {
	Path        string                   `json:"file"`
	Scope       config.Scope             `json:"layer"`
	Permissions map[string]config.Action `json:"permissions"`
	Added       []string                 `json:"servers"`
	Locked      []string                 `json:"locked"` // servers that are there as npx or uvx commands
	// Own are those of Added and Locked that come from the user's own files, and need no review.
	Own []string `json:"-"`
	// Secrets are to be stored first, by name.
	Secrets map[string]string `json:"-"`

	servers   map[string]jsontext.Value
	locked    map[string]definition
	converted [][]string // entries of this same file that are in another dialect, and go once they are imported
	known     map[string]known
	names     map[string]bool
	stated    map[string]config.Action // the permissions that are there already
	lookup    func(name string) (string, bool, error)
	entry     func(Package) LockedEntry
}

// known is a server that aura has or is getting.
type known struct {
	name   string
	server *config.Server
}

func (im Importer) change(scope config.Scope) *Change {
	c := &Change{
		Path:        im.Config.Target(scope, im.Dirs),
		Scope:       scope,
		Permissions: map[string]config.Action{},
		Secrets:     map[string]string{},
		servers:     map[string]jsontext.Value{},
		locked:      map[string]definition{},
		known:       map[string]known{},
		names:       map[string]bool{},
		stated:      map[string]config.Action{},
		lookup:      func(name string) (string, bool, error) { return im.Secret(scope, name) },
		entry:       func(p Package) LockedEntry { return im.Entry(scope, p) },
	}
	// A committed file must hold all that a teammate needs, so only its own scope counts as having a server.
	existing := im.Config.Only(scope)
	if scope == config.Personal {
		existing = im.Config.Only(config.Project, config.Personal)
	}
	for _, layer := range existing.Layers {
		for _, name := range layer.Mentions() {
			c.names[name] = true
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(existing.Servers))) {
		for _, identity := range c.identities(name, existing.Servers[name], nil) {
			c.known[identity] = known{name, existing.Servers[name]}
		}
	}
	for _, r := range existing.Permissions.Rules {
		if r.When == nil && c.stated[r.Tool] != config.Deny && (r.Action == config.Deny || r.Action == config.Ask) {
			c.stated[r.Tool] = r.Action
		}
	}
	return c
}

func (c *Change) secret(name string) (string, bool, error) {
	if value, ok := c.Secrets[name]; ok {
		return value, true, nil
	}
	return c.lookup(name)
}

// identities say what a server runs or reaches: as it is written, and with its secrets filled in.
// A command such as `npx -y PACKAGE` is the same server as each locked entry for that package.
func (c *Change) identities(name string, s *config.Server, secrets map[string]string) []string {
	filled := func(t config.Text) string {
		for _, p := range t.Placeholders() {
			if p.Source != config.FromSecret {
				continue
			}
			if value, set, _ := c.secret(p.Name); set || secrets[p.Name] != "" {
				t.Value = strings.Replace(t.Value, p.String(), cmp.Or(secrets[p.Name], value), 1)
			}
		}
		return t.Value
	}
	var identities []string
	optional := strings.NewReplacer(":-}", "}") // clients differ in whether a variable must be set
	for _, text := range []func(config.Text) string{asWritten, filled} {
		args := valuesOf(slices.Concat(s.Command, s.Args), text)
		forms := []LockedEntry{{Use: s.Use, Version: s.Version, Inputs: tableOf(s.Inputs, text), Args: args}}
		if pkg, ok := packageOf(s, text); ok {
			forms = []LockedEntry{pkg.Plain(), c.entry(pkg)}
		}
		for _, form := range forms {
			variables := statedVariables(name, append([]string{form.Use}, form.Args...), s.Environment)
			identities = append(identities, optional.Replace(fmt.Sprintf("%q", []any{
				form.Use,
				form.Version,
				form.Inputs,
				form.Args,
				union(form.Environment, tableOf(variables, text)),
				text(s.URL),
				text(s.Spec),
				text(s.Cwd),
				text(s.OAuth.ClientID),
				valuesOf(s.EnvFiles, text),
				tableOf(s.Headers, text),
				s.Tools.Include,
				s.Tools.Exclude,
			})))
		}
	}
	return identities
}

// find returns the server that has one of the identities, if there is one.
func (c *Change) find(identities []string) known {
	for _, identity := range identities {
		if k, ok := c.known[identity]; ok {
			return k
		}
	}
	return known{}
}

// namedSecrets keeps those of the secrets that the server refers to. A teammate has the entry from git,
// and its values only in the client's file.
func (k known) namedSecrets(secrets map[string]string) map[string]string {
	named := map[string]string{}
	texts := slices.Concat(
		k.server.Command,
		k.server.Args,
		[]config.Text{k.server.URL, k.server.OAuth.ClientSecret},
		slices.Collect(maps.Values(k.server.Inputs)),
		slices.Collect(maps.Values(k.server.Environment)),
		slices.Collect(maps.Values(k.server.Headers)),
	)
	for _, text := range texts {
		for _, p := range text.Placeholders() {
			if value, ok := secrets[p.Name]; ok && p.Source == config.FromSecret {
				named[p.Name] = value
			}
		}
	}
	return named
}

func (c *Change) freeName(wanted string, client *Client) string {
	name := tidyName(wanted)
	stem := name[:min(len(name), 80)]
	if c.names[name] {
		name = tidyName(stem + "-" + client.ID)
	}
	for n := 2; c.names[name]; n++ {
		name = tidyName(fmt.Sprintf("%s-%s-%d", stem, client.ID, n))
	}
	return name
}

func (c *Change) add(name string, definition jsontext.Value, server *config.Server, identities []string, own bool) {
	c.names[name] = true
	c.servers[name] = definition
	c.Added = append(c.Added, name)
	for _, identity := range identities {
		c.known[identity] = known{name, server}
	}
	if own {
		c.Own = append(c.Own, name)
	}
}

// lock turns a server of this file that runs a package into a locked entry, and reports whether it is one.
func (c *Change) lock(k known, own bool) bool {
	if _, done := c.locked[k.name]; done {
		return true
	}
	pkg, isPackage := packageOf(k.server, asWritten)
	argsElsewhere := k.server.States("args") && k.server.Where("args").File != c.Path
	if !isPackage || k.server.At.File != c.Path || argsElsewhere {
		return false
	}
	var locked definition
	locked.use(c.entry(pkg))
	if k.server.Access != nil {
		locked.Access = nil // the user's own stays
	}
	if k.server.States("tools") {
		locked.Tools = nil
	}
	maps.DeleteFunc(locked.Environment, func(name, _ string) bool { return k.server.States("environment", name) })
	c.locked[k.name] = locked
	c.Locked = append(c.Locked, k.name)
	if own {
		c.Own = append(c.Own, k.name)
	}
	return true
}

func (c *Change) restrict(server *Outcome, tool string, action config.Action) {
	name := server.As + "__" + strings.NewReplacer("[", `\[`, "{", `\{`, "}", `\}`, `\`, `\\`).Replace(tool)
	if server.restricted[name] != config.Deny {
		server.restricted[name] = action
	}
	if c.stated[name] != config.Deny && c.stated[name] != action {
		c.stated[name] = action
		c.Permissions[name] = action
	}
}

// dropStoredSecrets leaves only the secrets that are still to be stored.
func (c *Change) dropStoredSecrets() {
	maps.DeleteFunc(c.Secrets, func(name, value string) bool {
		stored, set, _ := c.lookup(name)
		return set && stored == value
	})
}

// Edits reports whether the file changes, and not only the secret store.
func (c *Change) Edits() bool {
	return len(c.servers)+len(c.locked)+len(c.Permissions)+len(c.converted) > 0
}

// Apply makes the change in the file's text.
func (c *Change) Apply(e *config.Editor) error {
	for _, name := range c.Added {
		if e.Root().Get("mcp", name) != nil {
			return fmt.Errorf("%s has just been given a server %q; run the import again", c.Path, name)
		}
	}
	for _, path := range c.converted {
		gone := e.Root().Get(path...)
		if gone != nil && len(gone.Parent.Children) == 1 && gone.Parent.Parent != nil {
			gone = gone.Parent
		}
		if err := e.Remove(gone); err != nil {
			return err
		}
	}
	for _, name := range c.Locked {
		if err := c.applyLock(e, name); err != nil {
			return err
		}
	}
	if err := e.SetMembers([]string{"permissions", "tools"}, c.Permissions); err != nil {
		return err
	}
	return e.SetMembers([]string{"mcp"}, c.servers)
}

// applyLock puts a locked entry in place of a server's command.
func (c *Change) applyLock(e *config.Editor, name string) error {
	for _, field := range []string{"type", "command", "args"} {
		if err := e.Remove(e.Root().Get("mcp", name, field)); err != nil {
			return err
		}
	}
	// The variables are added one by one, so that those in the file keep their comments.
	locked := c.locked[name]
	locked.Environment = nil
	if err := e.SetMembers([]string{"mcp", name}, locked); err != nil {
		return err
	}
	return e.SetMembers([]string{"mcp", name, "environment"}, c.locked[name].Environment)
}
