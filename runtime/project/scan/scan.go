// Package scan holds locked packages against known advisories, and against those that the user has accepted.
package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"aura/config/diag"
	"aura/marketplace/osv"
	"aura/marketplace/store"
	"aura/runtime/project"
)

// Options say where advisories come from, and for whom the report is.
type Options struct {
	Find   func(context.Context, []osv.Release) (osv.Found, error)
	Dir    string // where the user is, with no symlinks
	Now    time.Time
	Memory Memory // is told what was found
}

// Report is what a scan found.
type Report struct {
	Diagnostics diag.List `json:"diagnostics"` // an error for each finding that is not accepted
	Findings    []Finding `json:"findings"`
	Packages    int       `json:"packages"` // how many releases were checked
	Top         string    `json:"-"`
}

// Finding is one flaw in one package of one server.
type Finding struct {
	ID        string      `json:"id"`
	Aliases   []string    `json:"aliases"`
	Summary   string      `json:"summary"`
	Severity  string      `json:"severity,omitzero"` // low, moderate, high or critical
	Malware   bool        `json:"malware"`
	Lock      string      `json:"lock"`
	Server    string      `json:"server"`
	Ecosystem string      `json:"ecosystem"`
	Package   string      `json:"package"`
	Version   string      `json:"version"`
	Path      []string    `json:"path"` // from the server's own package to this one
	Fixed     string      `json:"fixed,omitzero"`
	Accepted  *Acceptance `json:"accepted,omitzero"`
}

type scanner struct {
	Options

	found    osv.Found
	accepted acceptances
	report   Report
}

// Run checks every npm, PyPI and Go package of an inventory.
func Run(ctx context.Context, inventory project.Inventory, options Options) (Report, error) {
	accepted, err := readAcceptances(inventory)
	if err != nil {
		return Report{}, err
	}
	releases := releasesOf(inventory.Servers...)
	found, err := options.Find(ctx, releases)
	if err != nil {
		return Report{}, err
	}
	options.Memory.keep(inventory, found, options.Now)
	s := scanner{Options: options, found: found, accepted: accepted}
	s.report = Report{Packages: len(releases), Top: inventory.Top}
	for _, server := range inventory.Servers {
		s.check(server)
	}
	s.report.Diagnostics = slices.Concat(s.report.Diagnostics, inventory.Unlocked, accepted.unused(s.Dir)).Sorted()
	return s.report, nil
}

// releasesOf returns each release that OSV covers, once.
func releasesOf(servers ...project.LockedServer) []osv.Release {
	var releases []osv.Release
	listed := map[osv.Release]bool{}
	for _, server := range servers {
		for _, c := range server.Components {
			if release, covered := osv.ReleaseOf(c); covered && !listed[release] {
				listed[release] = true
				releases = append(releases, release)
			}
		}
	}
	return releases
}

func (s *scanner) check(server project.LockedServer) {
	parents := server.Parents()
	for _, c := range server.Components {
		release, covered := osv.ReleaseOf(c)
		if !covered {
			const message = "server %q is an image, whose content is not scanned"
			warning := diag.Warningf(server.Lock.Where(server.Name), "not-scanned", message, server.Name)
			s.report.Diagnostics = append(s.report.Diagnostics, warning)
		}
		for _, same := range groupAliases(s.found[release]) {
			finding := findingOf(release, same)
			finding.Lock, finding.Server = server.Lock.Path, server.Name
			finding.Path = pathTo(c, parents)
			acceptance := s.accepted.find(server, namesOf(same))
			if acceptance != nil && acceptance.holdsAt(s.Now) {
				finding.Accepted = acceptance
			} else {
				s.report.Diagnostics = append(s.report.Diagnostics, s.describe(finding, server, c, acceptance))
			}
			s.report.Findings = append(s.report.Findings, finding)
		}
	}
}

func findingOf(release osv.Release, same []*osv.Advisory) Finding {
	names := namesOf(same)
	finding := Finding{
		ID:        same[0].ID,
		Malware:   slices.ContainsFunc(names, func(id string) bool { return strings.HasPrefix(id, "MAL-") }),
		Severity:  osv.Severity(same),
		Ecosystem: release.Package.Ecosystem,
		Package:   release.Package.Name,
		Version:   release.Version,
		Fixed:     osv.Fix(release, same),
	}
	finding.Aliases = slices.DeleteFunc(names, func(id string) bool { return id == finding.ID })
	for _, advisory := range same {
		finding.Summary = cmp.Or(finding.Summary, advisory.Summary)
	}
	return finding
}

// groupAliases joins the records that several databases keep of one flaw. Each group is sorted by ID.
func groupAliases(advisories []*osv.Advisory) [][]*osv.Advisory {
	byID := func(a, b *osv.Advisory) int { return strings.Compare(a.ID, b.ID) }
	var groups [][]*osv.Advisory
	for _, advisory := range advisories {
		joined := []*osv.Advisory{advisory}
		isOwn := func(id string) bool { return id == advisory.ID || slices.Contains(advisory.Aliases, id) }
		var others [][]*osv.Advisory
		for _, group := range groups {
			if slices.ContainsFunc(namesOf(group), isOwn) {
				joined = append(joined, group...)
			} else {
				others = append(others, group)
			}
		}
		slices.SortFunc(joined, byID)
		groups = slices.Insert(others, 0, joined)
	}
	slices.SortFunc(groups, func(a, b []*osv.Advisory) int { return byID(a[0], b[0]) })
	return groups
}

// namesOf returns the advisories' IDs and aliases, sorted.
func namesOf(advisories []*osv.Advisory) []string {
	var names []string
	for _, advisory := range advisories {
		names = append(names, advisory.ID)
		names = append(names, advisory.Aliases...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func pathTo(c store.Component, parents map[string]store.Component) []string {
	var path []string
	for found := true; found; c, found = parents[c.ID()] {
		path = append(path, c.Name+"@"+c.Version)
	}
	slices.Reverse(path)
	return path
}
