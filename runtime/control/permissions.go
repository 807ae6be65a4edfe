package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/router"
	"aura/runtime/server/supervisor"
)

// PermissionOps show and edit what the gate does with each tool.
type PermissionOps struct {
	Show    Op[struct{}, Permissions]
	Explain Op[ToolCall, ToolPermission]
	Set     Op[SetPermissionInput, PermissionEdit]
	SetMode Op[SetModeInput, PermissionEdit]
}

type permissionService struct{ *Service }

func (s permissionService) operations(t *Table) PermissionOps {
	return PermissionOps{
		Show: add(t, s.Permissions, Operation{
			Name:     "permissions",
			Summary:  "Show each tool's outcome and the rule behind it.",
			Needs:    Owner,
			ReadOnly: true,
			Runs:     InDaemon,
		}),
		Explain: add(t, s.ExplainCall, Operation{
			Name:     "permissions_explain",
			Summary:  "Give the outcome of a call without making it.",
			Needs:    Owner,
			ReadOnly: true,
			Runs:     InDaemon,
		}),
		Set: add(t, s.SetPermission, Operation{
			Name:    "permissions_set",
			Summary: "Allow, ask for or deny the tools that match a glob.",
			Needs:   Owner,
		}),
		SetMode: add(t, s.SetMode, Operation{
			Name:    "permissions_mode",
			Summary: "Set what happens to a call that no rule covers.",
			Needs:   Owner,
		}),
	}
}

// ToolPermission is what the gate does with calls to one tool.
type ToolPermission struct {
	gate.Outcome

	Name   string `json:"name"`
	Server string `json:"server"`
	// Changed says that it is withheld until the user trusts its new definition.
	Changed bool `json:"changed,omitzero"`
	// Loosest is the administrator's limit on what a user can make of the tool, if the policy sets one.
	Loosest   config.Action `json:"loosest,omitzero"`
	LoosestAt diag.Position `json:"loosestAt,omitzero"`
}

// Permissions are all that decides a project's calls.
type Permissions struct {
	Mode config.Mode `json:"mode"`
	// LoosestMode is the administrator's limit on Mode, if the policy sets one.
	LoosestMode   config.Mode      `json:"loosestMode,omitzero"`
	LoosestModeAt diag.Position    `json:"loosestModeAt,omitzero"`
	Rules         []StatedRule     `json:"rules"` // the policy's first
	Tools         []ToolPermission `json:"tools"` // those that are hidden or withheld too
	Approvals     []Remembered     `json:"approvals"`
	// ApprovalsProblem says why no remembered approval holds. It is among the warnings too.
	ApprovalsProblem string   `json:"approvalsProblem,omitzero"`
	Warnings         []string `json:"warnings,omitempty"` // why tools are missing, or the files are not what holds
}

// screened is a project's tools as the gate sees them.
type screened struct {
	config     *config.Config
	plan       *resolver.Plan
	checkpoint *gate.Checkpoint
	tools      []*gate.Tool
	warnings   []string
}

func (s permissionService) screen(ctx context.Context, caller Caller) (screened, error) {
	files := s.Host.Look(ctx, caller.Dir, caller.Env)
	if files.Project == nil {
		return screened{}, files.Problem
	}
	session, err := s.session(ctx, caller, router.Scope{}, false)
	if err != nil {
		return screened{}, err
	}
	defer session.Close()
	checkpoint, tools, servers := session.Tools(ctx)
	found := screened{files.Project.Config, session.Plan(), checkpoint, tools, slices.Clip(files.Notices)}
	if files.Problem != nil {
		found.warnings = append(
			found.warnings,
			"the config has an error, so the last good one holds; run `aura validate`",
		)
	}
	for _, server := range servers {
		if server.Problem != "" && server.State != supervisor.Disabled {
			found.warnings = append(found.warnings, server.Name+": "+server.Problem)
		}
	}
	for _, d := range s.Host.Misspelt(files) {
		found.warnings = append(found.warnings, fmt.Sprintf("%s: %s; %s", d.Position, d.Message, d.Hint))
	}
	return found, ctx.Err()
}

func (s screened) permission(tool *gate.Tool, outcome gate.Outcome) ToolPermission {
	loosest, at := s.checkpoint.Loosest(tool)
	return ToolPermission{
		Outcome:   outcome,
		Name:      tool.Served,
		Server:    tool.Server,
		Changed:   tool.Changed(),
		Loosest:   loosest,
		LoosestAt: at,
	}
}

// Permissions gives each tool's outcome. It starts the servers of which nothing is known yet.
func (s permissionService) Permissions(ctx context.Context, caller Caller, _ struct{}) (Permissions, error) {
	found, err := s.screen(ctx, caller)
	if err != nil {
		return Permissions{}, err
	}
	out := Permissions{
		Mode:        found.checkpoint.Mode(),
		LoosestMode: found.checkpoint.LoosestMode(),
		Warnings:    found.warnings,
	}
	if out.LoosestMode != "" && !found.plan.Policy.Broken() {
		out.LoosestModeAt = found.plan.Policy.Where("mode")
	}
	out.Rules = statedRules(found.plan, found.config)
	for _, tool := range found.tools {
		out.Tools = append(out.Tools, found.permission(tool, found.checkpoint.Usual(tool)))
	}
	if out.Approvals, err = approvalService(s).remembered(found.plan); err != nil {
		out.ApprovalsProblem = "no remembered approval holds: " + err.Error()
		out.Warnings = append(out.Warnings, out.ApprovalsProblem)
	}
	return out, nil
}

// ExplainCall gives the outcome of a call without making it.
func (s permissionService) ExplainCall(ctx context.Context, caller Caller, in ToolCall) (ToolPermission, error) {
	if err := in.checkArguments(); err != nil {
		return ToolPermission{}, err
	}
	found, err := s.screen(ctx, caller)
	if err != nil {
		return ToolPermission{}, err
	}
	var names []string
	for _, tool := range found.tools {
		if tool.Served == in.Tool {
			return found.permission(tool, found.checkpoint.Explain(tool, in.Arguments)), nil
		}
		names = append(names, tool.Served)
	}
	next := cmp.Or(diag.DidYouMean(in.Tool, names), "`aura permissions` lists those that there are")
	lines := append([]string{next}, found.warnings...)
	return ToolPermission{}, Errorf(NotFound, "there is no tool %q; %s", in.Tool, strings.Join(lines, "\n"))
}
