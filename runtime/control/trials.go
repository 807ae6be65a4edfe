package control

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/runtime/trial"
)

// TrialOps run a marketplace's servers for its publisher.
type TrialOps struct {
	Draft Op[DraftInput, trial.Drafted]
	Check Op[TrialInput, Tried]
}

type trialService struct{ *Service }

func (s trialService) operations() TrialOps {
	return TrialOps{Draft: cliOnly(s.Draft, Here), Check: cliOnly(s.Check, Here)}
}

// DraftInput says what to draft, and in which folder of entries.
type DraftInput struct {
	trial.Order

	Dir string
}

// Draft writes an entry or a release from its package.
func (s trialService) Draft(ctx context.Context, caller Caller, in DraftInput) (trial.Drafted, error) {
	runner, err := s.runner(caller, in.Dir)
	if err != nil {
		return trial.Drafted{}, err
	}
	return runner.Draft(ctx, in.Order)
}

// TrialInput picks the entries to try.
type TrialInput struct {
	Dir    string
	Names  []string // none means all
	Record bool
	Report func(trial.Result) // told of each as it ends
}

// Tried is what a check has found. Faults are those of the entries' files.
type Tried struct {
	Results []trial.Result `json:"results"`
	Faults  diag.List      `json:"diagnostics"`
}

// Check runs the servers of a folder of entries.
func (s trialService) Check(ctx context.Context, caller Caller, in TrialInput) (Tried, error) {
	runner, err := s.runner(caller, in.Dir)
	if err != nil {
		return Tried{}, err
	}
	paths, err := pickEntryFiles(in.Dir, in.Names)
	if err != nil {
		return Tried{}, err
	}
	var out Tried
	for _, path := range paths {
		if entry, _ := marketplace.ReadWritten(path); entry != nil {
			results, err := runner.Check(ctx, entry, in.Record)
			if err != nil {
				return out, err
			}
			for _, result := range results {
				in.Report(result)
			}
			out.Results = append(out.Results, results...)
		}
		_, faults := marketplace.ReadWritten(path) // its marks are now held to the new record
		out.Faults = append(out.Faults, faults...)
	}
	return out, nil
}

func pickEntryFiles(dir string, names []string) ([]string, error) {
	paths, err := marketplace.ServerFiles(dir)
	if err != nil || len(names) == 0 {
		return paths, err
	}
	var all, picked []string
	for _, path := range paths {
		all = append(all, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	for _, name := range names {
		at := slices.Index(all, name)
		if at < 0 {
			return nil, Errorf(NotFound, "there is no mcp/%s.json in %s", name, dir)
		}
		picked = append(picked, paths[at])
	}
	return picked, nil
}

func (s trialService) runner(caller Caller, dir string) (trial.Runner, error) {
	if err := checkMayTry(config.ReadPolicy(s.Dirs.Policy)); err != nil {
		return trial.Runner{}, err
	}
	executable, err := os.Executable()
	return trial.Runner{Dir: dir, Executable: executable, Dirs: s.Dirs, Env: caller.Env}, err
}
