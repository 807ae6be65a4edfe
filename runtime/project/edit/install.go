package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"aura/config"
	"aura/config/clients"
	"aura/config/diag"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/secret"
)

// Order is what the user asks to install.
type Order struct {
	Entries []string // NAME[@RANGE]
	As      string   // the server's name, for one entry
	Inputs  map[string]string
	Scope   config.Scope

	Settings // for one entry
	// AskPaths makes it a *PathsError to give the server a path that it may not open.
	AskPaths bool
}

// A line is one entry under "mcp" that an install writes.
type line struct {
	Use         string            `json:"use,omitzero"`
	Version     string            `json:"version,omitzero"`
	Inputs      map[string]string `json:"inputs,omitempty"`
	Args        []string          `json:"args,omitempty"`
	Cwd         string            `json:"cwd,omitzero"`
	Environment map[string]string `json:"environment,omitempty"`
	Access      *clients.Access   `json:"access,omitzero"`

	name     string
	manifest *marketplace.Manifest // the release that is likely to be picked, for its inputs
	existing *config.Server        // the server of that name in the same file, which uses the same entry

	ordered       bool            // the order names it; otherwise it is a dependency
	defaultAccess *clients.Access // for a package that uses no entry
	unconfine     bool
}

// An installer works one Order out.
type installer struct {
	project.Files

	order     Order
	path      string
	sources   marketplace.Sources
	skipped   map[string]error
	lines     []*line
	secrets   map[string]secret.Value
	notes     []string
	ungranted []string
}

// Install works an order out. The error is an *InputsError when the user must give more values.
func Install(ctx context.Context, request project.Request, order Order) (*Installation, error) {
	c := newCache(ctx, request)
	in, err := newInstaller(ctx, request, order, c)
	if err != nil {
		return nil, err
	}
	for _, entry := range order.Entries {
		if err := in.add(entry); err != nil {
			return nil, err
		}
	}
	if err := in.fillInputs(); err != nil {
		return nil, err
	}
	for _, l := range in.lines {
		if l.ordered {
			in.fillAccess(l)
		}
	}
	if order.AskPaths && len(in.ungranted) > 0 {
		return nil, &PathsError{Paths: in.ungranted}
	}
	proposal, err := propose(ctx, in.Request, in.change(), c)
	if err != nil && len(c.skipped) > 0 {
		return nil, &YoungError{err, c.skipped}
	}
	if err != nil {
		return nil, err
	}

	// Only now are the versions known, from which new lines get their ranges.
	rangesAdded := in.addRanges(proposal)
	if rangesAdded {
		c.applied = nil
		proposal, err = propose(ctx, in.Request, in.change(), c)
		if err != nil {
			return nil, err
		}
	}
	for _, step := range proposal.Steps {
		if step.Unfit != "" {
			return nil, fmt.Errorf("%s %s", step.Entry, step.Unfit)
		}
	}
	return &Installation{Proposal: proposal, Secrets: in.secrets, Notes: in.notes, Ungranted: in.ungranted}, nil
}

func newInstaller(ctx context.Context, request project.Request, order Order, c *cache) (*installer, error) {
	files, err := project.Read(request)
	if err != nil {
		return nil, err
	}
	// The server that a toolset lacks may be the one to install. The config is checked whole once it is edited.
	isUnknownServer := func(d diag.Diagnostic) bool { return d.Code == "unknown-server" }
	faults := slices.DeleteFunc(slices.Clone(files.Diagnostics), isUnknownServer)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	order.Scope = cmp.Or(order.Scope, config.Project)
	in := &installer{
		Files:   files,
		order:   order,
		path:    files.Config.Target(order.Scope, files.Dirs),
		secrets: map[string]secret.Value{},
	}
	needsMarketplace := func(entry string) bool { return !marketplace.IsPackage(entry) }
	freshness := marketplace.Offline // a package's install does not wait for a marketplace that might describe it
	if slices.ContainsFunc(order.Entries, needsMarketplace) {
		freshness = marketplace.Brief
	}
	in.sources, in.skipped = files.Sources(ctx, freshness, c.sources)
	// A slow marketplace is waited for only if the others lack an entry.
	if slices.ContainsFunc(order.Entries, in.isUnknown) && c.sources.ForgetSlow() {
		in.sources, in.skipped = files.Sources(ctx, marketplace.Recent, c.sources)
	}
	return in, nil
}

