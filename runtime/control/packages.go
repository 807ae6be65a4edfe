package control

import (
	"context"
	"slices"
	"time"

	"aura/config"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/runtime/server/supervisor"
)

// PackageOps install, update and lock marketplace entries.
type PackageOps struct {
	Install  Op[InstallInput, Installed]
	Outdated Op[OutdatedInput, project.OutdatedServers]
	Update   Op[UpdateInput, Installed]
	Cancel   Op[CancelInstallInput, InstallCancelled]
	// The CLI installs and updates in two steps, and asks the user between them.
	PlanInstall Op[InstallInput, *edit.Installation]
	PlanUpdate  Op[UpdateInput, *edit.Installation]
	Finish      Op[*edit.Installation, Installed]

	Lock          Op[Target, Locked]
	LockCommand   Op[LockCommandInput, Locked]
	ProjectsBelow Op[struct{}, []string]
	InstallLocked Op[*project.Project, Installed]
	PruneCache    Op[PruneInput, store.Pruned]
	VerifyCache   Op[struct{}, []project.Verified]
}

type packageService struct{ *Service }

func (s packageService) operations(t *Table) PackageOps {
	return PackageOps{
		Install: addWithTerms(t, s.Install, InstallInput.terms, Operation{
			Name:    "install",
			Summary: "Install marketplace entries or packages as servers of the project. Use preview first, to learn their risk and inputs.",
			Toolset: "marketplace",
			Needs:   Configure,
			Widens:  true,
			Runs:    HereWithHost,
		}),
		Outdated: add(t, s.Outdated, Operation{
			Name:     "outdated",
			Summary:  "List the installed servers that have a newer release, inside or outside their version range.",
			Toolset:  "marketplace",
			Needs:    Read,
			ReadOnly: true,
		}),
		Update: addWithTerms(t, s.Update, UpdateInput.terms, Operation{
			Name:    "update",
			Summary: "Move installed servers to the newest release in their range. Use preview first, to see what changes in access, risk and tools.",
			Toolset: "marketplace",
			Needs:   Configure,
			Widens:  true,
			Runs:    HereWithHost,
		}),
		Cancel: add(t, s.CancelInstall, Operation{
			Name:    "install_cancel",
			Summary: "Call off an install or an update that is under way. Its own answer says whether that was in time.",
			Needs:   Owner,
		}),
		PlanInstall:   cliOnly(s.PlanInstall, Here),
		PlanUpdate:    cliOnly(s.PlanUpdate, Here),
		Finish:        cliOnly(s.Finish, HereWithHost),
		Lock:          cliOnly(s.Lock, Here),
		LockCommand:   cliOnly(s.LockCommand, Here),
		ProjectsBelow: cliOnly(s.ProjectsBelow, Here),
		InstallLocked: cliOnly(s.InstallLocked, HereWithHost),
		PruneCache:    cliOnly(s.PruneCache, Here),
		VerifyCache:   cliOnly(s.VerifyCache, Here),
	}
}

// Staged lets a change be seen before it is made.
type Staged struct {
	Preview bool              `json:"preview,omitzero" jsonschema:"Only show what would change."`
	Digest  string            `json:"digest,omitzero" jsonschema:"The digest of a preview. The change is refused if it is no longer what that showed."`
	NoTest  bool              `json:"noTest,omitzero" jsonschema:"Move a server to another version without first running the project's saved tests on it."`
	Secrets map[string]string `json:"secrets,omitzero" jsonschema:"Values for the secrets that a preview lists as lacking. It needs owner, which no token has."`
}

func (in InstallInput) terms() (terms, error) {
	return terms{needs: Configure, widens: !in.Preview, layer: in.Layer}, nil
}

func (in UpdateInput) terms() (terms, error) {
	return terms{needs: Configure, widens: !in.Preview, layer: in.Layer}, nil
}

// InstallInput says what to install.
type InstallInput struct {
	Names  []string          `json:"names" jsonschema:"Each is NAME, MARKETPLACE/NAME, npm:NAME, pypi:NAME, go:PATH or oci:IMAGE, with an optional @RANGE."`
	As     string            `json:"as,omitzero" jsonschema:"The server's name, for one entry. By default, the entry's."`
	Inputs map[string]string `json:"inputs,omitzero" jsonschema:"Values for the entries' inputs. Give a secret one as {secret:NAME} or {env:NAME}."`
	edit.Settings
	AskPaths bool `json:"-"` // as in edit.Order
	Staged
	Target
}

// UpdateInput says what to update.
type UpdateInput struct {
	Names  []string          `json:"names,omitzero" jsonschema:"The servers. By default, all of the project's."`
	Inputs map[string]string `json:"inputs,omitzero" jsonschema:"Values for the inputs that the new releases add."`
	Staged
	Target
}

