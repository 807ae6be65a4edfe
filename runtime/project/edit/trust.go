package edit

import (
	"slices"

	"aura/marketplace"
	"aura/resolver"
)

// This file is the rule for what an edit trusts: what the user wrote or was shown, and nothing else that the files
// happen to hold.

// subjectsToTrust returns what Commit will store as accepted.
func (p *Proposal) subjectsToTrust() []resolver.Subject {
	var granted, trustedPermissions []resolver.Subject
	for _, subject := range p.After.Result.Subjects {
		inEditedFile := subject.File == p.Path
		switch subject.Kind {
		case resolver.KindServer:
			if p.trustsServer(subject) {
				granted = append(granted, subject)
			}
		case resolver.KindMarketplace:
			if inEditedFile && slices.Contains(p.change.Marketplaces, subject.Name) {
				granted = append(granted, subject)
			}
		case resolver.KindPermissions:
			if inEditedFile && p.change.Permissions {
				granted = append(granted, p.editedPermissions(subject)...)
			} else if subject.Trusted && !p.change.firstUse {
				trustedPermissions = append(trustedPermissions, subject)
			}
		case resolver.KindToolset, resolver.KindRole, resolver.KindSetting: // only `aura trust` accepts these
		}
	}
	if len(granted) == 0 {
		return nil
	}
	// Permissions vouch only for the servers that were accepted under them, so they are stored again with the new ones.
	return append(granted, trustedPermissions...)
}

// trustsServer decides for one server. The first case that fits decides.
func (p *Proposal) trustsServer(subject resolver.Subject) bool {
	name := subject.Name
	step, hasStep := p.stepInEffect(name)
	before, existed := p.before.Subject(resolver.KindServer, name)
	drafted, _ := p.drafted.Subject(resolver.KindServer, name)
	switch {
	case hasStep && p.change.Shown: // the user saw it, and said yes
		return true
	case hasStep && step.Changed && p.drafted.Trusts(name): // it was accepted, and only its pin is new
		return true
	case name == p.change.Amends: // the user wrote the difference, and vouches for no more
		return existed && before.Trusted
	case !p.change.names(name): // not asked for, unless it comes with an entry that aura ships
		return hasStep && p.hidesNoManifest(name) && p.comesWithShippedEntry(name)
	case existed && before.Same(drafted): // only switched on, which accepts nothing
		return before.Trusted
	case !existed && subject.Own: // the user's own global server, switched on here
		return true
	default: // the user wrote all of it, in a project whose earlier state could be read
		return p.before.Plan != nil && p.writesWhole(name) && p.hidesNoManifest(name)
	}
}

// editedPermissions returns what to accept of the permissions of the edited file.
func (p *Proposal) editedPermissions(after resolver.Subject) []resolver.Subject {
	before, existed := p.before.Subject(resolver.KindPermissions, after.Name)
	switch {
	case after.Trusted: // storing it makes a later loosening need trust
		return []resolver.Subject{after}
	case p.before.Plan == nil: // the edit cannot be told from what was there
		return nil
	case existed && !before.Trusted: // the file held other loosening, so only the edit's difference is accepted
		return []resolver.Subject{p.After.Grants.Amend(before, after)}
	default:
		return []resolver.Subject{after}
	}
}

// tightenedPermissions returns what a tightening edit adds to a project with no plan. It is stored as accepted, so
// that taking it out again needs trust.
func (p *Proposal) tightenedPermissions() []resolver.Subject {
	after, found := resolver.PermissionsOf(p.After.Config, p.Path)
	if !found || !p.change.Permissions {
		return nil
	}
	before, _ := resolver.PermissionsOf(p.before.Config, p.Path)
	return []resolver.Subject{p.After.Grants.Amend(before, after)}
}

// writesWhole reports whether the edited file defines a server, and no layer above it has a say in that server.
func (p *Proposal) writesWhole(name string) bool {
	for _, layer := range slices.Backward(p.After.Config.Layers) {
		if slices.Contains(layer.Mentions(), name) {
			return layer.Path == p.Path && layer.Defines(name)
		}
	}
	return false
}

// hidesNoManifest reports whether a server is written by hand, or has just been taken from npm or from aura's own
// marketplace. A pin that was there already, or another's marketplace, holds a manifest that the user has not seen.
func (p *Proposal) hidesNoManifest(name string) bool {
	choice := p.drafted.Result.Origins[name].Choice
	if choice == nil {
		return true
	}
	if choice.Pin == nil || !choice.Fresh {
		return false
	}
	fromNPM := choice.Pin.Marketplace == ""
	return fromNPM || choice.Pin.Marketplace == marketplace.EmbeddedName
}

// comesWithShippedEntry reports whether a server is only a dependency, of one that this edit adds from aura's own
// marketplace.
func (p *Proposal) comesWithShippedEntry(name string) bool {
	origins := p.drafted.Result.Origins
	if choice := origins[name].Choice; p.Path == "" || choice == nil || choice.Root {
		return false
	}
	return slices.ContainsFunc(p.change.Servers, func(root string) bool {
		origin := origins[root]
		shipped := origin.Choice != nil && origin.Fresh && origin.Pin.Marketplace == marketplace.EmbeddedName
		added := p.before.Config.Servers[root] == nil && p.writesWhole(root)
		return shipped && added && origin.Group.Reach(root)[name]
	})
}
