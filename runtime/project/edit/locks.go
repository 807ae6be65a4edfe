package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"aura/config"
	"aura/config/fsys"
	"aura/marketplace/store"
	"aura/resolver"
)

// A lockWrite is the new text of one lock.
type lockWrite struct {
	fileWrite

	gainsPin bool
}

// Written lists the locks that the change writes or removes.
func (p *Proposal) Written() []string {
	var paths []string
	for _, lock := range p.locks {
		paths = append(paths, lock.path)
	}
	return paths
}

// newLocks returns the new text of each lock that changes, by path.
func (p *Proposal) newLocks() map[string][]byte {
	locks := map[string][]byte{}
	for _, lock := range p.locks {
		locks[lock.path] = lock.new
	}
	return locks
}

// editLocks works out the new text of each lock that the change touches.
func (p *Proposal) editLocks(ctx context.Context) error {
	picked := map[*resolver.Group][]*resolver.Choice{}
	var all []*resolver.Choice
	for _, group := range p.drafted.Groups() {
		choices, err := p.choicesToPin(group)
		if err != nil {
			return err
		}
		picked[group] = choices
		all = append(all, choices...)
	}
	p.resolveTrees(ctx, all)
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, group := range p.drafted.Groups() {
		if err := p.editLock(ctx, group, picked[group]); err != nil {
			return err
		}
	}
	return nil
}

// choicesToPin returns the choices of a group that become new pins.
func (p *Proposal) choicesToPin(group *resolver.Group) ([]*resolver.Choice, error) {
	asked := p.asked(group)
	var picked []*resolver.Choice
	for _, name := range slices.Sorted(maps.Keys(group.Choices)) {
		choice := group.Choices[name]
		if asked[name] && !p.change.firstUse {
			if err := p.checkChoice(group, choice); err != nil {
				return nil, err
			}
		}
		if !choice.Fresh || choice.Builtin {
			continue
		}
		madeWay := choice.Moved && len(asked) > 0 // for a server that was asked for
		wanted := asked[name] || madeWay
		if p.change.firstUse {
			wanted = asked[name] && !choice.Moved && p.mayPinUnasked(name)
		}
		if !wanted {
			continue
		}
		allowed, err := p.mayPin(name)
		if err != nil {
			return nil, err
		}
		if allowed {
			picked = append(picked, choice)
		}
	}
	return picked, nil
}

// asked returns the servers of a group that the change is about, and all that they need.
func (p *Proposal) asked(group *resolver.Group) map[string]bool {
	edited := p.editsConfigOf(group)
	var names []string
	for name := range group.Choices {
		if p.change.pins(group, name) || edited && p.change.names(name) {
			names = append(names, name)
		}
	}
	return group.Reach(names...)
}

// editsConfigOf reports whether the group's lock stands beside the file that is edited.
func (p *Proposal) editsConfigOf(group *resolver.Group) bool {
	return slices.ContainsFunc(p.drafted.Config.Layers, func(layer *config.Layer) bool {
		return layer.Path == p.Path && layer.LockPath() == group.Lock.Path
	})
}

// checkChoice fails for a server that has no release, and for one that the change names and whose inputs are wrong.
func (p *Proposal) checkChoice(group *resolver.Group, choice *resolver.Choice) error {
	if err := choice.Err(); err != nil {
		return err
	}
	origin := p.drafted.Result.Origins[choice.Name]
	if origin.Group == group && p.change.names(choice.Name) {
		return origin.Fault
	}
	return nil
}

// mayPinUnasked reports whether a server may be pinned with no word from the user.
func (p *Proposal) mayPinUnasked(name string) bool {
	server := p.drafted.Plan.Server(name)
	isPlugin := server == nil // which runs nothing, and so is in no plan
	return isPlugin || server.Standing == resolver.Ready
}

// resolveTrees puts the npm tree of each choice's package in the cache, or why it has none.
func (p *Proposal) resolveTrees(ctx context.Context, choices []*resolver.Choice) {
	var missing []store.Request
	accepted := map[store.Request]bool{}
	for _, choice := range choices {
		wanted := choice.Pin.Manifest.Package
		if wanted == nil {
			continue
		}
		accepted[*wanted] = accepted[*wanted] || p.isAccepted(choice)
		known := p.cache.trees[*wanted] != nil || p.cache.faults[*wanted] != nil
		if !known && !slices.Contains(missing, *wanted) {
			missing = append(missing, *wanted)
		}
	}
	trees, faults := p.drafted.ResolveTrees(ctx, missing, accepted)
	for i, request := range missing {
		p.cache.trees[request] = trees[i]
		p.cache.faults[request] = faults[i]
	}
}

