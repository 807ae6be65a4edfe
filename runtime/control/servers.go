package control

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

// ServerOps list and edit the entries under "mcp". An assistant has the one tool manage_server for all four edits.
type ServerOps struct {
	List    Op[struct{}, ConfiguredServers]
	Manage  Op[ManageInput, Edited]
	Add     Op[AddServerInput, Edited]
	Remove  Op[EditServerInput, Edited]
	Enable  Op[EditServerInput, Edited]
	Disable Op[EditServerInput, Edited]
	Entries Op[EntriesInput, ServerEntries]
	Revise  Op[ReviseInput, Edited]
}

type serverService struct{ *Service }

func (s serverService) operations(t *Table) ServerOps {
	return ServerOps{
		List: add(t, s.ListServers, Operation{
			Name:     "list_servers",
			Summary:  "List the configured servers, each with its definition, its file and whether it may run. It starts none.",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Manage: addWithTerms(t, s.ManageServer, ManageInput.terms, Operation{
			Name:    manageServer,
			Summary: "Add, remove, enable, disable or restart one of the project's servers. Adding and enabling wait for the user's approval.",
			Toolset: "gateway",
			Needs:   Configure,
			Or:      Operate,
			Widens:  true,
			Runs:    InDaemon,
		}),
		Entries: add(t, s.ServerEntries, Operation{
			Name:     "server_entries",
			Summary:  "Get a server's entry in each file that has a say in it, with a mask for each secret that is written out.",
			Needs:    Owner,
			ReadOnly: true,
		}),
		Revise: add(t, s.ReviseServer, Operation{
			Name:    "edit_server",
			Summary: "Change one of the entries that server_entries gave. Only what differs is written, so comments stay.",
			Needs:   Owner,
			Runs:    InDaemon,
		}),
		Add:     cliOnly(s.AddServer, Here),
		Remove:  cliOnly(s.RemoveServer, Here),
		Enable:  cliOnly(s.EnableServer, Here),
		Disable: cliOnly(s.DisableServer, Here),
	}
}

// AddServerInput is a server that is written by hand.
type AddServerInput struct {
	Name       string         `json:"name,omitzero" jsonschema:"By default, the name in the definition."`
	Definition jsontext.Value `json:"definition" jsonschema:"The entry, as it stands under mcp in aura.jsonc."`
	Target
}

// EditServerInput names a configured server.
type EditServerInput struct {
	Name string `json:"name"`
	Target
}

// ConfigFile is one of the files that a config is merged from.
type ConfigFile struct {
	Layer config.Scope `json:"layer"`
	File  string       `json:"file"`
}

// Edited is what an edit of one server has done.
type Edited struct {
	Server  string       `json:"server"`
	Layer   config.Scope `json:"layer,omitzero"`
	File    string       `json:"file"`
	Changed bool         `json:"changed"`
	// Overridden is the file that keeps the edit from having its effect: it still defines the server, or says otherwise.
	Overridden *ConfigFile `json:"overridden,omitzero"`
	Warnings   []string    `json:"warnings,omitzero"`
	// State is how the server now stands, and is empty when no layer has it any more.
	State   resolver.Standing `json:"state,omitzero"`
	Problem string            `json:"problem,omitzero"`
	Secrets []string          `json:"secrets,omitzero"` // those that were moved to the secret store
	Lacking []project.Lack    `json:"lacking,omitzero"`

	Project *project.Project `json:"-"`
}

// AddServer writes a new entry and trusts it. A secret that is written out in it goes to the secret store.
func (s serverService) AddServer(ctx context.Context, caller Caller, in AddServerInput) (Edited, error) {
	stated, definition, err := config.ReadSnippet(in.Definition)
	if err != nil {
		return Edited{}, Errorf(Invalid, "%w", err)
	}
	name := cmp.Or(in.Name, stated)
	if name == "" {
		return Edited{}, Errorf(Invalid, "the server needs a name")
	}
	c := config.Load(caller.Dir, s.Dirs)
	scope := cmp.Or(in.Layer, config.Project)
	vault := s.vault(caller, c)
	keeper := vault.keeper(scope)
	definition, secrets, err := keeper.Take(name, definition)
	if err != nil {
		return Edited{}, err
	}
	if len(secrets) > 0 && !caller.Has(Owner) {
		return Edited{}, Errorf(
			Forbidden,
			"only the user can store a secret; write {secret:NAME} in its place, for them to set with `aura secret set NAME`",
		)
	}
	change := edit.Change{Scope: scope, Path: c.Target(scope, s.Dirs), Servers: []string{name}}
	addEntry := func(e *config.Editor) error { return e.AddServer(name, definition) }
	storeSecrets := func() error { return vault.store(scope, keeper.Taken) }
	out, err := s.editServer(ctx, caller, name, change, addEntry, storeSecrets)
	if err != nil {
		return Edited{}, err
	}
	out.Secrets = secrets
	out.Warnings = append(out.Warnings, vault.warnings(scope, secrets)...)
	if last := definer(out.Project.Config.Layers, name); last != nil && last.Path != out.File {
		out.Overridden = fileOf(last)
	} else if hidden := definer(c.Layers, name); hidden != nil {
		const format = "it takes the place of the server of that name in %s"
		out.Warnings = append(out.Warnings, fmt.Sprintf(format, hidden.Path))
	}
	return out, nil
}

// definer returns the layer whose definition of a server is in effect, or nil.
func definer(layers []*config.Layer, server string) *config.Layer {
	return highest(layers, func(l *config.Layer) bool { return l.Defines(server) })
}

// lastToSwitch returns the layer that decides whether a server is on.
func lastToSwitch(layers []*config.Layer, server string) *config.Layer {
	return highest(layers, func(l *config.Layer) bool { return l.Switches(server) })
}

func fileOf(layer *config.Layer) *ConfigFile {
	if layer == nil {
		return nil
	}
	return &ConfigFile{layer.Scope, layer.Path}
}

// RemoveServer takes an entry out of the file that defines it. Inside a project, the global file must be named.
func (s serverService) RemoveServer(ctx context.Context, caller Caller, in EditServerInput) (Edited, error) {
	c := config.Load(caller.Dir, s.Dirs)
	layers := layersMentioning(c, in.Name)
	if len(layers) == 0 {
		return Edited{}, unknownServer(c, in.Name)
	}
	asked := slices.DeleteFunc(slices.Clone(layers), func(l *config.Layer) bool {
		return in.Layer != "" && l.Scope != in.Layer
	})
	// Removing an adjustment such as "enabled": false would leave the server, and turn it on.
	chosen := definer(asked, in.Name)
	if chosen == nil && len(asked) > 0 {
		chosen = asked[len(asked)-1]
	}
	if chosen == nil {
		file := diag.Relative(c.Dir, layers[0].Path)
		return Edited{}, Errorf(NotFound, "the %s file has no server %q; it is in %s", in.Layer, in.Name, file)
	}
	if chosen.Scope == config.Global && in.Layer == "" && c.Project != "" {
		return Edited{}, Errorf(
			Invalid,
			"%q is in your global file; pass --global to remove it from every project, or run `aura mcp disable --local %[1]s`",
			in.Name,
		)
	}
	change := edit.Change{Scope: chosen.Scope, Path: chosen.Path}
	removeEntry := func(e *config.Editor) error { return e.RemoveServer(in.Name) }
	out, err := s.editServer(ctx, caller, in.Name, change, removeEntry, nil)
	if err != nil {
		return Edited{}, err
	}
	out.Overridden = fileOf(definer(out.Project.Config.Layers, in.Name))
	return out, nil
}

func layersMentioning(c *config.Config, server string) []*config.Layer {
	var layers []*config.Layer
	for _, layer := range c.Layers {
		if slices.Contains(layer.Mentions(), server) {
			layers = append(layers, layer)
		}
	}
	return layers
}

// EnableServer turns a server on. It trusts nothing that the user has not accepted.
func (s serverService) EnableServer(ctx context.Context, caller Caller, in EditServerInput) (Edited, error) {
	return s.switchServer(ctx, caller, in, true)
}

// DisableServer turns a server off, and keeps its entry.
func (s serverService) DisableServer(ctx context.Context, caller Caller, in EditServerInput) (Edited, error) {
	return s.switchServer(ctx, caller, in, false)
}

func (s serverService) switchServer(ctx context.Context, caller Caller, in EditServerInput, on bool) (Edited, error) {
	c := config.Load(caller.Dir, s.Dirs)
	if c.Servers[in.Name] == nil {
		return Edited{}, unknownServer(c, in.Name)
	}
	last := lastToSwitch(c.Layers, in.Name)
	scope := cmp.Or(in.Layer, last.Scope)
	if in.Layer == "" && scope == config.Global && c.Project != "" {
		scope = config.Project
	}
	path := c.Target(scope, s.Dirs)
	inherited := s.configBelow(caller, path).Servers[in.Name]
	definesIt := slices.ContainsFunc(
		c.Layers,
		func(l *config.Layer) bool { return l.Path == path && l.Defines(in.Name) },
	)
	if inherited == nil && !definesIt {
		file := diag.Relative(c.Dir, c.Servers[in.Name].At.File)
		return Edited{}, Errorf(Invalid, "%w", &diag.Obstacle{
			Cause:  diag.OtherLayer,
			Name:   in.Name,
			Fact:   fmt.Sprintf("%q is defined in %s, which the %s file has no say over", in.Name, file, scope),
			Advice: "name no layer, and the change goes where it takes effect",
		})
	}
	change := edit.Change{Scope: scope, Path: path, Tightens: !on}
	if on {
		change.Servers = []string{in.Name}
	}
	onByDefault := inherited == nil || !inherited.Disabled
	setEnabled := func(e *config.Editor) error { return e.SetEnabled(in.Name, on, onByDefault) }
	out, err := s.editServer(ctx, caller, in.Name, change, setEnabled, nil)
	if err != nil {
		return Edited{}, err
	}
	after := out.Project.Config
	if server := after.Servers[in.Name]; server != nil && server.Disabled == on {
		out.Overridden = fileOf(lastToSwitch(after.Layers, in.Name))
	}
	return out, nil
}

// configBelow merges the layers that the file at path overrides. That file need not exist yet.
func (s serverService) configBelow(caller Caller, path string) *config.Config {
	layers := config.Load(caller.Dir, s.Dirs, config.Draft{Path: path}).Layers
	at := slices.IndexFunc(layers, func(l *config.Layer) bool { return l.Path == path })
	return config.Merge(layers[:max(0, at)])
}

func highest(layers []*config.Layer, fits func(*config.Layer) bool) *config.Layer {
	for _, layer := range slices.Backward(layers) {
		if fits(layer) {
			return layer
		}
	}
	return nil
}

// unknownServer reports a config's errors first, since a file that cannot be read may be the one that has it.
func unknownServer(c *config.Config, name string) error {
	if err := c.Diagnostics.Err(); err != nil {
		return err
	}
	known := slices.Sorted(maps.Keys(c.Servers))
	next := cmp.Or(diag.DidYouMean(name, known), "see `aura mcp list`")
	return Errorf(NotFound, "no config file has a server %q; %s", name, next)
}

// editServer rewrites one server's entry, and reports how the server then stands.
func (s serverService) editServer(
	ctx context.Context,
	caller Caller,
	name string,
	change edit.Change,
	rewrite func(*config.Editor) error,
	prepare func() error,
) (Edited, error) {
	out := Edited{Server: name, Layer: change.Scope, File: change.Path}
	apply := config.Edit(change.Path, s.Dirs, rewrite)
	change.Apply = func(old []byte) ([]byte, error) {
		data, err := apply(old)
		out.Changed = !bytes.Equal(old, data)
		if !out.Changed {
			return old, err // old is nil for a missing file, which is then not made
		}
		return data, err
	}
	p, err := s.edit(ctx, caller, change, prepare)
	if err != nil {
		return Edited{}, err
	}
	out.Project = p
	if p.Plan == nil {
		out.Warnings = []string{"the config still has errors, so the change is not in effect yet"}
		return out, nil
	}
	if server := p.Plan.Server(name); server != nil {
		out.State = server.Standing
		out.Problem = server.Problem
		out.Lacking = p.Lacking(name)
	}
	return out, nil
}
