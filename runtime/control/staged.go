package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/runtime/secret"
)

// An install or an update for a caller with no terminal: a preview, and then the change with that preview's digest.

// installs are the previewed changes that are being made.
type installs struct {
	mu     sync.Mutex
	byStop map[*context.CancelFunc]string // the digest of each
}

// begin makes a change one that can be cancelled, until end is called.
func (all *installs) begin(ctx context.Context, digest string) (_ context.Context, end func()) {
	ctx, stop := context.WithCancel(ctx)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byStop == nil {
		all.byStop = map[*context.CancelFunc]string{}
	}
	all.byStop[&stop] = digest
	return ctx, func() {
		stop()
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byStop, &stop)
	}
}

// CancelInstallInput names a change that is being made.
type CancelInstallInput struct {
	Digest string `json:"digest" jsonschema:"The digest that it was asked for with."`
}

// InstallCancelled says whether the change was under way.
type InstallCancelled struct {
	Found bool `json:"found"`
}

// CancelInstall calls a change off, unless it has come to its writes.
func (s packageService) CancelInstall(_ context.Context, _ Caller, in CancelInstallInput) (InstallCancelled, error) {
	s.installs.mu.Lock()
	defer s.installs.mu.Unlock()
	var out InstallCancelled
	for stop, digest := range s.installs.byStop {
		if digest != "" && digest == in.Digest {
			(*stop)()
			out.Found = true
		}
	}
	return out, nil
}

// stage works a change out with plan, and then shows it or makes it.
func (s packageService) stage(
	ctx context.Context,
	caller Caller,
	staged Staged,
	plan func(context.Context) (*edit.Installation, error),
) (Installed, error) {
	ctx, end := s.installs.begin(ctx, staged.Digest)
	defer end()
	var out Installed
	installation, err := plan(ctx)
	if err == nil {
		out, err = s.previewOrFinish(ctx, caller, installation, staged)
	}
	untouched := installation == nil || !installation.Begun
	_, needsInputs := errors.AsType[*edit.InputsError](err)
	_, unknown := errors.AsType[*marketplace.LookupError](err)
	switch {
	case err != nil && ctx.Err() != nil && untouched:
		return out, &diag.Obstacle{Cause: diag.Cancelled, Fact: "it was cancelled", Advice: "nothing was changed"}
	case needsInputs:
		return out, Errorf(Invalid, "%w", err)
	case unknown:
		return out, Errorf(NotFound, "%w", err)
	}
	return out, err
}

func (s packageService) previewOrFinish(
	ctx context.Context,
	caller Caller,
	installation *edit.Installation,
	staged Staged,
) (Installed, error) {
	if err := checkStaged(caller, installation, staged); err != nil {
		return Installed{}, err
	}
	out, err := s.preview(ctx, caller, installation, staged.Secrets)
	if err != nil || staged.Preview {
		return out, err
	}
	remedy := func(string) string { return "preview the change, and pass its digest" }
	if err := installation.CheckUnasked(remedy); err != nil && staged.Digest == "" {
		return Installed{}, Errorf(Invalid, "%w", err)
	}
	var tests []TestResult
	if !staged.NoTest {
		tests, err = s.testUpdate(ctx, caller, installation)
		if err != nil {
			return Installed{}, err
		}
	}
	done, err := s.Finish(ctx, caller, installation)
	if err != nil {
		return Installed{}, err
	}
	out.Done = true
	out.Lacking = done.Lacking
	out.Failures = done.Failures
	out.Tests = tests
	stored := slices.Collect(maps.Keys(installation.Secrets))
	vault := s.vault(caller, installation.After.Config)
	out.Warnings = append(out.Warnings, vault.warnings(installation.Scope(), stored)...)
	return out, nil
}

