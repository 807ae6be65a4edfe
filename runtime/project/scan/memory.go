package scan

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/marketplace/osv"
	"aura/runtime/project"
)

// Memory is a folder in aura's cache with the last scan of each set of packages, so that it can be shown again with
// nothing sent. The empty one keeps nothing.
type Memory string

type memo struct {
	At     time.Time `json:"at"`
	Flawed []flawed  `json:"flawed"`
}

type flawed struct {
	Release    osv.Release     `json:"release"`
	Advisories []*osv.Advisory `json:"advisories"`
}

// path is named for the releases, so that a server with any other package counts as not scanned.
func (m Memory) path(releases []osv.Release) string {
	var names []string
	for _, release := range releases {
		names = append(names, release.Package.Ecosystem+" "+release.Package.Name+" "+release.Version)
	}
	slices.Sort(names)
	return filepath.Join(string(m), fsys.ShortDigest(names...)+".json")
}

func (m Memory) keep(inventory project.Inventory, found osv.Found, now time.Time) {
	for _, server := range inventory.Servers {
		releases := releasesOf(server)
		if m == "" || len(releases) == 0 {
			continue
		}
		kept := memo{At: now}
		for _, release := range releases {
			if advisories := found[release]; len(advisories) > 0 {
				kept.Flawed = append(kept.Flawed, flawed{release, advisories})
			}
		}
		if data, err := json.Marshal(kept, jsontext.AllowInvalidUTF8(true)); err == nil {
			_ = atomicfile.WriteCache(m.path(releases), data) // the scan's own report does not need it
		}
	}
}

// Recalled is what the last scan found in one server.
type Recalled struct {
	Server   string    `json:"server"`
	Packages int       `json:"packages"`         // how many of its packages a scan covers
	Checked  time.Time `json:"checked,omitzero"` // absent if no scan has covered them
	Findings []Finding `json:"findings"`
}

// Recall returns the last scan of each server of an inventory, with the acceptances that hold now.
func (m Memory) Recall(inventory project.Inventory, now time.Time) ([]Recalled, error) {
	accepted, err := readAcceptances(inventory)
	if err != nil {
		return nil, err
	}
	var servers []Recalled
	for _, server := range inventory.Servers {
		releases := releasesOf(server)
		recalled := Recalled{Server: server.Name, Packages: len(releases)}
		var kept memo
		if data, err := os.ReadFile(m.path(releases)); err == nil && json.Unmarshal(data, &kept) == nil {
			s := scanner{Options: Options{Now: now}, found: osv.Found{}, accepted: accepted}
			for _, one := range kept.Flawed {
				s.found[one.Release] = one.Advisories
			}
			s.check(server)
			recalled.Checked = kept.At
			recalled.Findings = s.report.Findings
		}
		servers = append(servers, recalled)
	}
	return servers, nil
}
