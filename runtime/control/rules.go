package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/gate/policy"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

// Unset is the action that removes a tool's entry.
const Unset config.Action = "unset"

// SetPermissionInput is one entry of permissions.tools.
type SetPermissionInput struct {
	Target

	Tool   string        `json:"tool" jsonschema:"A tool's name, or a glob."`
	Action config.Action `json:"action" enum:"allow,ask,deny,unset" jsonschema:"unset removes the entry."`
	File   string        `json:"file,omitzero" jsonschema:"With unset: the file that loses the entry. The default is the nearest."`
}

// PermissionEdit says where permissions were edited.
type PermissionEdit struct {
	File     string       `json:"file"`
	Layer    config.Scope `json:"layer"`
	Warnings []string     `json:"warnings,omitempty"` // what keeps the edit from having its effect
}

// SetPermission writes or removes one entry of permissions.tools, and trusts that change alone.
func (s permissionService) SetPermission(
	ctx context.Context,
	caller Caller,
	in SetPermissionInput,
) (PermissionEdit, error) {
	if strings.TrimSpace(in.Tool) == "" || !doublestar.ValidatePattern(in.Tool) {
		return PermissionEdit{}, Errorf(Invalid,
			"%q is not a tool's name or a valid glob, such as db__query or 'db__*'", in.Tool)
	}
	current := config.Load(caller.Dir, s.Dirs)
	at := []string{"permissions", "tools", in.Tool}
	if in.Action == Unset {
		return s.unsetPermission(ctx, caller, current, in, at)
	}
	scope := permissionScope(current, in.Target)
	out := PermissionEdit{File: current.Target(scope, s.Dirs), Layer: scope}
	change := edit.Change{Scope: scope, Path: out.File, Tightens: in.Action != config.Allow}
	after, err := s.editPermissions(ctx, caller, change, func(e *config.Editor) error { return e.Add(at, in.Action) })
	if err != nil {
		return out, err
	}
	if after.Plan != nil {
		out.Warnings = append(stricterRules(after.Plan, in), misspellings(after, in.Tool)...)
		out.Warnings = append(out.Warnings, overruled(after, out.File)...)
	}
	return out, nil
}

// stricterRules warns of the rules that override a new entry for every call.
func stricterRules(plan *resolver.Plan, in SetPermissionInput) []string {
	strictness := []config.Action{config.Allow, config.Ask, config.Deny}
	var warnings []string
	for _, rule := range plan.Policy.Tighten(plan.Permissions).Rules {
		stricter := slices.Index(strictness, rule.Action) > slices.Index(strictness, in.Action)
		if stricter && len(rule.When) == 0 && covers(plan, rule, in.Tool) {
			warnings = append(warnings, policy.Label(rule)+" still wins")
		}
	}
	return warnings
}

// covers reports whether a deny or an ask holds for a name. The gate's own matching also finds one without the prefix.
func covers(plan *resolver.Plan, rule config.Rule, name string) bool {
	if rule.Tool == name || policy.MatchName(rule.Tool, name) {
		return true
	}
	tool := policy.Tool{Full: name, Served: name}
	tool.Server, tool.Name, _ = strings.Cut(name, "__")
	server := plan.Server(tool.Server)
	if server == nil {
		return false
	}
	if server.Manifest != nil {
		tool.Entry = server.Manifest.Name
	}
	ruling := policy.Compile(config.Permissions{Rules: []config.Rule{rule}}, config.Values{}).For(tool)
	verdict, _ := ruling.Usual()
	return verdict.Rule != nil
}

// misspellings warns if a glob names a tool or a server that the project does not have.
func misspellings(p *project.Project, glob string) []string {
	var warnings []string
	for _, d := range p.Misspelt(nil) {
		if strings.Contains(d.Message, strconv.Quote(glob)) {
			warnings = append(warnings, d.Message+"; "+d.Hint)
		}
	}
	server, _, prefixed := strings.Cut(glob, "__")
	namesOneServer := prefixed && !strings.ContainsAny(server, "*?[{")
	if !namesOneServer || p.Plan.Server(server) != nil {
		return warnings
	}
	warning := fmt.Sprintf("there is no server %q here", server)
	if nearest := diag.DidYouMean(server, serverNames(p.Plan.Servers)); nearest != "" {
		warning += "; " + nearest
	}
	return append(warnings, warning)
}

func serverNames(servers []*resolver.Server) []string {
	var names []string
	for _, server := range servers {
		names = append(names, server.Name)
	}
	return names
}

