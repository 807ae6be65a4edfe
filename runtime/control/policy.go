package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"aura/config"
	"aura/config/clients"
	"aura/config/diag"
	"aura/config/jsonc"
	"aura/config/network"
	"aura/resolver"
	"aura/runtime/gate/policy"
	"aura/runtime/project"
)

// PolicyOps show what the administrator's policy fixes.
type PolicyOps struct {
	Show Op[struct{}, PolicyTerms]
}

type policyService struct{ *Service }

func (s policyService) operations(t *Table) PolicyOps {
	return PolicyOps{
		Show: add(t, s.Policy, Operation{
			Name:     "policy",
			Summary:  "Show what the administrator's policy fixes, with the line of each setting and rule.",
			Needs:    Owner,
			ReadOnly: true,
		}),
	}
}

// PolicyTerms are what a policy holds every user of the machine to.
type PolicyTerms struct {
	InForce     bool            `json:"inForce"`
	File        string          `json:"file"` // where it is, or would be
	Broken      bool            `json:"broken"`
	Settings    []PolicySetting `json:"settings"`
	Rules       []PolicyRule    `json:"rules"`
	Diagnostics diag.List       `json:"diagnostics"`
}

// PolicySetting is one member of the policy.
type PolicySetting struct {
	Name   string   `json:"name"`
	Values []string `json:"values"` // the items of a list, or else its one value
	Line   int      `json:"line"`
}

// PolicyRule is one of the policy's rules.
type PolicyRule struct {
	Tool   string        `json:"tool"`
	Action config.Action `json:"action"`
	Label  string        `json:"label"` // as an outcome of the permissions names it
	Reason string        `json:"reason,omitzero"`
	Line   int           `json:"line"`
}

// Policy reads the policy that is in force.
func (s policyService) Policy(context.Context, Caller, struct{}) (PolicyTerms, error) {
	terms := PolicyTerms{File: s.Dirs.Policy}
	current := config.ReadPolicy(s.Dirs.Policy)
	if current == nil {
		return terms, nil
	}
	terms.InForce = true
	terms.Broken = current.Broken()
	terms.Diagnostics = current.Diagnostics
	names := []string{"sources", "registries", "commands", "variables", "sandbox", "network", "mode", "minimumAge"}
	for _, name := range names {
		member := current.Member(name)
		if member == nil {
			continue
		}
		setting := PolicySetting{Name: name, Line: current.Where(name).Line}
		items := []*jsonc.Node{member}
		if member.Is(jsonc.Array) {
			items = member.Items()
		}
		for _, item := range items {
			setting.Values = append(setting.Values, item.Str())
		}
		terms.Settings = append(terms.Settings, setting)
	}
	if endpoint := current.Member("telemetry").Get("endpoint"); endpoint != nil {
		shown := []string{network.Redact(endpoint.Str())}
		terms.Settings = append(terms.Settings, PolicySetting{"telemetry", shown, current.Where("telemetry").Line})
	}
	for _, rule := range current.Rules {
		terms.Rules = append(
			terms.Rules,
			PolicyRule{rule.Tool, rule.Action, policy.Label(rule), rule.Reason, rule.At.Line},
		)
	}
	return terms, nil
}

// policy says that a policy is in force. The faults of a broken one are among the files'.
func (e *Examination) policy(current *config.Policy) {
	switch {
	case current.Broken():
		e.addf(Fault, "policy", "%s is broken, so no server runs; ask your administrator to mend it", current.Path)
	case current != nil:
		e.addf(Fine, "policy", "%s is in force; `aura policy` shows it", current.Path)
	}
}

// overruled lists what a file states that has no effect under the policy.
func overruled(p *project.Project, file string) []string {
	var warnings []string
	for _, d := range p.Diagnostics {
		if d.Code == config.RefusalCode && d.Severity == diag.Warning && d.File == file {
			warnings = append(warnings, fmt.Sprintf("%s: %s", d.Position, d.Message))
		}
	}
	return warnings
}

// checkMayTry refuses to run the servers and scripts of a folder of entries where the policy limits what may run.
func checkMayTry(current *config.Policy) error {
	const what = "a marketplace's entries to be tried, which runs whatever they name"
	const remedy = "do this in CI"
	switch {
	case current == nil:
		return nil
	case current.Broken():
		return current.CheckSound()
	case current.NoCommands:
		return current.Refuse("commands", what, remedy)
	case current.LimitsSources():
		return current.Refuse("sources", what, remedy)
	}
	return nil
}

// planAllowed works out an import that skips what the policy does not allow. It fails if that leaves nothing to do.
func (s importService) planAllowed(
	ctx context.Context,
	caller Caller,
	importer clients.Importer,
	sources []*clients.Source,
) (*clients.Plan, error) {
	policy := importer.Config.Policy
	if policy == nil {
		return importer.Plan(sources)
	}
	if err := policy.CheckSound(); err != nil {
		return nil, err
	}
	importer.Refused = map[clients.Origin]string{}
	var reasons []error
	for { // once a server is skipped, another file's copy of it is added in its place
		plan, err := importer.Plan(sources)
		if err != nil {
			return nil, err
		}
		drafted, err := s.draftImport(ctx, caller, plan.Changes)
		if err != nil {
			return nil, err
		}
		known := len(reasons)
		for _, outcome := range plan.Outcomes {
			if outcome.Result != clients.Added || drafted == nil {
				continue
			}
			if server := drafted.Server(outcome.As); server != nil && server.RefusedBy != nil {
				importer.Refused[clients.Origin{Source: outcome.Source, Name: outcome.Name}] = server.RefusedBy.Reason()
				reasons = append(reasons, fmt.Errorf("server %q: %w", outcome.Name, server.RefusedBy))
			}
		}
		if len(reasons) > known {
			continue
		}
		mayBeLocked := func(outcome *clients.Outcome) bool { return outcome.Package != "" }
		if len(plan.Changes) == 0 && !slices.ContainsFunc(plan.Outcomes, mayBeLocked) {
			return plan, errors.Join(reasons...)
		}
		return plan, nil
	}
}

// draftImport returns the plan that an import would lead to. It is nil if there is another fault, which shows when
// the import is made.
func (s importService) draftImport(ctx context.Context, caller Caller, all []*clients.Change) (*resolver.Plan, error) {
	var drafts []config.Draft
	for _, change := range all {
		if !change.Edits() {
			continue
		}
		old, _ := os.ReadFile(change.Path) // it may be new
		data, err := config.Edit(change.Path, s.Dirs, change.Apply)(old)
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, config.Draft{Path: change.Path, Data: data})
	}
	files, err := project.Read(s.request(caller), drafts...)
	if err != nil {
		return nil, err
	}
	return files.Resolve(ctx, project.ToValidate, project.Options{}).Plan, nil
}
