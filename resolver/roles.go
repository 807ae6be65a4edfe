package resolver

import (
	"maps"
	"slices"
	"strings"

	"aura/config"
)

// RoleGrant is a role as it was accepted, with what its toolsets held then.
type RoleGrant struct {
	Groups   []string            `json:"groups"`
	Can      []string            `json:"can"`
	Toolsets map[string][]string `json:"toolsets,omitempty"` // empty for every server
}

func roleGrant(role config.Role, toolsets map[string][]string) RoleGrant {
	grant := RoleGrant{Groups: sorted(role.Groups), Can: sorted(role.Can), Toolsets: map[string][]string{}}
	for _, name := range role.Toolsets {
		items, isToolset := toolsets[name]
		if !isToolset {
			items = []string{name} // a server is a toolset of its own name
		}
		grant.Toolsets[name] = sorted(items)
	}
	return grant
}

func (g RoleGrant) lines() []string {
	var d describer
	for _, group := range g.Groups {
		d.words("group", group)
	}
	for _, capability := range g.Can {
		d.words("can", capability)
	}
	if len(g.Toolsets) == 0 {
		d.add("reaches", "every server")
	}
	for _, name := range slices.Sorted(maps.Keys(g.Toolsets)) {
		d.words("toolset", name)
		for _, item := range g.Toolsets[name] {
			d.add("reaches", quote(item), "through", quote(name))
		}
	}
	return d.lines
}

// admits reports whether other gives nobody more than g does.
func (g RoleGrant) admits(other RoleGrant) bool {
	if !subset(other.Groups, g.Groups) || !subset(other.Can, g.Can) {
		return false
	}
	if len(g.Toolsets) == 0 {
		return true
	}
	for _, items := range other.Toolsets {
		if len(itemsWithin(items, g.items())) < len(items) {
			return false
		}
	}
	return len(other.Toolsets) > 0
}

// items returns what all of the role's toolsets hold.
func (g RoleGrant) items() []string { return slices.Concat(slices.Collect(maps.Values(g.Toolsets))...) }

// itemsWithin returns those of a toolset's items that surely reach no further than the limits, which are items too.
func itemsWithin(items, limits []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		server, _, _ := strings.Cut(item, "__")
		return !slices.ContainsFunc(limits, func(limit string) bool {
			wholeServer := limit == server || limit == server+"__*"
			return limit == item || limit == "*" || wholeServer && !strings.ContainsAny(server, `*?[{\`)
		})
	})
}

// reachesNothing reports whether a role has a list of toolsets that is empty, which must never pass for having none.
func reachesNothing(role config.Role) bool { return role.Toolsets != nil && len(role.Toolsets) == 0 }

func common(some, others []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(item string) bool { return !slices.Contains(others, item) })
}

// planRoles takes the roles. What the project adds to one, or to its toolsets, acts only once it is trusted.
func (r *run) planRoles(global *config.Config) {
	r.Plan.Roles = map[string]config.Role{}
	toolsets := maps.Clone(r.Plan.Toolsets) // as they are before any role holds one back
	for _, name := range slices.Sorted(maps.Keys(r.Config.Roles)) {
		role := r.Config.Roles[name]
		if reachesNothing(role) {
			continue
		}
		stated := roleGrant(role, toolsets)
		accepted, wasAccepted := r.Grants.Roles[name]
		if own, isOwn := global.Roles[name]; isOwn && !reachesNothing(own) {
			users := roleGrant(own, global.Toolsets)
			if users.admits(stated) {
				r.Plan.Roles[name] = role
				continue
			}
			if !wasAccepted {
				accepted = users
			}
		}
		subject := Subject{
			Kind:    KindRole,
			Name:    name,
			File:    role.At.File,
			Trusted: r.Grants.Always || accepted.admits(stated),
			Lines:   stated.lines,
			Grant:   func(g *Grants) { g.setRole(name, stated) },
		}
		r.addSubject(subject, "the role %q gives more than you have trusted")
		if subject.Trusted {
			r.Plan.Roles[name] = role
		} else {
			r.planUntrustedRole(name, stated, accepted)
		}
	}
}

// planUntrustedRole keeps what a role both states and was accepted with, so that an edit which takes one thing away
// and adds another takes it away at once.
func (r *run) planUntrustedRole(name string, stated, accepted RoleGrant) {
	role := r.Config.Roles[name]
	role.Groups = common(stated.Groups, accepted.Groups)
	role.Can = common(stated.Can, accepted.Can)
	if len(accepted.Toolsets) > 0 {
		kept := slices.Sorted(maps.Keys(accepted.Toolsets))
		if len(stated.Toolsets) > 0 {
			kept = common(kept, role.Toolsets)
		}
		if len(kept) == 0 {
			return
		}
		role.Toolsets = kept
		for toolset, items := range roleGrant(role, r.Plan.Toolsets).Toolsets {
			was := accepted.Toolsets[toolset]
			both := sorted(slices.Concat(itemsWithin(items, was), itemsWithin(was, items)))
			if !slices.Equal(both, items) {
				r.Plan.Toolsets[toolset] = both
			}
		}
	}
	if len(role.Groups) > 0 && len(role.Can) > 0 {
		r.Plan.Roles[name] = role
	}
}

// setRole keeps only the latest acceptance, so that an older and wider one cannot be brought back.
func (g *Grants) setRole(name string, grant RoleGrant) {
	if g.Roles == nil {
		g.Roles = map[string]RoleGrant{}
	}
	g.Roles[name] = grant
}
