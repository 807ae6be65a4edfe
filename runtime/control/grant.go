package control

import (
	"cmp"
	"context"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/jsonc"
	"aura/runtime/project/edit"
	"aura/runtime/project/trust"
	"aura/runtime/server/sandbox"
)

// GrantInput is what to add to a server's "access".
type GrantInput struct {
	Name    string   `json:"name" jsonschema:"The server."`
	Read    []string `json:"read,omitzero" jsonschema:"Paths that it may read, from the caller's folder unless they start with /, ~ or a placeholder."`
	Write   []string `json:"write,omitzero" jsonschema:"Paths that it may read and write."`
	Network []string `json:"network,omitzero" jsonschema:"Hosts and ports that it may reach, or any."`
	Preview bool     `json:"preview,omitzero" jsonschema:"Only show what would change, and in which file."`
	Target
}

// Granted is what a grant has changed, or would.
type Granted struct {
	Edited

	Diff []string `json:"diff"` // of the server's access, in the form of trust.Diff
}

// GrantAccess widens a server's "access". The server stays trusted if it was.
func (s sandboxService) GrantAccess(ctx context.Context, caller Caller, in GrantInput) (Granted, error) {
	if items := slices.Concat(in.Read, in.Write, in.Network); len(items) == 0 || slices.Contains(items, "") {
		return Granted{}, Errorf(Invalid, "name a path to read or write, or a host to reach")
	}
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	c := config.Load(caller.Dir, s.Dirs)
	server := snapshot.Plan.Server(in.Name)
	if server == nil || c.Servers[in.Name] == nil {
		return Granted{}, unknownServer(c, in.Name)
	}
	if server.Access == nil {
		return Granted{}, Errorf(
			Invalid,
			`%q has no "access", so no sandbox holds it and there is nothing to widen`,
			in.Name,
		)
	}
	scope, path, err := s.grantTarget(c, in)
	if err != nil {
		return Granted{}, err
	}
	hosts, err := edit.NetworkItems(in.Network)
	if err != nil {
		return Granted{}, Errorf(Invalid, "%w", err)
	}
	added := sandbox.Request{Project: c.Project, Dirs: s.Dirs}
	added.Access.Read = s.typedPaths(c, in.Read)
	added.Access.Write = s.typedPaths(c, in.Write)
	if err := sandbox.CheckPaths(added); err != nil {
		return Granted{}, Errorf(Invalid, "nothing was granted, since %q would not start: %w", in.Name, err)
	}
	paths := edit.SpellerFor(c, s.Dirs, scope, path)
	lists := accessLists{
		pathList("read", paths, server.Access.Read, c.Dir, in.Read),
		pathList("write", paths, server.Access.Write, c.Dir, in.Write),
		networkList(server.Access, hosts),
	}
	widen := func(e *config.Editor) error { return lists.write(e, in.Name) }
	change := edit.Change{Scope: scope, Path: path, Amends: in.Name}
	out := Granted{Edited: Edited{Server: in.Name, Layer: scope, File: path}, Diff: lists.diff()}
	if in.Preview {
		change.Apply = config.Edit(path, s.Dirs, widen)
		_, err := edit.Propose(ctx, s.request(caller), change)
		return out, err
	}
	out.Edited, err = serverService(s).editServer(ctx, caller, in.Name, change, widen, nil)
	if err == nil && s.Daemon != nil { // a command's own host would only start a process that nobody uses
		out.Edited = serverService(s).tryOut(ctx, caller, out.Edited)
	}
	return out, err
}

// typedPaths makes paths absolute. It leaves out those that need a variable or a secret, which the start checks.
func (s sandboxService) typedPaths(c *config.Config, typed []string) (paths []string) {
	values := config.Values{Project: c.Folder, Home: s.Dirs.User}
	for _, path := range typed {
		text := config.Text{Value: path, Dir: c.Dir, Global: true} // so that {project} is not the caller's subfolder
		if absolute, err := text.Path(values); err == nil {
			paths = append(paths, absolute)
		}
	}
	return paths
}

// grantTarget picks the file to edit: the one that has the last word on the server's access, unless a higher is named.
func (s sandboxService) grantTarget(c *config.Config, in GrantInput) (config.Scope, string, error) {
	server := c.Servers[in.Name]
	last := highest(c.Layers, func(l *config.Layer) bool {
		states := func(key string) bool { return server.Where("access", key).File == l.Path }
		return l.Defines(in.Name) || slices.ContainsFunc([]string{"read", "write", "network"}, states)
	})
	scope := cmp.Or(in.Layer, last.Scope)
	if scope == last.Scope {
		return scope, last.Path, nil
	}
	if scope == config.Global || last.Scope == config.Personal {
		const format = "%s has the last word on the access of %q, so a grant in the %s file would do nothing"
		return "", "", Errorf(Invalid, format, diag.Relative(c.Dir, last.Path), in.Name, scope)
	}
	return scope, c.Target(scope, s.Dirs), nil
}

// An accessList is one member of "access", with its items spelled for the file that is edited.
type accessList struct {
	key              string
	inherited, added []string
}

func pathList(key string, paths edit.PathSpeller, present []config.Text, from string, typed []string) accessList {
	list := accessList{key: key}
	for _, text := range present {
		if text.Dir == paths.Dir {
			list.inherited = append(list.inherited, text.Value)
		} else {
			list.inherited = append(list.inherited, paths.Spell(text.Dir, text.Value))
		}
	}
	for _, path := range typed {
		list.added = append(list.added, paths.Spell(from, path))
	}
	return list
}

func networkList(access *config.Access, hosts []string) accessList {
	list := accessList{key: "network", inherited: edit.StatedNetwork(access)}
	if !access.Network {
		list.added = hosts
	}
	return list
}

type accessLists []accessList

func (lists accessLists) diff() []string {
	var before, after trust.Shown
	for _, list := range lists {
		for i, item := range slices.Concat(list.inherited, list.added) {
			line := list.key + ": " + item
			if i < len(list.inherited) {
				before.Lines = append(before.Lines, line)
			}
			if !slices.Contains(after.Lines, line) {
				after.Lines = append(after.Lines, line)
			}
		}
	}
	return trust.Diff(before, after)
}

func (lists accessLists) write(e *config.Editor, server string) error {
	for _, list := range lists {
		if err := list.write(e, server); err != nil {
			return err
		}
	}
	return nil
}

// write appends to the list. A file's list replaces that of a lower file or an entry, so a new one starts with what
// the server has inherited.
func (l accessList) write(e *config.Editor, server string) error {
	if len(l.added) == 0 {
		return nil
	}
	path := []string{"mcp", server, "access", l.key}
	if l.key == "network" && slices.Contains(l.added, edit.AnyNetwork) {
		return e.Set(path, true)
	}
	stated := e.Root().Get(path...)
	listed, added := slices.Clone(l.inherited), l.added
	if !stated.Is(jsonc.Array) {
		listed, added = nil, slices.Concat(l.inherited, l.added)
	}
	var values []any
	for _, item := range added {
		if slices.Contains(listed, item) {
			continue
		}
		listed = append(listed, item)
		if port, isPort := edit.PortOf(item); isPort && l.key == "network" {
			values = append(values, port)
		} else {
			values = append(values, item)
		}
	}
	switch {
	case len(values) == 0:
		return nil
	case stated.Is(jsonc.Array):
		return e.Append(path, values...)
	}
	return e.Set(path, values)
}
