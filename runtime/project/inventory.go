package project

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace/store"
	"aura/resolver"
)

// Inventory is what the locks of a project, and of those below it, hold.
type Inventory struct {
	Top      string // the git root, or else the folder
	Servers  []LockedServer
	Unlocked diag.List // a warning for each server that has no pin, or a stale one
}

// LockedServer is one pin of one lock.
type LockedServer struct {
	Name       string
	Range      string // the versions that its config allows
	Lock       *resolver.Lock
	Pin        *resolver.Pin
	Components []store.Component // none for a server that installs no package
}

// TakeInventory reads locks, and needs no trust or network. A config or a lock that cannot be read is an error.
// With committedOnly, a project's global and personal layers are left out.
func TakeInventory(ctx context.Context, request Request, committedOnly bool) (Inventory, error) {
	here, err := ReadWithoutTrust(request)
	if err != nil {
		return Inventory{}, err
	}
	configs, err := Check{}.configs(ctx, here)
	if err != nil {
		return Inventory{}, err
	}
	inProject := here.Config.Project != "" || len(configs) > 1
	inventory := Inventory{Top: here.Config.Top()}
	locks := map[string]bool{}
	options := Options{Sources: SourceCache{}}
	for _, c := range configs {
		if committedOnly && inProject {
			c = c.Only(config.Project)
		}
		files, err := filesOf(here.Request, c)
		if err != nil {
			return Inventory{}, err
		}
		p := files.Resolve(ctx, ToServe, options)
		if err := p.Err(); err != nil {
			return Inventory{}, err
		}
		for _, group := range p.Groups() {
			if !locks[group.Lock.Path] {
				locks[group.Lock.Path] = true
				inventory.add(c, group)
			}
		}
	}
	if len(locks) == 0 {
		return Inventory{}, ErrNoConfig
	}
	inventory.Unlocked = inventory.Unlocked.Sorted()
	_ = inParallel(inventory.Servers, func(i int, server LockedServer) error {
		if tree := server.Pin.Tree; tree != nil {
			inventory.Servers[i].Components = tree.Components()
		}
		return nil
	})
	return inventory, nil
}

// Inventory holds the pins that the project's servers use, and none that a higher layer hides.
func (p *Project) Inventory() Inventory {
	inventory := Inventory{Top: p.Config.Top()}
	for _, server := range p.Plan.Servers {
		group := p.Result.Origins[server.Name].Group
		if group == nil {
			continue
		}
		if pin := group.Lock.Pins[server.Name]; pin != nil && pin.Tree != nil {
			locked := LockedServer{Name: server.Name, Lock: group.Lock, Pin: pin, Components: pin.Tree.Components()}
			inventory.Servers = append(inventory.Servers, locked)
		}
	}
	return inventory
}

// add takes in every pin of a lock, even one that no server uses or that a higher layer hides.
func (v *Inventory) add(c *config.Config, group *resolver.Group) {
	lock := group.Lock
	for _, name := range slices.Sorted(maps.Keys(lock.Pins)) {
		locked := LockedServer{Name: name, Lock: lock, Pin: lock.Pins[name]}
		if server := c.Servers[name]; server != nil {
			locked.Range = server.Version
		}
		v.Servers = append(v.Servers, locked)
	}
	for name, choice := range group.Choices {
		isLocked := choice.Pin != nil && !choice.Fresh
		if isLocked || choice.Builtin {
			continue
		}
		at := diag.Start(lock.Path)
		if server := c.Servers[name]; server != nil {
			at = server.At
		}
		const message = "server %q is not locked as its config asks, so what it would install is left out"
		v.Unlocked = append(v.Unlocked, diag.Warningf(at, "not-locked", message, name).WithHint("run `aura lock`"))
	}
}

// Folder is the folder of the server's lock.
func (s LockedServer) Folder() string { return filepath.Dir(s.Lock.Path) }

// Parents returns, by ID, the component through which each other is reached soonest from the server's own package.
// That package has no parent, and neither has one that nothing is recorded to need.
func (s LockedServer) Parents() map[string]store.Component {
	unreached := map[string]store.Component{}
	var queue []store.Component
	for _, c := range s.Components {
		if c.Root {
			queue = append(queue, c)
		} else {
			unreached[c.ID()] = c
		}
	}
	parents := map[string]store.Component{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, id := range queue[0].Needs {
			if c, isNew := unreached[id]; isNew {
				delete(unreached, id)
				parents[id] = queue[0]
				queue = append(queue, c)
			}
		}
	}
	return parents
}
