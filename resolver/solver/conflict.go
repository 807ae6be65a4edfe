package solver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Link is one step of a chain: a name at the version that was being tried.
type Link struct {
	Name    string
	Version string
}

// Demand is a range, and who needs it. Chain starts at a root, and is empty when a root states the range itself.
type Demand struct {
	Range string
	Chain []Link
}

// Conflict is a name whose demands cannot all hold.
type Conflict struct {
	Name     string
	Demands  []Demand
	Releases []Release // all that it has, most wanted first

	outright bool // no release meets the demands, whatever else is chosen
}

// record keeps the dead end that best explains a failure: the first one that is outright, since the most wanted
// releases are tried first.
func (s *search) record(name string) {
	if s.conflict != nil && s.conflict.outright {
		return
	}
	releases := slices.Collect(s.Releases(name))
	outright := !slices.ContainsFunc(releases, func(release Release) bool {
		_, refused := s.refusal(name, release)
		return !refused
	})
	if s.conflict != nil && !outright {
		return
	}
	s.conflict = &Conflict{Name: name, Releases: releases, outright: outright}
	for _, d := range s.demands[name] {
		var chain []Link
		for by := d.by; by != ""; by = s.demands[by][0].by {
			chain = append(chain, Link{by, s.chosen[by].Version})
		}
		slices.Reverse(chain)
		s.conflict.Demands = append(s.conflict.Demands, Demand{d.within, chain})
	}
}

// Roots lists the roots that have a part in the conflict.
func (c *Conflict) Roots() []string {
	var roots []string
	for _, d := range c.Demands {
		root := c.Name
		if len(d.Chain) > 0 {
			root = d.Chain[0].Name
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// Error says who needs what.
func (c *Conflict) Error() string {
	var clauses []string
	for _, d := range c.Demands {
		who := "the config asks for"
		if len(d.Chain) > 0 {
			var links []string
			for _, link := range d.Chain {
				links = append(links, link.Name+" "+link.Version)
			}
			who = links[0] + " needs"
			for _, link := range links[1:] {
				who += " " + link + ", which needs"
			}
		}
		clauses = append(clauses, fmt.Sprintf("%s %s %s", who, c.Name, cmp.Or(d.Range, "*")))
	}
	return fmt.Sprintf("no version of %q fits: %s", c.Name, strings.Join(clauses, "; "))
}

// Hint says what there is to choose from, and why a release that the ranges allow was passed over.
func (c *Conflict) Hint() string {
	const shown = 6
	var versions []string
	for _, release := range c.Releases {
		outside := slices.ContainsFunc(c.Demands, func(d Demand) bool { return !Allows(d.Range, release.Version) })
		switch {
		case release.Excluded != "" && !outside:
			return fmt.Sprintf("%s %s %s", c.Name, release.Version, release.Excluded)
		case release.Excluded == "" && !slices.Contains(versions, release.Version):
			versions = append(versions, release.Version)
		}
	}
	if len(versions) == 0 {
		return ""
	}
	slices.SortFunc(versions, func(a, b string) int { return Compare(b, a) })
	hint := c.Name + " has " + strings.Join(versions[:min(len(versions), shown)], ", ")
	if len(versions) > shown {
		hint += fmt.Sprintf(" and %d older", len(versions)-shown)
	}
	if !Allows("", versions[0]) {
		hint += "; a prerelease is picked only by a range that names one"
	}
	return hint
}
