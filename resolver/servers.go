package resolver

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
)

// A definition is a server before trust has been applied.
type definition struct {
	Server
	origin Origin      // with no Choice for a server that is written by hand
	grant  ServerGrant // all but Files
	fault  *fault
}

// planServers fills the plan. Where a project's change to one of the user's own servers is not trusted, the user's stands.
func (r *run) planServers(global *config.Config) {
	var own map[string]*definition
	if len(global.Layers) > 0 {
		own = r.define(global, r.Groups[:1])
	}
	all := own
	if global != r.Config {
		all = r.define(r.Config, r.Groups)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d := all[name]
		r.enforce(d)
		if d.origin.Choice != nil {
			r.Origins[name] = r.originOf(d)
		}
		if d.Manifest != nil && d.Manifest.Kind == marketplace.Plugin && d.fault == nil {
			continue // it has nothing of its own to run
		}
		trusted := true
		if d.Scope != config.Global || r.projectMentions(name) {
			subject := r.serverSubject(d, own[name])
			r.Subjects = append(r.Subjects, subject)
			trusted = subject.Trusted
		}
		if fallback := own[name]; !trusted && !d.Disabled && fallback != nil {
			r.notice("the project's change to your server %q is not trusted; run `aura trust`", name)
			d = fallback
			r.enforce(d)
			trusted = true
		}
		d.Standing, d.Problem = r.standing(d, trusted)
		r.Plan.Servers = append(r.Plan.Servers, &d.Server)
	}
}

func (r *run) originOf(d *definition) Origin {
	origin := d.origin
	origin.Fault = d.fault.err()
	origin.Lines = func() []string { return r.lines(d) }
	origin.Packages = func() []string { return packageLines(d) }
	origin.Risk = func() marketplace.Risk { return r.risk(d) }
	return origin
}

// projectMentions reports whether a project or personal file says anything of a server.
func (r *run) projectMentions(name string) bool {
	return slices.ContainsFunc(r.Config.Layers, func(layer *config.Layer) bool {
		return layer.Scope != config.Global && r.mentions(layer)[name]
	})
}

func (r *run) mentions(layer *config.Layer) map[string]bool {
	if r.mentionsByLayer[layer] == nil {
		r.mentionsByLayer[layer] = map[string]bool{}
		for _, name := range layer.Mentions() {
			r.mentionsByLayer[layer][name] = true
		}
	}
	return r.mentionsByLayer[layer]
}

// define resolves a config's servers, and adds those that they depend on.
func (r *run) define(c *config.Config, groups []*Group) map[string]*definition {
	all := make(map[string]*definition, len(c.Servers))
	for name, entry := range c.Servers {
		origin := Origin{Entry: *entry}
		if entry.Use != "" {
			origin.Group = owner(groups, name, entry)
			origin.Choice = origin.Group.Choices[name]
		}
		all[name] = r.definition(name, origin)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		root := all[name].origin
		if root.Choice == nil || root.Entry.Disabled {
			continue
		}
		for needed := range root.Group.Reach(root.Needs...) {
			if all[needed] != nil {
				continue // a server of that name stands in for it
			}
			choice := root.Group.Choices[needed]
			layer := root.Group.layer
			if choice.Pin == nil {
				continue // it was set aside, and a higher layer has removed it
			}
			entry := config.Server{
				At:    root.Entry.At,
				Scope: layer.Scope,
				Use:   choice.Pin.Use,
				Cwd:   config.Text{Dir: layer.Dir, Global: layer.Scope == config.Global},
				// A layer that names it and does not define it can only be turning it off.
				Disabled: slices.ContainsFunc(c.Layers, func(l *config.Layer) bool { return r.mentions(l)[needed] }),
			}
			all[needed] = r.definition(needed, Origin{Choice: choice, Group: root.Group, Entry: entry})
		}
	}
	return all
}

func (r *run) definition(name string, origin Origin) *definition {
	d := &definition{Server: Server{Server: origin.Entry, Name: name, Entry: origin.Entry.Use}, origin: origin}
	stated := describeServer(r.root, &origin.Entry)
	if origin.Choice != nil {
		d.fault = origin.fault
	}
	if origin.Choice != nil && origin.Pin != nil {
		r.applyManifest(d)
		stated = append(stated, removals(d)...)
		d.grant.Manifest = Digest(append(describeServer(r.root, &d.Server.Server), origin.Pin.digest)...)
		d.grant.Tree = origin.Pin.treeDigest
		d.grant.Embedded = origin.Pin.Marketplace == marketplace.EmbeddedName
	}
	d.grant.Stated = Digest(stated...)
	d.grant.Limits = limitsOf(r.root, &d.Server.Server)
	d.Digest = Digest(append(d.grant.Limits.describe(true), d.grant.Stated, d.grant.Manifest, d.grant.Tree)...)
	if d.Spec.Value != "" && d.Shared == nil {
		d.Shared = new(true) // an OpenAPI server keeps no state, and a large description is slow to load
	}
	return d
}

