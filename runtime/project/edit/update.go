package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/secret"
)

// UpdateOrder is what the user asks to update.
type UpdateOrder struct {
	Scope  config.Scope
	Names  []string
	Inputs map[string]string // for those that the new releases add
}

// Update works out the newest pins that the ranges allow, for the named servers or for all of a scope.
// The error is an *InputsError when a new release needs values that the order lacks.
func Update(ctx context.Context, request project.Request, order UpdateOrder) (*Installation, error) {
	scope, names := order.Scope, order.Names
	p, err := project.Load(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	if err := checkNames(p, names); err != nil {
		return nil, err
	}
	picks := func(group *resolver.Group, name string) bool {
		if len(names) > 0 && !slices.Contains(names, name) {
			return false
		}
		if len(names) > 0 && scope == "" { // a name alone means the server that is in effect
			return p.Result.Origins[name].Group.Lock.Path == group.Lock.Path
		}
		return inScope(p.Config, scope, group)
	}
	c := newCache(ctx, request)
	change := Change{Scope: scope, Shown: true, Pin: picks, Renew: picks, bystander: p.Bystanders(picks)}
	proposal, err := propose(ctx, request, change, c)
	if missing, ok := errors.AsType[*InputsError](err); ok && len(order.Inputs) > 0 {
		in := &installer{Files: p.Files, order: Order{Inputs: order.Inputs}, secrets: map[string]secret.Value{}}
		return in.updateWithInputs(ctx, change, missing.Wanted, c)
	}
	if err != nil {
		return nil, err
	}
	if len(order.Inputs) > 0 {
		return nil, errors.New("this update needs no input; to change one, install the server again")
	}
	return &Installation{Proposal: proposal, Secrets: map[string]secret.Value{}}, nil
}

// updateWithInputs works an update out again, with the order's values in the file of the servers that want them.
func (in *installer) updateWithInputs(
	ctx context.Context,
	update Change,
	wanted []Wanted,
	c *cache,
) (*Installation, error) {
	for _, layer := range in.Config.Layers {
		if layer.LockPath() == wanted[0].lock {
			in.path = layer.Path
			in.order.Scope = layer.Scope
		}
	}
	for _, input := range wanted {
		if input.lock != wanted[0].lock {
			const format = "%s and %s need inputs in different files; update one at a time"
			return nil, fmt.Errorf(format, wanted[0].Server, input.Server)
		}
		l := &line{name: input.Server, manifest: input.pin.Manifest, existing: in.ownServer(input.Server)}
		if l.existing == nil { // a dependency gets a line of its own, to hold them
			l.Use = input.pin.Use
		}
		if !slices.ContainsFunc(in.lines, l.sameName) {
			in.lines = append(in.lines, l)
		}
	}
	if err := in.fillInputs(); err != nil {
		return nil, err
	}
	change := in.change()
	change.Pin = update.Pin
	change.Renew = update.Renew
	change.bystander = update.bystander
	proposal, err := propose(ctx, in.Request, change, c)
	if err != nil {
		return nil, err
	}
	return &Installation{Proposal: proposal, Secrets: in.secrets}, nil
}

// newInputs lists the values that an update's releases cannot do without, and that the config does not give.
// A secret is not among them, since it needs no place in the config and can be set later.
func (p *Proposal) newInputs() []Wanted {
	if p.change.Renew == nil || p.After.Result == nil {
		return nil
	}
	var wanted []Wanted
	for _, name := range slices.Sorted(maps.Keys(p.drafted.Result.Origins)) {
		origin := p.drafted.Result.Origins[name]
		if origin.Choice == nil || origin.Pin == nil || origin.Entry.Disabled {
			continue
		}
		manifest := origin.Pin.Manifest
		for _, input := range manifest.Needed(origin.Entry) {
			if input.Secret {
				continue
			}
			wanted = append(wanted, Wanted{
				Input: input, Server: name, Risk: manifest.Risk(), pin: origin.Pin, lock: origin.Group.Lock.Path,
			})
		}
	}
	return wanted
}

// checkNames fails for a name that is not that of a server which uses an entry.
func checkNames(p *project.Project, names []string) error {
	known := slices.Sorted(maps.Keys(p.Result.Origins))
	for _, name := range names {
		if slices.Contains(known, name) {
			continue
		}
		if p.Config.Servers[name] != nil {
			return fmt.Errorf("the server %q is written by hand, and so has no version to update", name)
		}
		hint := cmp.Or(diag.DidYouMean(name, known), "`aura mcp list` shows them")
		return fmt.Errorf("there is no server %q; %s", name, hint)
	}
	return nil
}
