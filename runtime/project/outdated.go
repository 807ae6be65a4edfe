package project

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"aura/config"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
)

// Versions compares one pin with what its marketplace now has.
type Versions struct {
	Server  string       `json:"server"`
	Entry   string       `json:"entry"`
	Scope   config.Scope `json:"scope"`
	Range   string       `json:"range"`
	Current string       `json:"current"`
	Wanted  string       `json:"wanted"` // the newest within the range
	Latest  string       `json:"latest"` // the newest of all
	Yanked  string       `json:"yanked,omitzero"`
	MovedTo string       `json:"movedTo,omitzero"` // what the entry now runs, where the pin is of its former server
	Former  string       `json:"former,omitzero"`  // why it moved
	Problem string       `json:"problem,omitzero"` // why it could not be looked up
}

// OutdatedServers lists the pins that have a newer release, have been yanked, or could not be looked up.
type OutdatedServers struct {
	Servers []Versions `json:"servers"`
	Partial bool       `json:"partial,omitzero"` // a marketplace was not waited for, so its rows may be behind
}

// Outdated compares the pins with what their marketplaces offer. If brief, it gives up on one that falls silent.
func Outdated(ctx context.Context, request Request, brief bool) (OutdatedServers, error) {
	files, err := Read(request)
	if err != nil {
		return OutdatedServers{}, err
	}
	pinned := files.Resolve(ctx, ToServe, Options{})
	if err := pinned.Err(); err != nil {
		return OutdatedServers{}, err
	}
	everyPin := func(group *resolver.Group, name string) bool { return group.Lock.Pins[name] != nil }
	options := Options{Bystander: pinned.Bystanders(everyPin), Sources: SourceCache{}}
	if brief {
		options.Bystander = func(string) bool { return true }
	}
	began := time.Now()
	p := files.Resolve(ctx, ToUpdate, options)
	if err := p.Err(); err != nil {
		return OutdatedServers{}, err
	}
	rows := p.outdated(ctx)
	return OutdatedServers{Servers: rows, Partial: brief && !options.Sources.fetchedSince(began)}, ctx.Err()
}

func (p *Project) outdated(ctx context.Context) []Versions {
	var rows []Versions
	var entries []*marketplace.Entry
	for _, name := range slices.Sorted(maps.Keys(p.Result.Origins)) {
		origin := p.Result.Origins[name]
		pin := origin.Group.Lock.Pins[name]
		if pin == nil || origin.Builtin {
			continue
		}
		row := Versions{
			Server:  name,
			Entry:   pin.Use,
			Scope:   origin.Group.Scope(),
			Range:   origin.Range,
			Current: pin.Manifest.Version,
		}
		entry, err := p.Result.Offer(origin.Group, pin)
		switch {
		case err != nil:
			row.Problem = err.Error()
		case entry.Source == "" && !p.Trusts(name):
			row.Problem = resolver.ErrUntrusted.Error()
		}
		rows = append(rows, row)
		entries = append(entries, entry)
	}
	_ = inParallel(entries, func(i int, entry *marketplace.Entry) error {
		switch {
		case rows[i].Problem != "":
		case entry.Source == "" && entry.Releases[0].Package.Source != "":
			p.compareWithSource(ctx, &rows[i], *entry.Releases[0].Package)
		case entry.Releases[0].Ranked():
			rows[i].compareRanked(entry)
		default:
			p.compare(ctx, &rows[i], entry)
		}
		return nil
	})
	return slices.DeleteFunc(rows, Versions.upToDate)
}

func (v Versions) upToDate() bool {
	return v.Problem == "" && v.Yanked == "" && v.Latest == v.Current && v.Wanted == v.Current
}

// compareWithSource fills a row in with what a new pin of a PyPI package, a Go package or an image would be.
func (p *Project) compareWithSource(ctx context.Context, row *Versions, request store.Request) {
	packages := store.Open(p.Dirs, p.Env)
	newest := func(within string) string {
		request.Version = within
		request.Before = p.cutoff(isExact(within))
		version, err := packages.Newest(ctx, request)
		if err != nil && !errors.Is(err, store.ErrTooYoung) {
			row.Problem = err.Error()
		}
		if err != nil || marketplace.Compare(version, row.Current) < 0 {
			return row.Current
		}
		return version
	}
	row.Wanted = newest(row.Range)
	row.Latest = newest("")
}

// compareRanked fills a row in from an MCP registry's entry, whose own order says what is newest.
func (v *Versions) compareRanked(entry *marketplace.Entry) {
	for _, release := range slices.Backward(entry.Releases) {
		switch {
		case release.Yanked == "":
			v.Latest = release.Version
			if release.Within(v.Range) {
				v.Wanted = release.Version
			}
		case release.Version == v.Current:
			v.Yanked = release.Yanked
		}
	}
}

// compare fills a row in from the versions that an entry has. An entry of no marketplace is an npm package.
func (p *Project) compare(ctx context.Context, row *Versions, entry *marketplace.Entry) {
	var versions []string
	if entry.Source == "" {
		published, err := p.packageStore().View(ctx, entry.Releases[0].Package.Name)
		if err != nil {
			row.Problem = err.Error()
			return
		}
		versions = published.Versions
		row.Range = cmp.Or(published.Tags[row.Range], row.Range)
	} else {
		if pinned := entry.Release(row.Current); pinned != nil {
			row.Former = pinned.Former
		}
		for _, release := range entry.Releases {
			if (release.Former == "") != (row.Former == "") {
				continue // two servers' versions cannot be compared
			}
			if release.Yanked == "" {
				versions = append(versions, release.Version)
			} else if release.Version == row.Current {
				row.Yanked = release.Yanked
			}
		}
	}
	if row.Yanked == "" {
		versions = append(versions, row.Current)
	}
	slices.SortFunc(versions, marketplace.Compare)
	for _, version := range versions {
		if marketplace.Allows(row.Range, version) {
			row.Wanted, row.Latest = version, version
		} else if marketplace.Allows("", version) {
			row.Latest = version
		}
	}
	if successor := entry.Best(""); row.Former != "" && successor.Former == "" {
		row.Latest = successor.Version
		row.MovedTo = successor.Runs()
	}
}
