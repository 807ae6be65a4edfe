package resolver

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
)

// planPermissions lays the permissions of each project and personal file over the global ones.
func (r *run) planPermissions(global *config.Config, sums []*config.Config) {
	var servers []string
	for _, subject := range r.Subjects {
		if subject.Kind == KindServer && !subject.Dormant {
			servers = append(servers, subject.Name)
		}
	}
	effect := global.Permissions
	effect.Rules = slices.Clone(effect.Rules)
	for _, file := range r.policyFiles(sums) {
		file.plan = r.Plan
		before := effect.Mode
		subject := file.apply(&effect, &r.Grants, servers)
		r.addSubject(subject, "%s has looser permissions than you have accepted")
		if effect.Mode != before {
			effect.ModeAt = cmp.Or(file.stated.ModeAt, diag.Start(file.path))
		}
	}
	r.Plan.Permissions = effect
	r.reportOverruled()
}

// reportOverruled warns of the mode and the allows that the policy keeps from holding. The gate applies it.
func (r *run) reportOverruled() {
	policy := r.Config.Policy
	if policy == nil || policy.Broken() {
		return
	}
	warn := func(at config.Position, what string) {
		const message = "%s has no effect, since the policy at %s sets the mode %q"
		r.report(
			diag.Warningf(at, config.RefusalCode, message, what, policy.Where("mode"), policy.Mode).
				WithHint("remove it"),
		)
	}
	stated := r.Config.Permissions
	if stated.Mode != "" && policy.Tighten(stated).Mode != stated.Mode {
		warn(stated.ModeAt, "this mode")
	}
	for _, rule := range stated.Rules {
		if policy.Overrules(rule) {
			warn(rule.At, "this allow")
		}
	}
}

// policyFiles lists the project and personal layers, then the files that once applied here and have been deleted.
func (r *run) policyFiles(sums []*config.Config) []policyFile {
	var files []policyFile
	for i, layer := range r.Config.Layers {
		if layer.Scope == config.Global {
			continue
		}
		var below config.Permissions
		if i > 0 {
			below = sums[i-1].Permissions
		}
		files = append(files, policyFile{
			key:    r.policyKey(layer.Dir, layer.Scope),
			path:   layer.Path,
			dir:    layer.Dir,
			scope:  layer.Scope,
			stated: statedIn(layer, below, sums[i].Permissions),
		})
	}
	for _, key := range slices.Sorted(maps.Keys(r.Grants.Policies)) {
		file := policyFile{
			key:   key,
			path:  filepath.Join(r.root, key),
			dir:   filepath.Join(r.root, filepath.Dir(key)),
			scope: config.Project,
		}
		if filepath.Base(key) == config.PersonalName {
			file.scope = config.Personal
		}
		appliesHere := strings.HasPrefix(r.Config.Dir+"/", strings.TrimSuffix(file.dir, "/")+"/")
		exists := slices.ContainsFunc(files, func(f policyFile) bool { return f.key == key })
		if appliesHere && !exists {
			files = append(files, file)
		}
	}
	return files
}

// statedIn returns a layer's own permissions, given the sums of the layers without it and with it.
func statedIn(layer *config.Layer, below, sum config.Permissions) config.Permissions {
	var stated config.Permissions
	switch {
	case sum.ModeAt.File == layer.Path:
		stated.Mode, stated.ModeAt = sum.Mode, sum.ModeAt
	case sum.Mode == "" && below.Mode != "":
		stated.Mode = config.ModeSafe // a null has put the default back
	}
	for _, rule := range sum.Rules {
		if rule.At.File == layer.Path {
			stated.Rules = append(stated.Rules, rule)
		}
	}
	return stated
}

func (r *run) policyKey(dir string, scope config.Scope) string {
	if scope == config.Personal {
		return filepath.Join(relative(r.root, dir), config.PersonalName)
	}
	return filepath.Join(relative(r.root, dir), config.FileName)
}
