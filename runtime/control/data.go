package control

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/identity"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/project/trust"
	"aura/runtime/secret"
	"aura/runtime/secret/token"
)

// DataOps manage what is stored for projects that are gone.
type DataOps struct {
	List  Op[[]string, []Orphan]
	Adopt Op[string, Adopted]
	Free  Op[[]Orphan, struct{}]
}

type dataService struct{ *Service }

func (s dataService) operations() DataOps {
	return DataOps{
		List:  cliOnly(s.PickOrphans, Here),
		Adopt: cliOnly(s.AdoptData, Here),
		Free:  cliOnly(s.FreeData, Here),
	}
}

// PickOrphans returns the orphans that the user has named, by a path from the caller's folder. No names pick all.
func (s dataService) PickOrphans(_ context.Context, caller Caller, names []string) ([]Orphan, error) {
	all, err := s.Orphans(caller)
	if err != nil || len(names) == 0 {
		return all, err
	}
	var known []string
	for _, orphan := range all {
		known = append(known, orphan.Name)
	}
	var picked []Orphan
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(caller.Dir, name)
		}
		at := max(slices.Index(known, filepath.Clean(name)), slices.Index(known, config.Canonical(name)))
		if at < 0 {
			return nil, Errorf(NotFound, "nothing is left of a project at %q; %s", name,
				cmp.Or(diag.DidYouMean(name, known), "`aura data list` names those that are gone"))
		}
		picked = append(picked, all[at])
	}
	return picked, nil
}

// Adopted says what a repository has taken over.
type Adopted struct {
	Repository string  `json:"repository"`
	Adopted    Orphan  `json:"adopted"`
	SetAside   *Orphan `json:"setAside,omitzero"` // what the repository had stored itself
}

// AdoptData gives the caller's repository all that is stored for one that is gone.
func (s dataService) AdoptData(ctx context.Context, caller Caller, name string) (Adopted, error) {
	loaded := config.Load(caller.Dir, s.Dirs)
	picked, err := s.PickOrphans(ctx, caller, []string{name})
	if err != nil {
		return Adopted{}, err
	}
	if resolver.Repository(loaded) == "" {
		return Adopted{}, Errorf(Invalid, "this folder is in no repository or project; run this in the new clone")
	}
	if err := loaded.Identity.Adopt(picked[0].record.Key); err != nil {
		return Adopted{}, err
	}
	out := Adopted{Repository: loaded.Identity.Path, Adopted: picked[0]}
	left, err := s.Orphans(caller)
	if at := slices.IndexFunc(left, func(o Orphan) bool { return o.record.Key == loaded.Identity.Key }); at >= 0 {
		out.SetAside = &left[at]
	}
	return out, err
}

// FreeData deletes all that is stored for some orphans, but for their calls in the audit.
func (s dataService) FreeData(_ context.Context, caller Caller, orphans []Orphan) (struct{}, error) {
	return struct{}{}, s.free(caller, orphans)
}

// free writes the register, the approvals and the tokens once, however many orphans there are.
func (s dataService) free(caller Caller, orphans []Orphan) error {
	var records []identity.Record
	projects := map[string]bool{}
	for _, orphan := range orphans {
		records = append(records, orphan.record)
		for _, project := range orphan.projects {
			projects[project] = true
		}
	}
	if err := identity.Retire(s.Dirs, records); err != nil {
		return err
	}
	owns := func(project string) bool { return projects[project] }
	ownsApproval := func(a gate.Approval) bool { return owns(a.Repository) }
	if _, err := gate.OpenApprovals(s.Dirs).Forget(ownsApproval); err != nil {
		return err
	}
	if err := token.Open(s.Dirs).RevokeAll(owns); err != nil {
		return err
	}
	for _, orphan := range orphans {
		if err := s.freeOwnFiles(caller, orphan); err != nil {
			return err
		}
	}
	return nil
}

// freeOwnFiles deletes an orphan's trust, folders and secrets.
func (s dataService) freeOwnFiles(caller Caller, orphan Orphan) error {
	if _, err := trust.Open(s.Dirs, orphan.record.Key).Revoke(); err != nil {
		return err
	}
	for _, folder := range orphan.folders {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
	}
	if orphan.Secrets == 0 {
		return nil
	}
	secrets := secret.Open(s.Dirs, caller.Env)
	for _, project := range orphan.projects {
		if err := secrets.RemoveAll(secret.Repository(project)); err != nil {
			return err
		}
	}
	return nil
}
