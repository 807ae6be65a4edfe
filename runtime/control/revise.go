package control

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/runtime/wire"
)

// EntriesInput names a server.
type EntriesInput struct {
	Name string `json:"name" jsonschema:"The server."`
}

// ServerEntry is what one file says of a server.
type ServerEntry struct {
	ConfigFile `json:",inline"`

	Definition jsontext.Value `json:"definition"`
	Digest     string         `json:"digest"` // for edit_server
}

// ServerEntries has the entry that defines a server, and then those that adjust it.
// A server that another brings with it may have none.
type ServerEntries struct {
	Entries []ServerEntry `json:"entries"`
}

// ServerEntries returns a server's entries file by file, so that an edit of one never takes in another's values.
func (s serverService) ServerEntries(_ context.Context, caller Caller, in EntriesInput) (ServerEntries, error) {
	c := config.Load(caller.Dir, s.Dirs)
	var out ServerEntries
	for _, layer := range c.Layers {
		entry := layer.Entry(in.Name)
		if entry == nil {
			continue
		}
		masked, err := config.MaskEntry(in.Name, entry)
		if err != nil {
			return ServerEntries{}, err
		}
		if layer.Defines(in.Name) {
			out.Entries = nil
		}
		out.Entries = append(out.Entries, ServerEntry{*fileOf(layer), masked.JSON(), resolver.Digest(string(entry))})
	}
	if len(out.Entries) == 0 { // a file that cannot be read may be the one that has it
		return out, c.Diagnostics.Err()
	}
	return out, nil
}

// ReviseInput is an entry as it should be.
type ReviseInput struct {
	Name       string         `json:"name" jsonschema:"The server."`
	File       string         `json:"file" jsonschema:"The entry's file, as server_entries gave it."`
	Digest     string         `json:"digest" jsonschema:"The entry's digest. The edit is refused if the entry has changed since."`
	Definition jsontext.Value `json:"definition" jsonschema:"The whole entry. A mask stands for its secret, and a secret that is written out goes to the store."`
}

// ReviseServer changes one file's entry, and tries the server out. It stays trusted if it was, unless it moves to
// another version or entry, which nobody has seen yet.
func (s serverService) ReviseServer(ctx context.Context, caller Caller, in ReviseInput) (Edited, error) {
	c := config.Load(caller.Dir, s.Dirs)
	layer := highest(c.Layers, func(l *config.Layer) bool { return l.Path == in.File })
	if layer == nil {
		return Edited{}, Errorf(NotFound, "%s is not one of this project's config files", in.File)
	}
	if in.Definition.Kind() != '{' {
		return Edited{}, Errorf(Invalid, `the "definition" must be an object`)
	}
	vault := s.vault(caller, c)
	keeper := vault.keeper(layer.Scope)
	secretInputs := s.secretInputs(ctx, caller, in)
	revise := func(e *config.Editor) error {
		entry := e.Root().Get("mcp", in.Name)
		if entry == nil || resolver.Digest(string(entry.JSON())) != in.Digest {
			return Errorf(Invalid, "%w", edit.ErrChanged)
		}
		shown, err := config.MaskEntry(in.Name, entry.JSON())
		if err != nil {
			return err
		}
		revision := config.Revision{Definition: in.Definition, SecretInputs: secretInputs}
		if err := e.ReviseServer(shown, revision, keeper); err != nil {
			return Errorf(Invalid, "%w", err)
		}
		return nil
	}
	change := edit.Change{Scope: layer.Scope, Path: layer.Path, Amends: in.Name}
	if movesPin(layer.Entry(in.Name), in.Definition) {
		change.Amends = ""
		change.Pin = func(_ *resolver.Group, name string) bool { return name == in.Name }
	}
	storeSecrets := func() error { return vault.store(layer.Scope, keeper.Taken) }
	out, err := s.editServer(ctx, caller, in.Name, change, revise, storeSecrets)
	if err != nil {
		return Edited{}, err
	}
	out.Secrets = slices.Sorted(maps.Keys(keeper.Taken))
	out.Warnings = append(out.Warnings, vault.warnings(layer.Scope, out.Secrets)...)
	return s.tryOut(ctx, caller, out), nil
}

// secretInputs names the inputs of an entry that may be secrets: all but those that the pinned manifest says are not.
func (s serverService) secretInputs(ctx context.Context, caller Caller, in ReviseInput) []string {
	var entry struct {
		Inputs map[string]jsontext.Value `json:"inputs"`
	}
	if err := json.Unmarshal(in.Definition, &entry); err != nil || len(entry.Inputs) == 0 {
		return nil // the edit reports a malformed entry
	}
	for _, input := range s.pinnedInputs(ctx, caller, in.Name) {
		if !input.Secret {
			delete(entry.Inputs, input.Name)
		}
	}
	return slices.Sorted(maps.Keys(entry.Inputs))
}

// pinnedInputs returns what a server's release declares, or nil if that is not known.
func (s serverService) pinnedInputs(ctx context.Context, caller Caller, name string) []marketplace.Input {
	p, err := project.Load(ctx, s.request(caller))
	if err != nil || p.Result == nil {
		return nil
	}
	origin := p.Result.Origins[name]
	if origin.Choice == nil || origin.Pin == nil {
		return nil
	}
	return origin.Pin.Manifest.Inputs
}

// movesPin reports whether two entries ask for different releases.
func movesPin(before, after jsontext.Value) bool {
	was, is := wire.Members(before), wire.Members(after)
	return was.Text("use") != is.Text("use") || was.Text("version") != is.Text("version")
}