// isUnknown reports whether no open marketplace has what a NAME[@RANGE] names.
func (in *installer) isUnknown(ordered string) bool {
	use, _ := splitRange(ordered)
	if own := in.Config.Servers[use]; own != nil && own.Use != "" {
		use = own.Use
	}
	if marketplace.IsPackage(use) {
		return false
	}
	_, err := in.sources.Find(use)
	return err != nil
}

func splitRange(entry string) (use, within string) {
	if request, isPackage := store.ParseRequest(entry); isPackage {
		return request.Use(), request.Version
	}
	return store.Split(entry)
}

// add makes the lines for one NAME[@RANGE].
func (in *installer) add(ordered string) error {
	use, within := splitRange(ordered)
	l := &line{
		Use:         use,
		Version:     within,
		Args:        in.order.Args,
		Cwd:         in.order.Cwd,
		Environment: in.order.Environment,
		name:        cmp.Or(in.order.As, resolver.ServerName(use)),
		ordered:     true,
	}
	own := in.Config.Servers[use]
	namesOwnServer := own != nil && own.Use != "" && own.At.File == in.path
	if namesOwnServer && in.order.As == "" {
		l.name = use
		l.Use = own.Use
	}
	if marketplace.IsPackage(l.Use) {
		in.describe(l)
		within = l.Version
	}
	if err := in.moveSecrets(l); err != nil {
		return err
	}

	if marketplace.IsPackage(l.Use) {
		manifest, err := marketplace.ForPackage(l.Use, within)
		if err != nil {
			return err
		}
		l.manifest = manifest
		return in.addLine(l)
	}
	entry, err := in.find(l.Use)
	if err != nil {
		return err
	}
	release := entry.Best(within)
	l.manifest = release.Manifest
	if l.manifest.Ranked() && in.Config.Servers[l.name] == nil {
		l.Use = entry.Reference() // another publisher may later take the same id
	}
	runsProgram := l.manifest.Command != "" || l.manifest.Package != nil
	if in.order.IsSet() && !runsProgram {
		return fmt.Errorf("%s runs no program of its own, so it takes no arguments, variables or access", l.Use)
	}
	if err := in.addLine(l); err != nil {
		return err
	}
	if release.Former == "" { // the steps are those of the entry's present server
		in.noteSetup(l.name, entry)
	}
	in.addDependencies(entry.Source, l.manifest, map[string]bool{entry.Reference(): true})
	return nil
}

// noteSetup passes on what an entry asks its user to do by hand.
func (in *installer) noteSetup(server string, entry *marketplace.Entry) {
	about, _ := entry.In(marketplace.Locale(in.Env))
	for _, step := range about.Setup {
		in.notes = append(in.notes, server+": "+step)
	}
}

// find looks up an entry that the edited file may use.
func (in *installer) find(use string) (*marketplace.Entry, error) {
	prefix, _, qualified := strings.Cut(use, "/")
	if cause, skipped := in.skipped[prefix]; qualified && skipped {
		return nil, errors.New(project.Skipped(map[string]error{prefix: cause})[0])
	}
	entry, err := in.sources.Find(use)
	if err != nil {
		for _, reason := range project.Skipped(in.skipped) {
			err = fmt.Errorf("%w\nnot searched: %s", err, reason)
		}
		return nil, err
	}
	address, named := in.Config.Marketplaces[entry.Source]
	if !named || in.order.Scope != config.Project {
		return entry, nil
	}
	if _, committed := in.Config.Only(config.Project).Marketplaces[entry.Source]; !committed {
		const fact = "%s comes from the marketplace %q, which only your %s file names"
		return nil, &diag.Obstacle{
			Cause:  diag.OtherLayer,
			Name:   use,
			Fact:   fmt.Sprintf(fact, use, entry.Source, address.Scope),
			Advice: "add that marketplace to the project, or pass --local or --global",
		}
	}
	return entry, nil
}

