package clients

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
	"aura/config/jsonc"
)

// Result is what becomes of one server of a client's file.
type Result string

// The results.
const (
	Added   Result = "add"
	Present Result = "present" // aura has the same server, or an earlier file brings it
	Locked  Result = "lock"    // aura has it as an npx or uvx command, which becomes a locked entry
	Skipped Result = "skip"
)

// Outcome accounts for one server of a client's file.
type Outcome struct {
	Name     string   `json:"name"`
	Result   Result   `json:"result"`
	As       string   `json:"as,omitzero"` // its name in aura
	Summary  string   `json:"summary"`     // what it runs or reaches, or why it is skipped
	Disabled bool     `json:"disabled,omitzero"`
	Package  string   `json:"package,omitzero"` // the package that a locked entry could stand for
	Secrets  []string `json:"secrets,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	Source *Source `json:"-"`

	restricted map[string]config.Action // its client's denies and asks, by aura's name for the tools
}

// Plan is an import that is worked out and not yet made.
type Plan struct {
	Outcomes []*Outcome
	Changes  []*Change // lowest scope first; only those that change something
}

// Importer works out imports into a config.
type Importer struct {
	Config *config.Config
	Dirs   home.Dirs
	// Secret returns what {secret:name} stands for in a file of the scope.
	Secret func(scope config.Scope, name string) (value string, set bool, err error)
	// Entry returns what a package becomes when it is locked in a file of the scope.
	Entry func(scope config.Scope, p Package) LockedEntry
	Lock  bool // turn `npx -y PACKAGE` or `uvx PACKAGE` into a locked entry
	// Refused says why each server that the policy does not allow is skipped.
	Refused map[Origin]string
}

// Origin is one server of a client's file.
type Origin struct {
	Source *Source
	Name   string
}

// Plan accounts for each server of the sources.
func (im Importer) Plan(sources []*Source) (*Plan, error) {
	plan := &Plan{}
	changes := map[config.Scope]*Change{}
	scopes := []config.Scope{config.Global, config.Project, config.Personal}
	for _, scope := range scopes {
		changes[scope] = im.change(scope)
	}
	for _, source := range sources {
		for _, entry := range source.entries {
			outcome, err := im.importEntry(changes[source.Scope], source, entry)
			if err != nil {
				return nil, err
			}
			plan.Outcomes = append(plan.Outcomes, outcome)
		}
	}
	for _, outcome := range plan.Outcomes {
		names := spellings(outcome.Name)
		for _, r := range outcome.Source.rules {
			if tool := r.tool(names); tool != "" && outcome.As != "" {
				changes[r.scope].restrict(outcome, tool, r.action)
			}
		}
	}
	for _, scope := range scopes {
		change := changes[scope]
		change.dropStoredSecrets()
		if change.Edits() || len(change.Secrets) > 0 {
			plan.Changes = append(plan.Changes, change)
		}
	}
	return plan, nil
}

// importEntry adds one entry of a client's file to the change, and says what became of it.
func (im Importer) importEntry(change *Change, source *Source, entry *jsonc.Node) (*Outcome, error) {
	outcome := &Outcome{Name: entry.Name(), Result: Skipped, Source: source, restricted: map[string]config.Action{}}
	sameFile := config.Canonical(source.Path) == config.Canonical(change.Path)
	if sameFile && entry.Parent == source.tree.Get("mcp") {
		outcome.Result = Present
		outcome.As = entry.Name()
		outcome.Summary = "it is in this very file"
		return outcome, nil
	}
	c := source.convert(entry, filepath.Dir(change.Path))
	switch {
	case c.URL == "" && c.Command == nil:
		outcome.Summary = "it has no command or URL: it is an extension's, or only adjusts another file's"
		return outcome, nil
	case isAura(c.Command) || strings.Contains(c.URL, "/gateway/mcp") && strings.HasPrefix(entry.Name(), "aura"):
		outcome.Summary = "it is aura itself"
		return outcome, nil
	}
	literal, err := json.Marshal(c.definition, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("%s: server %q: %w", source.Path, entry.Name(), err)
	}
	keeper := config.Keeper{Lookup: change.secret}
	moved, secrets, err := keeper.Take(tidyName(entry.Name()), literal)
	if err != nil {
		return nil, err
	}
	server, problem := change.check(moved)
	if problem != "" {
		outcome.Summary = problem
		return outcome, nil
	}
	identities := change.identities(entry.Name(), server, keeper.Taken)
	pkg, lockable := packageOf(server, asWritten)
	if lockable && im.Lock {
		locked := change.entry(pkg)
		if moved, err = lockedDefinition(moved, locked); err != nil {
			return nil, err
		}
		server, problem = change.check(moved)
		if problem != "" {
			outcome.Summary = problem
			return outcome, nil
		}
		if locked.Note != "" {
			c.notef("%s", locked.Note)
		}
	}
	_, outcome.Summary = server.Summary()
	for _, name := range keeper.Unset {
		c.notef("the file has only a stand-in for {secret:%s}: run `aura secret set %[1]s`", name)
	}
	outcome.Disabled = server.Disabled
	outcome.Notes = c.notes
	if existing := change.find(identities); existing.server != nil {
		keeper.Taken = existing.namedSecrets(keeper.Taken)
		outcome.markPresent(existing, server, keeper.Taken)
		if im.Lock {
			change.lockPresent(outcome, existing, c.notes)
		}
	} else {
		if lockable && !im.Lock {
			_, outcome.Package, _ = strings.Cut(pkg.Use, ":")
		}
		if why, refused := im.Refused[Origin{source, entry.Name()}]; refused {
			outcome.Summary = why
			outcome.Notes = nil
			return outcome, nil
		}
		outcome.markAdded(change.freeName(entry.Name(), source.Client), secrets)
		if c.URL == "" {
			source.noteInheritance()
		}
		change.add(outcome.As, moved, server, identities, source.Own)
	}
	maps.Copy(change.Secrets, keeper.Taken)
	for tool, action := range c.restricted {
		change.restrict(outcome, tool, action)
	}
	if sameFile {
		change.converted = append(change.converted, pathOf(entry))
	}
	return outcome, nil
}

// markPresent records that aura has the server already, and which of its secrets the import brings.
func (o *Outcome) markPresent(existing known, duplicate *config.Server, secrets map[string]string) {
	o.Result = Present
	o.As = existing.name
	o.Notes = differences(existing.server, duplicate)
	o.Secrets = slices.Sorted(maps.Keys(secrets))
}

// markAdded records that the server is added under a name.
func (o *Outcome) markAdded(name string, secrets []string) {
	o.Result = Added
	o.As = name
	o.Secrets = secrets
	if wanted := tidyName(o.Name); name != wanted {
		o.Notes = append(o.Notes, fmt.Sprintf("a different server has the name %q, and is left as it is", wanted))
	}
}

// lockPresent locks a server that aura has already, if it can be locked, and records that with the notes.
func (c *Change) lockPresent(outcome *Outcome, existing known, notes []string) {
	locked := c.lock(existing, outcome.Source.Own)
	if locked {
		outcome.Result = Locked
		outcome.Notes = append(outcome.Notes, notes...)
	}
}

// covers reports whether a server that is present would be as usable and as restricted through aura as it is in its client.
func (p *Plan) covers(outcome *Outcome, c *config.Config) bool {
	if server := c.Servers[outcome.As]; server == nil || server.Disabled && !outcome.Disabled {
		return false
	}
	for tool, action := range outcome.restricted {
		asStrict := func(r config.Rule) bool {
			return r.Tool == tool && r.When == nil && (r.Action == action || r.Action == config.Deny)
		}
		if !slices.ContainsFunc(c.Permissions.Rules, asStrict) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Changes, func(change *Change) bool {
		return slices.ContainsFunc(outcome.Secrets, func(name string) bool { return change.Secrets[name] != "" })
	})
}

// differences names the settings of a duplicate that are lost by merging it.
func differences(kept, duplicate *config.Server) []string {
	var notes []string
	if duplicate.Timeout != 0 && duplicate.Timeout != kept.Timeout {
		notes = append(notes, fmt.Sprintf("not carried over: its timeout of %v", duplicate.Timeout))
	}
	if duplicate.Disabled && !kept.Disabled {
		notes = append(notes, "it is off in this client, and stays on in aura")
	} else if kept.Disabled && !duplicate.Disabled {
		notes = append(notes, "it is on in this client and off in aura: `aura mcp enable` turns it on")
	}
	return notes
}

func pathOf(n *jsonc.Node) []string {
	var path []string
	for ; n.Parent != nil; n = n.Parent {
		path = append(path, n.Name())
	}
	slices.Reverse(path)
	return path
}

// check reads a definition as aura would, and says why if it could not.
func (c *Change) check(definition jsontext.Value) (*config.Server, string) {
	const name = "it"
	text := slices.Concat([]byte(`{"mcp":{"`+name+`":`), definition, []byte("}}"))
	merged := config.Merge([]*config.Layer{config.ParseLayer(c.Path, c.Scope, text)})
	for _, d := range merged.Diagnostics {
		if d.Severity == diag.Error {
			return nil, strings.Replace(d.Message, ` in server "`+name+`"`, "", 1)
		}
	}
	return merged.Servers[name], ""
}
