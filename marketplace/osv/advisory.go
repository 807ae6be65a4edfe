// Package osv finds the advisories that apply to releases, through OSV's API or in a copy of its database.
package osv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-json-experiment/json/jsontext"

	"aura/marketplace/pep440"
	"aura/marketplace/store"
)

// The ecosystems, as OSV names them.
const (
	NPM  = "npm"
	PyPI = "PyPI"
	Go   = "Go"
)

// Package is a package of one ecosystem.
type Package struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
}

// normal spells the name in the one way by which it is compared.
func (p Package) normal() Package {
	if p.Ecosystem == PyPI {
		p.Name = store.PythonName(p.Name)
	}
	return p
}

// Release is one version of a package.
type Release struct {
	Package Package `json:"package"`
	Version string  `json:"version"`
}

// ReleaseOf names a component as OSV does, and reports whether OSV covers its source.
func ReleaseOf(c store.Component) (Release, bool) {
	switch c.Source {
	case "npm":
		return Release{Package{NPM, c.Name}, c.Version}, true
	case store.PyPI:
		return Release{Package{PyPI, c.Name}.normal(), c.Version}, true
	case store.Go:
		return Release{Package{Go, c.Name}, strings.TrimPrefix(c.Version, "v")}, true
	}
	return Release{}, false
}

// Found holds the advisories of each release that has any.
type Found map[Release][]*Advisory

// Advisory is what aura reads of an OSV record.
type Advisory struct {
	ID        string     `json:"id"`
	Aliases   []string   `json:"aliases"`
	Summary   string     `json:"summary"`
	Withdrawn string     `json:"withdrawn"`
	Affected  []affected `json:"affected"`
	// Specific is in whatever form the advisory's own database likes.
	Specific struct {
		Severity jsontext.Value `json:"severity,omitzero"`
	} `json:"database_specific"`
}

// Severity returns the highest that the advisories' databases give: low, moderate, high, critical, or "" for none.
func Severity(advisories []*Advisory) string {
	for _, level := range []string{"critical", "high", "moderate", "low"} {
		rates := func(a *Advisory) bool { return strings.EqualFold(string(a.Specific.Severity), `"`+level+`"`) }
		if slices.ContainsFunc(advisories, rates) {
			return level
		}
	}
	return ""
}

type affected struct {
	Package  Package        `json:"package"`
	Ranges   []versionRange `json:"ranges"`
	Versions []string       `json:"versions"`
}

type versionRange struct {
	Type   string  `json:"type"`
	Events []event `json:"events"`
}

// An event sets one of its fields.
type event struct {
	Introduced   string `json:"introduced"`
	Fixed        string `json:"fixed"`
	LastAffected string `json:"last_affected"`
	Limit        string `json:"limit"`
}

func (e event) version() string { return e.Introduced + e.Fixed + e.LastAffected + e.Limit }

// rank orders the events of one version, so that it is affected if it ends one span and starts the next.
func (e event) rank() int {
	switch {
	case e.Fixed != "":
		return 0
	case e.Introduced != "":
		return 1
	}
	return 2
}

// Affects reports whether the advisory stands, and names the release.
func (a *Advisory) Affects(release Release) bool {
	if a.Withdrawn != "" {
		return false
	}
	compare := orderOf(release.Package.Ecosystem)
	isRelease := func(version string) bool { return compare(version, release.Version) == 0 }
	holdsRelease := func(r versionRange) bool { return r.holds(release.Version, compare) }
	return slices.ContainsFunc(a.Affected, func(entry affected) bool {
		if entry.Package.normal() != release.Package {
			return false
		}
		return slices.ContainsFunc(entry.Ranges, holdsRelease) || slices.ContainsFunc(entry.Versions, isRelease)
	})
}

// Fix returns the first later version that the advisories name as fixed and that none of them affects, or "".
func Fix(release Release, advisories []*Advisory) string {
	var fixes []string
	for _, advisory := range advisories {
		fixes = append(fixes, advisory.fixes(release.Package)...)
	}
	compare := orderOf(release.Package.Ecosystem)
	slices.SortFunc(fixes, compare)
	for _, fix := range fixes {
		affectsFix := func(a *Advisory) bool { return a.Affects(Release{release.Package, fix}) }
		if compare(fix, release.Version) > 0 && !slices.ContainsFunc(advisories, affectsFix) {
			return fix
		}
	}
	return ""
}

func (a *Advisory) fixes(p Package) []string {
	var fixes []string
	for _, entry := range a.Affected {
		for _, r := range entry.Ranges {
			if entry.Package.normal() != p || !r.ofVersions() {
				continue
			}
			for _, e := range r.Events {
				if e.Fixed != "" {
					fixes = append(fixes, e.Fixed)
				}
			}
		}
	}
	return fixes
}

// ofVersions tells a range of versions from one of git commits.
func (r versionRange) ofVersions() bool { return r.Type == "SEMVER" || r.Type == "ECOSYSTEM" }

// holds walks the events in order of version, as OSV's schema prescribes.
func (r versionRange) holds(version string, compare order) bool {
	if !r.ofVersions() {
		return false
	}
	events := slices.Clone(r.Events)
	slices.SortStableFunc(events, func(a, b event) int {
		switch {
		case a.Introduced == "0":
			return -1
		case b.Introduced == "0":
			return 1
		}
		return cmp.Or(compare(a.version(), b.version()), a.rank()-b.rank())
	})
	var inside, limited, belowLimit bool
	for _, e := range events {
		position := compare(version, e.version())
		switch {
		case e.Introduced == "0", e.Introduced != "" && position >= 0:
			inside = true
		case e.Fixed != "" && position >= 0, e.LastAffected != "" && position > 0:
			inside = false
		case e.Limit != "":
			limited = true
			belowLimit = belowLimit || e.Limit == "*" || position < 0
		}
	}
	return inside && (belowLimit || !limited)
}

// An order compares two versions of one ecosystem.
type order func(a, b string) int

func orderOf(ecosystem string) order {
	if ecosystem == PyPI {
		return orderBy(pep440.Parse, pep440.Version.Compare)
	}
	return orderBy(parseSemver, (*semver.Version).Compare)
}

func parseSemver(text string) (*semver.Version, bool) {
	version, err := semver.NewVersion(text)
	return version, err == nil
}

// orderBy puts the versions that cannot be parsed first, since they date from before the ecosystem had rules.
func orderBy[V any](parse func(string) (V, bool), compare func(a, b V) int) order {
	return func(a, b string) int {
		first, firstParsed := parse(a)
		second, secondParsed := parse(b)
		switch {
		case firstParsed && secondParsed:
			return compare(first, second)
		case firstParsed:
			return 1
		case secondParsed:
			return -1
		}
		return strings.Compare(a, b)
	}
}
