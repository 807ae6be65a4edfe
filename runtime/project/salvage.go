package project

import (
	"context"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
)

// Salvage returns what to serve while a project has no plan. Only the files with errors stay as they were when it was
// last good. The others count as they are now, as do trust and any deny or ask that can still be read.
func (p *Project) Salvage(ctx context.Context, good *Project) *Project {
	var faulty []string
	for _, d := range p.Diagnostics {
		if d.Severity == diag.Error {
			faulty = append(faulty, d.File)
		}
	}
	locks := map[string][]byte{}
	for _, group := range good.Groups() {
		if now, _ := ReadLock(group.Lock.Path); now == nil {
			locks[group.Lock.Path] = group.Lock.Data
		}
	}
	salvaged := p.resolveWith(ctx, p.Config.Mended(good.Config, faulty), locks)
	if salvaged == nil { // old and new files may not add up together
		salvaged = p.resolveWith(ctx, good.Config.Under(p.Config.Policy), locks)
	}
	if salvaged == nil {
		salvaged = new(*good)
	}
	plan := *salvaged.Plan
	if !plan.Policy.Same(p.Config.Policy) { // its servers cannot be held to the new one, so none runs
		plan.Policy = p.Config.Policy
		plan.Servers = nil
	}
	plan.Permissions = resolver.Tighten(plan.Permissions, p.Config)
	salvaged.Plan = &plan
	return salvaged
}

// resolveWith serves another config and other locks under today's trust. It returns nil if they give no plan.
func (p *Project) resolveWith(ctx context.Context, c *config.Config, locks map[string][]byte) *Project {
	files, err := filesOf(p.Request, c)
	if err != nil {
		return nil
	}
	files, err = files.withTrust()
	if err != nil {
		return nil
	}
	resolved := files.Resolve(ctx, ToServe, Options{Locks: locks})
	if resolved.Plan == nil {
		return nil
	}
	return resolved
}
