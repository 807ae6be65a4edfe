package control

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"aura/config"
	"aura/config/clients"
	"aura/config/diag"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

// ImportOps bring in the servers of other clients. The user sees the plan before it is finished.
type ImportOps struct {
	Plan   Op[ImportInput, *Import]
	Finish Op[*Import, *project.Project]
}

type importService struct{ *Service }

func (s importService) operations() ImportOps {
	return ImportOps{
		Plan:   cliOnly(s.PlanImport, Here),
		Finish: cliOnly(s.FinishImport, Here),
	}
}

// ImportInput says what to import.
type ImportInput struct {
	Files []string // absolute; if empty, the user's and the project's are found
	Lock  bool     // turn `npx -y PACKAGE` or `uvx PACKAGE` into a locked entry
	Target
}

// importer returns what works out imports into the caller's config.
func (s importService) importer(caller Caller) clients.Importer {
	c := config.Load(caller.Dir, s.Dirs)
	return clients.Importer{
		Config: c,
		Dirs:   s.Dirs,
		Secret: s.vault(caller, c).lookup,
		Entry:  s.lockedEntries(caller, c),
	}
}

// lockedEntries returns what finds the entry for an imported package. It opens the marketplaces at its first use.
func (s importService) lockedEntries(
	caller Caller,
	c *config.Config,
) func(config.Scope, clients.Package) clients.LockedEntry {
	open := sync.OnceValue(func() marketplace.Sources {
		sources, _, err := project.Sources(context.Background(), s.request(caller), marketplace.Offline)
		if err != nil { // an import may be what mends the config
			return marketplace.Sources{marketplace.Embedded()}
		}
		return sources
	})
	return func(scope config.Scope, p clients.Package) clients.LockedEntry {
		return edit.Fitter{Sources: open(), Config: c, Dirs: s.Dirs, Scope: scope, Importing: true}.Fit(p)
	}
}

// Import is an import that is worked out, and what became of it.
type Import struct {
	Sources []ImportedFile    `json:"sources"`
	Changes []*clients.Change `json:"changes"`
	Faults  []string          `json:"faults"` // of files that were found and cannot be read
	Done    bool              `json:"done"`

	lock  bool
	vault vault
}

// ImportedFile accounts for each server of one client's file.
type ImportedFile struct {
	File    string             `json:"file"`
	Client  string             `json:"client"`
	Into    string             `json:"into"`
	Servers []*clients.Outcome `json:"servers"`
	Notes   []string           `json:"notes"`
}

// PlanImport reads other clients' files, and writes nothing.
func (s importService) PlanImport(ctx context.Context, caller Caller, in ImportInput) (*Import, error) {
	importer := s.importer(caller)
	importer.Lock = in.Lock
	c := importer.Config
	// An aura.jsonc in another client's dialect is what an import mends, so its faults do not stop one.
	remaining := slices.DeleteFunc(slices.Clone(c.Diagnostics), func(d diag.Diagnostic) bool {
		return slices.Contains(in.Files, d.File) || d.Code == "other-dialect"
	})
	if err := remaining.Err(); err != nil {
		return nil, err
	}
	sources, faults, err := readClientFiles(in, clients.PlaceOf(c, caller.Env))
	if err != nil {
		return nil, err
	}
	plan, err := s.planAllowed(ctx, caller, importer, sources)
	if err != nil {
		return nil, err
	}

	out := &Import{Changes: plan.Changes, lock: in.Lock, vault: s.vault(caller, c)}
	for _, fault := range faults {
		out.Faults = append(out.Faults, fault.Error())
	}
	for _, source := range sources {
		file := ImportedFile{
			File:   source.Path,
			Client: source.Client.Name,
			Into:   c.Target(source.Scope, s.Dirs),
			Notes:  source.Notes,
		}
		for _, outcome := range plan.Outcomes {
			if outcome.Source == source {
				file.Servers = append(file.Servers, outcome)
			}
		}
		named := len(in.Files) > 0
		if named || len(file.Servers) > 0 || len(file.Notes) > 0 {
			out.Sources = append(out.Sources, file)
		}
	}
	return out, nil
}

// readClientFiles reads the named files, or else all that it finds. A found file that cannot be read is only a fault.
func readClientFiles(in ImportInput, place clients.Place) (sources []*clients.Source, faults []error, err error) {
	if len(in.Files) == 0 {
		sources, faults = clients.Discover(place, in.Layer)
		return sources, faults, nil
	}
	for _, path := range in.Files {
		source, err := clients.Read(path, cmp.Or(in.Layer, config.Project), place)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil, nil
}

// Lockable lists the packages that locked entries could stand for.
func (im *Import) Lockable() []string {
	var packages []string
	for _, source := range im.Sources {
		for _, server := range source.Servers {
			if server.Package != "" {
				packages = append(packages, server.Package)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(packages)))
}

// FinishImport makes an import that the user has accepted, a file at a time. Only servers from the user's own files are trusted.
func (s importService) FinishImport(ctx context.Context, caller Caller, im *Import) (p *project.Project, err error) {
	for _, planned := range im.Changes {
		change := edit.Change{Scope: planned.Scope, Path: planned.Path, Servers: planned.Own}
		if planned.Edits() {
			change.Apply = config.Edit(planned.Path, s.Dirs, planned.Apply)
		}
		if im.lock {
			change.Pin = func(group *resolver.Group, name string) bool {
				return group.Scope() == planned.Scope &&
					(slices.Contains(planned.Added, name) || slices.Contains(planned.Locked, name))
			}
		}
		storeSecrets := func() error { return im.vault.store(planned.Scope, planned.Secrets) }
		p, err = s.edit(ctx, caller, change, storeSecrets)
		if err != nil {
			return nil, err
		}
	}
	im.Done = true
	return p, nil
}