// checkStaged fails for a change that the caller may not make, or that is not the one that it was shown.
func checkStaged(caller Caller, installation *edit.Installation, staged Staged) error {
	if len(installation.Secrets)+len(staged.Secrets) > 0 && !caller.Has(Owner) {
		const remedy = "give the input as {secret:NAME}, for them to set with `aura secret set NAME`"
		return Errorf(Forbidden, "only the user can store a secret; %s", remedy)
	}
	for _, group := range installation.After.Groups() {
		if !slices.Contains(installation.Written(), group.Lock.Path) {
			continue
		}
		if err := mayEdit(caller, group.Scope()); err != nil {
			return err
		}
	}
	if staged.Digest != "" && staged.Digest != installation.Digest() {
		return Errorf(Invalid, "%w", edit.ErrChanged)
	}
	return nil
}

// preview says what a change would do. It adds to the change the given values of the secrets that it would lack.
func (s packageService) preview(
	ctx context.Context,
	caller Caller,
	installation *edit.Installation,
	given map[string]string,
) (Installed, error) {
	out := Installed{
		File:   installation.Path,
		Steps:  installation.Steps,
		Digest: installation.Digest(),
		Notes:  installation.Notes,
		Young:  installation.Young(),
	}
	if len(out.Steps) == 0 {
		return out, nil
	}
	saved, err := installation.AsSaved(ctx)
	if err != nil {
		return Installed{}, err
	}
	out.Replaces = s.replacedSecrets(caller, installation)
	for _, lack := range saved.Lacking(installation.Servers()...) {
		isSecret := lack.Source == config.FromSecret
		if value := given[lack.Name]; isSecret && value != "" {
			installation.Secrets[lack.Name] = secret.New(value)
		}
		if _, coming := installation.Secrets[lack.Name]; !isSecret || !coming {
			out.Lacking = append(out.Lacking, lack)
		}
	}
	out.Warnings = append(warningsOf(installation, saved), s.knownAdvisories(saved, installation.Servers())...)
	now, later, err := testsOfUpdate(installation)
	if err != nil {
		out.Warnings = append(out.Warnings, "The saved tests cannot be read: "+err.Error())
	}
	if later > 0 {
		const format = "%d of the saved tests cannot run first, since their server is built only afterwards."
		out.Warnings = append(out.Warnings, fmt.Sprintf(format, later))
	}
	for _, test := range now {
		out.Tests = append(out.Tests, TestResult{Name: test.Name})
	}
	return out, nil
}

func (s packageService) replacedSecrets(caller Caller, installation *edit.Installation) []string {
	vault := s.vault(caller, installation.After.Config)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(installation.Secrets)), func(name string) bool {
		held, set, _ := vault.lookup(installation.Scope(), name) // one that cannot be read is as good as missing
		return !set || held == installation.Secrets[name].Reveal()
	})
}

// warningsOf lists what will be amiss with a change's servers, once the project stands as saved.
func warningsOf(installation *edit.Installation, saved *project.Project) []string {
	var warnings []string
	for _, step := range installation.Steps {
		warnings = append(warnings, step.Lapses...)
		if step.Unfit != "" {
			warnings = append(warnings, step.Server+" "+step.Unfit)
		}
		server := saved.Plan.Server(step.Server)
		builtLater := !slices.Contains(installation.Runnable(), step.Server)
		if server != nil && server.Standing != resolver.Ready && !builtLater {
			warnings = append(warnings, fmt.Sprintf("%s is %s, so it will not run.", step.Server, server.Standing))
		}
	}
	for _, path := range installation.Ungranted {
		warnings = append(warnings, fmt.Sprintf("The server is given %s, and may not open it.", path))
	}
	return warnings
}

// knownAdvisories says what an earlier scan has found in the very packages that the servers will have.
func (s packageService) knownAdvisories(saved *project.Project, servers []string) []string {
	scans, _ := supplyService(s).memory().Recall(saved.Inventory(), time.Now()) // `aura scan` reports a bad file
	var warnings []string
	for _, scan := range scans {
		for _, found := range scan.Findings {
			if found.Accepted == nil && slices.Contains(servers, scan.Server) {
				const format = "%s has the advisory %s, in %s %s: %s"
				warning := fmt.Sprintf(format, scan.Server, found.ID, found.Package, found.Version, found.Summary)
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