// isAccepted reports whether the user has already accepted a choice. What the change itself brings is still to be
// accepted, even in the global file, which needs no trust.
func (p *Proposal) isAccepted(choice *resolver.Choice) bool {
	onlyPins := p.change.Apply == nil && !p.change.Shown
	inEffect := p.drafted.Result.Origins[choice.Name].Choice == choice
	return onlyPins && inEffect && p.drafted.Trusts(choice.Name)
}

// keepsYoungPin reports whether an update must leave a pin, since the releases that are old enough would lower its
// package or a dependency. What a registry has withdrawn does move down.
func (p *Proposal) keepsYoungPin(ctx context.Context, choice *resolver.Choice, old *resolver.Pin) bool {
	if p.change.Renew == nil || old == nil || old.Use != choice.Pin.Use {
		return false
	}
	wanted := *choice.Pin.Manifest.Package
	stillFits := old.Tag == cmp.Or(choice.Range, "latest") || old.Manifest.Within(choice.Range)
	if isEntry := choice.Pin.Marketplace != ""; isEntry {
		stillFits = choice.Pin.WithTree(old.Tree).Equal(old) // an entry's new release never waits
	}
	if !stillFits {
		return false
	}
	if errors.Is(p.cache.faults[wanted], store.ErrTooYoung) {
		return old.Tree != nil && p.drafted.StillOffers(ctx, wanted, old.Tree.Version)
	}
	young := p.drafted.LoweredByAge(ctx, wanted, old.Tree, p.cache.trees[wanted])
	if young != "" && p.drafted.Progress != nil {
		const format = `Kept the pin of %s: an update would lower %s, which is younger than "minimumAge"`
		p.drafted.Progress(fmt.Sprintf(format, choice.Name, young))
	}
	return young != ""
}

// editLock adds the picked choices to a group's pins, and records a write if the lock then differs.
func (p *Proposal) editLock(ctx context.Context, group *resolver.Group, picked []*resolver.Choice) error {
	lock := group.Lock
	pins := maps.Clone(lock.Pins)
	gainsPin := false
	for _, choice := range picked {
		pin := choice.Pin
		if wanted := pin.Manifest.Package; wanted != nil {
			if p.keepsYoungPin(ctx, choice, pins[choice.Name]) {
				continue
			}
			err := p.cache.faults[*wanted]
			if errors.Is(err, store.ErrNotAccepted) && p.change.Shown {
				p.pinLater = append(p.pinLater, choice.Name)
				delete(pins, choice.Name) // so that the new release is the one that is shown
				continue
			}
			if err != nil && p.change.relock {
				p.Unpinned = append(p.Unpinned, fmt.Errorf("%s is not pinned: %w", choice.Name, err))
				continue
			}
			if err != nil {
				return err
			}
			pin = pin.WithTree(p.cache.trees[*wanted])
		}
		if !pin.Equal(pins[choice.Name]) {
			pins[choice.Name] = pin
			gainsPin = true
		}
	}
	if p.dropsUnusedPins(group) {
		for _, name := range group.Unused() {
			delete(pins, name)
		}
	}
	merge, conflicted := p.merged[lock.Path]
	if !conflicted && !gainsPin && len(pins) == len(lock.Pins) {
		return nil
	}

	if err := p.checkLink(group); err != nil {
		return err
	}
	write := fileWrite{path: lock.Path, old: lock.Data, mode: 0o644}
	if conflicted {
		write.old = merge.old
	}
	if len(pins) > 0 {
		write.new = lock.Encode(pins)
	}
	p.locks = append(p.locks, lockWrite{fileWrite: write, gainsPin: gainsPin})
	return nil
}

func (p *Proposal) dropsUnusedPins(group *resolver.Group) bool {
	if p.change.firstUse {
		return false
	}
	return p.editsConfigOf(group) || p.change.pins(group, "")
}

// checkLink refuses a project's lock that is a link out of it. A clone could otherwise have its pins written into the
// user's own lock, which needs no trust.
func (p *Proposal) checkLink(group *resolver.Group) error {
	path := group.Lock.Path
	if _, err := os.Readlink(path); err != nil || group.Scope() == config.Global {
		return nil //nolint:nilerr // it is not a link
	}
	target := fsys.Resolve(path)
	_, err := os.Stat(target)
	if err != nil || !p.drafted.Contains(target) {
		return fmt.Errorf(
			"%s is a link to no file of this repository, so aura does not write it; remove the link, then try again",
			path,
		)
	}
	return nil
}