// removals lists the variables and headers of the manifest that the layers have taken away.
func removals(d *definition) []string {
	var lines []string
	tables := map[string]map[string]string{"environment": d.Manifest.Environment, "headers": d.Manifest.Headers}
	for field, table := range tables {
		for name := range table {
			if d.origin.Entry.Removes(field) || d.origin.Entry.Removes(field, name) {
				lines = append(lines, "without "+field+": "+name)
			}
		}
	}
	return sorted(lines)
}

// applyManifest lays the user's entry over its manifest.
func (r *run) applyManifest(d *definition) {
	entry := &d.origin.Entry
	m := d.origin.Pin.Manifest
	d.Manifest = m
	d.Release = m.Version
	d.Marks = m.MarksFor(*entry)
	d.Package = d.origin.Pin.Tree
	d.Unpinned = d.origin.Fresh && !d.origin.Builtin
	d.Builtin = m.Builtin
	d.Prompt = m.Prompt
	d.Summary = m.Summary
	if m.Kind == marketplace.Skill {
		d.Builtin = "skill"
	}
	var err error
	d.Server.Server, err = m.Apply(*entry)
	faults, failed := errors.AsType[marketplace.InputErrors](err)
	if !failed || entry.Disabled {
		return
	}
	for _, input := range faults {
		d.fault = &fault{
			at:      entry.Where("inputs", input.Input),
			code:    "bad-input",
			message: input.Message,
			hint:    input.Hint,
		}
		if !d.origin.Root {
			d.fault.hint = "run `aura mcp install " + entry.Use + "`"
		}
		r.report(d.fault.diagnostic())
	}
}

// serverSubject decides whether a server is trusted. If it is, the files that it names are added to its digest.
// Own is the user's global server of that name, or nil.
func (r *run) serverSubject(d, own *definition) Subject {
	grants := r.Grants.Servers[d.Name]
	sameText := func(g ServerGrant) bool { return g.Stated == d.grant.Stated }
	textAccepted := r.Grants.Always || slices.ContainsFunc(grants, sameText)
	files := sync.OnceValue(func() []string { return r.Files(&d.origin.Entry, textAccepted) })
	content := func() ServerGrant {
		grant := d.grant
		grant.Files = Digest(files()...)
		return grant
	}
	fresh := d.origin.Choice != nil && d.origin.Fresh
	covers := func(g ServerGrant) bool {
		if !sameText(g) {
			return false // so no file is read for an entry that was never accepted
		}
		if d.Builtin != "" && g.Limits.Confined != d.grant.Limits.Confined {
			return false
		}
		return g.covers(content(), fresh)
	}
	subject := Subject{
		Kind:     KindServer,
		Name:     d.Name,
		File:     d.At.File,
		Dormant:  d.Disabled,
		Own:      own != nil && own.grant.covers(d.grant, false),
		Lines:    func() []string { return append(r.lines(d), files()...) },
		Packages: func() []string { return packageLines(d) },
		Grant:    func(g *Grants) { g.addServer(d.Name, content()) },
		content:  content,
	}
	onlyTightensOwn := subject.Own && (d.Disabled || !own.Disabled)
	subject.Trusted = r.Grants.Always || onlyTightensOwn || slices.ContainsFunc(grants, covers)
	if subject.Trusted && len(files()) > 0 {
		d.Digest = Digest(d.Digest, content().Files)
	}
	return subject
}

// standing says whether a server may run, and if not, why.
func (r *run) standing(d *definition, trusted bool) (Standing, string) {
	switch {
	case d.Disabled:
		return Disabled, ""
	case d.fault != nil && d.fault.code == codeUntrusted:
		return Untrusted, d.fault.String()
	case d.Refused: // trusting it would not help
		return Broken, diag.Escape(d.fault.String())
	case !trusted:
		return Untrusted, "it is new or has changed, and is not trusted; review it with `aura trust`"
	}
	if problem := r.problem(d); problem != "" {
		return Broken, diag.Escape(problem)
	}
	return Ready, ""
}

// problem says what keeps a trusted server from running, or "".
func (r *run) problem(d *definition) string {
	origin := d.origin
	switch {
	case d.fault != nil:
		return d.fault.String()
	case r.Config.ForbidUnconfined && d.RunsHeadersCommand():
		return `its "headersCommand" would run unconfined, and "sandbox" is "required"; use "headers" or "oauth"`
	case r.Config.ForbidUnconfined && d.Unconfined():
		return `it has no "access", and "sandbox" is "required"; say what it may read, write and reach`
	case origin.Choice == nil:
		return ""
	case !origin.Fresh && origin.Pin.fault() != "":
		remedy := "restore the lock from git, or run `aura mcp update " + d.Name + "`"
		return "its pin has been edited: " + origin.Pin.fault() + "; " + remedy
	case origin.Moved:
		return stale(origin.Group.Lock, d.Name) + "; run `aura lock`"
	case origin.Unfit != "":
		return d.Manifest.Name + " " + origin.Unfit
	}
	return ""
}