// Installed is what an install or an update has done, or would do.
type Installed struct {
	File    string         `json:"file,omitzero"`
	Steps   []edit.Step    `json:"steps"`
	Digest  string         `json:"digest"`
	Done    bool           `json:"done"`
	Lacking []project.Lack `json:"lacking"` // what the servers need before they can start
	// Failures says, by server, why one that was started to list its tools did not. It is installed all the same.
	Failures map[string]string `json:"failures,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Notes    []string          `json:"notes,omitempty"` // what is left for the user to do by hand
	Young    []edit.Young      `json:"young,omitempty"`
	// Replaces names the stored secrets that get another value.
	Replaces []string `json:"replaces,omitempty"`
	// Tests are the saved tests of the servers that move. In a preview they are yet to run.
	Tests []TestResult `json:"tests,omitempty"`
}

// Install adds entries to a config, pins them and downloads their packages.
func (s packageService) Install(ctx context.Context, caller Caller, in InstallInput) (Installed, error) {
	plan := func(ctx context.Context) (*edit.Installation, error) { return s.PlanInstall(ctx, caller, in) }
	return s.stage(ctx, caller, in.Staged, plan)
}

// PlanInstall works out an install, and writes no config.
func (s packageService) PlanInstall(ctx context.Context, caller Caller, in InstallInput) (*edit.Installation, error) {
	if len(in.Names) == 0 {
		return nil, Errorf(Invalid, "name an entry to install")
	}
	if in.As != "" && len(in.Names) > 1 {
		return nil, Errorf(Invalid, "a name of your own can be given to only one entry at a time")
	}
	if in.IsSet() && len(in.Names) > 1 {
		return nil, Errorf(Invalid, "arguments, variables and access can be given to only one entry at a time")
	}
	if err := in.Access.Check(); err != nil {
		return nil, Errorf(Invalid, "%w", err)
	}
	order := edit.Order{
		Entries:  in.Names,
		As:       in.As,
		Inputs:   in.Inputs,
		Scope:    in.Layer,
		Settings: in.Settings,
		AskPaths: in.AskPaths,
	}
	return edit.Install(ctx, s.requestWithProgress(caller), order)
}

// Update moves pins to the newest releases that their ranges allow.
func (s packageService) Update(ctx context.Context, caller Caller, in UpdateInput) (Installed, error) {
	plan := func(ctx context.Context) (*edit.Installation, error) { return s.PlanUpdate(ctx, caller, in) }
	return s.stage(ctx, caller, in.Staged, plan)
}

// PlanUpdate works out an update, and writes no lock.
func (s packageService) PlanUpdate(ctx context.Context, caller Caller, in UpdateInput) (*edit.Installation, error) {
	order := edit.UpdateOrder{Scope: in.Layer, Names: in.Names, Inputs: in.Inputs}
	return edit.Update(ctx, s.requestWithProgress(caller), order)
}

// Finish makes an install or an update that the user has accepted.
func (s packageService) Finish(ctx context.Context, caller Caller, installation *edit.Installation) (Installed, error) {
	p, err := installation.Finish(ctx)
	if err != nil {
		return Installed{}, err
	}
	out := Installed{File: installation.Path, Steps: installation.Steps, Digest: installation.Digest(), Done: true}
	if len(out.Steps) > 0 && p.Plan != nil {
		out.Lacking = p.Lacking(installation.Servers()...)
		out.Failures = s.startOnce(ctx, caller, p, installation.Servers())
	}
	return out, nil
}

// firstStartWait bounds the wait for servers that have just been installed. One that is slower is listed on first use.
const firstStartWait = 20 * time.Second

// startOnce starts servers that have just been installed, so that their tools are cached and pinned, and a fault shows
// now. It leaves out those that still lack a value, and remote ones, which may want a login.
func (s packageService) startOnce(
	ctx context.Context,
	caller Caller,
	p *project.Project,
	installed []string,
) (failures map[string]string) {
	var names []string
	for _, name := range installed {
		server := p.Plan.Server(name)
		if server == nil || server.Standing != resolver.Ready {
			continue
		}
		if len(server.Command) > 0 && len(p.Lacking(name)) == 0 {
			names = append(names, name)
		}
	}
	if s.Host == nil || len(names) == 0 || ctx.Err() != nil {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, firstStartWait)
	defer cancel()
	stopReports := s.reportSlowStarts(ctx, caller)
	snapshot := s.Host.Up(waiting, caller.Dir, caller.Env, names...)
	stopReports()
	failures = map[string]string{}
	for _, server := range s.statusOf(caller, snapshot).Servers {
		if !slices.Contains(names, server.Name) {
			continue
		}
		switch server.State {
		case supervisor.Failed:
			failures[server.Name] = server.Problem
		case supervisor.Starting:
			if ctx.Err() == nil { // else the wait was cut short
				failures[server.Name] = s.unanswered(ctx, caller, server.Name)
			}
		case supervisor.Running:
			// Listing the tools pins them. If it fails, the first client's list does.
			_, _ = toolService(s).Tools(waiting, caller, ToolsInput{server.Name})
		}
	}
	return failures
}

// OutdatedInput says how long to wait for marketplaces.
type OutdatedInput struct {
	Brief bool `json:"brief,omitzero" jsonschema:"Use the old copy of a marketplace that is silent for a few seconds."`
}

// Outdated compares the project's pins with what their marketplaces now offer.
func (s packageService) Outdated(
	ctx context.Context,
	caller Caller,
	in OutdatedInput,
) (project.OutdatedServers, error) {
	out, err := project.Outdated(ctx, s.request(caller), in.Brief)
	if caller.Confined {
		isGlobal := func(row project.Versions) bool { return row.Scope == config.Global }
		out.Servers = slices.DeleteFunc(out.Servers, isGlobal)
	}
	return out, err
}