// unsetPermission edits the nearest file that states the entry.
func (s permissionService) unsetPermission(
	ctx context.Context,
	caller Caller,
	current *config.Config,
	in SetPermissionInput,
	at []string,
) (PermissionEdit, error) {
	if err := current.Diagnostics.Err(); err != nil {
		return PermissionEdit{}, err
	}
	rule, err := findEntry(current, in)
	if err != nil {
		return PermissionEdit{}, err
	}
	if rule.Scope == config.Global && permissionScope(current, in.Target) != config.Global {
		return PermissionEdit{}, Errorf(Invalid,
			"%q is in the global file; pass --global to remove it for every project", in.Tool)
	}
	change := edit.Change{Scope: rule.Scope, Path: rule.At.File}
	after, err := s.editPermissions(ctx, caller, change, func(e *config.Editor) error {
		if e.Root().Get(at...) == nil {
			return Errorf(Invalid, `%s is one of the "rules"; remove it in that file`, policy.Label(rule))
		}
		return e.Delete(at)
	})
	out := PermissionEdit{File: rule.At.File, Layer: rule.Scope}
	if err != nil || after.Plan == nil {
		return out, err
	}
	for _, other := range after.Plan.Policy.Tighten(after.Plan.Permissions).Rules {
		if other.Tool == in.Tool && other.Action != config.Limit && len(other.When) == 0 {
			out.Warnings = append(out.Warnings, policy.Label(other)+" remains")
		}
	}
	return out, nil
}

// findEntry returns the rule with no conditions that the nearest file states for exactly this glob.
func findEntry(current *config.Config, in SetPermissionInput) (config.Rule, error) {
	var others []string
	for _, rule := range slices.Backward(current.Permissions.Rules) {
		if rule.Tool != in.Tool {
			others = append(others, rule.Tool)
			continue
		}
		inLayer := in.Layer == "" || rule.Scope == in.Layer
		inFile := in.File == "" || rule.At.File == in.File
		if inLayer && inFile && rule.Action != config.Limit && len(rule.When) == 0 {
			return rule, nil
		}
	}
	next := cmp.Or(diag.DidYouMean(in.Tool, others), "`aura permissions` shows the rule behind each tool")
	return config.Rule{}, Errorf(NotFound, "permissions.tools has no entry %q; %s", in.Tool, next)
}

// SetModeInput is a mode to write.
type SetModeInput struct {
	Target

	Mode config.Mode `json:"mode" enum:"ask,safe,auto"`
}

// SetMode writes the mode, and trusts that change alone.
func (s permissionService) SetMode(ctx context.Context, caller Caller, in SetModeInput) (PermissionEdit, error) {
	current := config.Load(caller.Dir, s.Dirs)
	scope := permissionScope(current, in.Target)
	out := PermissionEdit{File: current.Target(scope, s.Dirs), Layer: scope}
	change := edit.Change{Scope: scope, Path: out.File, Tightens: in.Mode != config.ModeAuto}
	after, err := s.editPermissions(ctx, caller, change, func(e *config.Editor) error {
		return e.Add([]string{"permissions", "mode"}, in.Mode)
	})
	if err != nil {
		return out, err
	}
	out.Warnings = overruled(after, out.File)
	if stated := after.Config.Permissions; stated.Mode != "" && stated.Mode != in.Mode {
		out.Warnings = append(
			out.Warnings,
			fmt.Sprintf("here the mode is still %s, by %s:%d", stated.Mode, stated.ModeAt.File, stated.ModeAt.Line),
		)
	}
	if forced := caller.Env["AURA_MODE"]; forced != "" && config.Mode(forced) != in.Mode {
		out.Warnings = append(
			out.Warnings,
			fmt.Sprintf("AURA_MODE is %q, which replaces the mode wherever it is set", forced),
		)
	}
	return out, nil
}

// permissionScope is the global file outside any project, where a new project file would cover none of the user's work.
func permissionScope(current *config.Config, target Target) config.Scope {
	if current.Project == "" {
		return cmp.Or(target.Layer, config.Global)
	}
	return cmp.Or(target.Layer, config.Project)
}

func (s permissionService) editPermissions(
	ctx context.Context,
	caller Caller,
	change edit.Change,
	rewrite func(*config.Editor) error,
) (*project.Project, error) {
	change.Permissions = true
	change.Apply = config.Edit(change.Path, s.Dirs, rewrite)
	return s.edit(ctx, caller, change, nil)
}