// addLine adds a line whose name is free, or is already that of the same entry.
func (in *installer) addLine(l *line) error {
	if slices.ContainsFunc(in.lines, func(other *line) bool { return other.name == l.name && other.Use != l.Use }) {
		return fmt.Errorf("two of these would be named %q; install one of them with --as NAME", l.name)
	}
	l.existing = in.ownServer(l.name)
	if l.existing != nil && !in.sameEntry(l.existing.Use, l.Use) {
		file := diag.Relative(in.Config.Dir, in.path)
		return &diag.Obstacle{
			Cause:  diag.NameTaken,
			Name:   l.name,
			Fact:   fmt.Sprintf("%s already has another server named %q", file, l.name),
			Advice: "pass --as NAME, or remove that one",
		}
	}
	in.lines = slices.DeleteFunc(in.lines, l.sameName)
	in.lines = append(in.lines, l)
	return nil
}

func (l *line) sameName(other *line) bool { return l.name == other.name }

// sameEntry reports whether two references mean one entry. That also holds for a bare name that has become
// ambiguous, and the full name that settles it.
func (in *installer) sameEntry(has, wanted string) bool {
	if has == wanted || has != "" && strings.HasSuffix(wanted, "/"+has) {
		return true
	}
	a, _ := in.sources.Find(has)
	b, _ := in.sources.Find(wanted)
	return a != nil && a == b
}

// addDependencies gives a line of its own to each dependency that takes inputs, since only a line can hold them.
func (in *installer) addDependencies(source string, manifest *marketplace.Manifest, seen map[string]bool) {
	for _, reference := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
		entry, err := in.sources.Dependency(source, reference)
		if err != nil || seen[entry.Reference()] {
			continue // the resolver explains one that is missing
		}
		seen[entry.Reference()] = true
		l := &line{
			Use:      reference,
			name:     resolver.ServerName(reference),
			manifest: entry.Best(manifest.Dependencies[reference]).Manifest,
		}
		if _, err := in.sources.Find(reference); err != nil {
			l.Use = entry.Reference()
		}
		takesInput := slices.ContainsFunc(l.manifest.Inputs, func(input marketplace.Input) bool {
			_, given := in.order.Inputs[input.Name]
			return given || input.Required && input.Default == ""
		})
		nameIsFree := in.Config.Servers[l.name] == nil && !slices.ContainsFunc(in.lines, l.sameName)
		if takesInput && nameIsFree {
			in.lines = append(in.lines, l)
		}
		in.addDependencies(entry.Source, l.manifest, seen)
	}
}

func (in *installer) change() Change {
	change := Change{Scope: in.order.Scope, Path: in.path, Shown: true}
	var lines []line
	for _, l := range in.lines {
		lines = append(lines, *l)
		change.Servers = append(change.Servers, l.name)
	}
	change.Apply = config.Edit(in.path, in.Dirs, func(e *config.Editor) error {
		for _, l := range lines {
			if err := l.write(e); err != nil {
				return err
			}
		}
		return nil
	})
	return change
}

// addRanges gives each new line with no range the one that npm would: compatible with the version that was picked.
func (in *installer) addRanges(proposal *Proposal) (changed bool) {
	for _, l := range in.lines {
		at := slices.IndexFunc(proposal.Steps, func(step Step) bool { return step.Server == l.name })
		needsRange := l.Version == "latest" || l.Version == "" && l.existing == nil
		if at < 0 || !needsRange || l.manifest.Builtin != "" {
			continue
		}
		asked := l.Version
		picked := proposal.Steps[at].To
		if _, err := semver.StrictNewVersion(picked); err != nil && l.manifest.Ranked() {
			continue // no range would admit what follows a version such as 2025-11-02
		}
		l.Version = "^" + picked
		if !marketplace.Allows(l.Version, picked) {
			l.Version = picked
		}
		if marketplace.IsPackage(l.Use) { // the tree that has been resolved also suits the new range
			resolved, ranged := *l.manifest.Package, *l.manifest.Package
			resolved.Version, ranged.Version = asked, l.Version
			proposal.cache.trees[ranged] = proposal.cache.trees[resolved]
		}
		changed = true
	}
	return changed
}
