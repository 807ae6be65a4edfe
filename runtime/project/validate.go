package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
)

// Check says what Validate looks at.
type Check struct {
	Files  []string // absolute; if empty, the project's layers and every config below it
	Here   bool     // leave out the configs below
	Drafts []config.Draft
	Locked bool   // committed files alone decide, and the lock must be whole
	Policy string // the path of a policy to check against, besides the one in force
}

// Report is what Validate found.
type Report struct {
	Files       []string // the configs that were checked
	Diagnostics diag.List
	Top         string // the git root, or else the folder
}

// Validate loads as serving does, and stops before the runtime. It needs no trust, network or secret.
func Validate(ctx context.Context, request Request, check Check) (Report, error) {
	here, err := ReadWithoutTrust(request, check.Drafts...)
	if err != nil {
		return Report{}, err
	}
	configs, err := check.configs(ctx, here)
	if err != nil {
		return Report{}, err
	}
	if check.Policy != "" {
		policy := config.ReadPolicyDraft(check.Policy)
		for _, c := range slices.Clone(configs) {
			configs = append(configs, c.Under(policy))
		}
	}
	purpose := ToValidate
	if check.Locked {
		purpose = ToValidateLocked
	}

	report := Report{Top: here.Config.Top()}
	options := Options{Sources: SourceCache{}}
	for _, c := range configs {
		if check.Locked && !check.namesUncommittedLayer(c) {
			c = c.Only(config.Project)
		}
		files, err := filesOf(here.Request, c)
		if err != nil {
			return Report{}, err
		}
		p := &Project{Files: files}
		if allParsed(c) {
			p = files.resolveDespiteErrors(ctx, purpose, options) // to report every fault in one run
		}
		report.Diagnostics = slices.Concat(report.Diagnostics, withoutRepeats(p), p.Misspelt(nil), p.unreadableSpecs())
		report.Diagnostics = append(report.Diagnostics, floatingWarnings(c, here.Config.Dir)...)
		if c.Policy != nil {
			report.Diagnostics = append(report.Diagnostics, c.Policy.Diagnostics...)
		}
		for _, layer := range c.Layers {
			report.Files = append(report.Files, layer.Path)
		}
	}
	if check.Policy != "" {
		report.Files = append(report.Files, check.Policy)
	}
	report.Files = slices.Compact(slices.Sorted(slices.Values(report.Files)))
	report.Diagnostics = report.Diagnostics.Sorted()
	if len(report.Files) == 0 {
		return report, errors.New("found no aura.jsonc in, above or below this folder; make one with `aura init`")
	}
	return report, nil
}

// namesUncommittedLayer reports whether the user has asked for a global or personal layer of a config by its path.
func (check Check) namesUncommittedLayer(c *config.Config) bool {
	return slices.ContainsFunc(c.Layers, func(layer *config.Layer) bool {
		return layer.Scope != config.Project && slices.Contains(check.Files, layer.Path)
	})
}

// loadNamed loads the config that a path stands for. A commit hook passes the files that changed, so it may be a lock.
func loadNamed(path string, dirs home.Dirs) *config.Config {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return config.Load(path, dirs)
	}
	if filepath.Ext(path) == ".lock" {
		return config.Load(filepath.Dir(path), dirs)
	}
	return config.LoadFile(path, dirs)
}

func (check Check) configs(ctx context.Context, here Files) ([]*config.Config, error) {
	var configs []*config.Config
	for _, path := range check.Files {
		configs = append(configs, loadNamed(path, here.Dirs))
	}
	if len(configs) > 0 {
		return configs, nil
	}
	configs = append(configs, here.Config)
	if check.Here {
		return configs, nil
	}
	folders, err := foldersBelow(ctx, here.Config)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		configs = append(configs, config.Load(folder, here.Dirs, check.Drafts...))
	}
	return configs, nil
}

// allParsed reports whether every layer has been parsed. With one unread, all that it defines would seem to be missing.
func allParsed(c *config.Config) bool {
	return !slices.ContainsFunc(c.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error &&
			(d.Code == "syntax" || d.Code == "limit" || d.Code == "unreadable" || d.Code == "encoding")
	})
}

// withoutRepeats drops what the resolver says of a value that the config's own checks have already refused.
func withoutRepeats(p *Project) diag.List {
	own := p.Config.Diagnostics
	if !own.HasErrors() {
		return p.Diagnostics
	}
	refused := map[string]bool{}
	for _, d := range own {
		if d.Severity == diag.Error {
			refused[d.Position.String()] = true
		}
	}
	isRefused := func(d diag.Diagnostic) bool { return refused[d.Position.String()] }
	others := slices.DeleteFunc(slices.Clone(p.Diagnostics), isRefused)
	return append(others, own...)
}
