package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
)

// ErrTooYoung says that only releases younger than the minimum age would do.
var ErrTooYoung = errors.New(
	`every release that fits is younger than "minimumAge"; wait, name an exact version, or lower that setting`,
)

// releaseDates are when a package's versions were published.
type releaseDates struct {
	published map[string]time.Time
	latest    string // the version that its "latest" tag names
}

// datesOf asks the registry once for each package. A package that cannot be looked up has no dates.
func (s *Store) datesOf(ctx context.Context, name string) releaseDates {
	stored, _ := s.dates.LoadOrStore(name, sync.OnceValue(func() releaseDates {
		var document struct {
			Time map[string]jsontext.Value `json:"time"` // not every member is a date
			Tags map[string]string         `json:"dist-tags"`
		}
		_ = s.registries().packument(ctx, name, &document)
		dates := releaseDates{published: map[string]time.Time{}, latest: document.Tags["latest"]}
		for version, text := range document.Time {
			var date time.Time
			if json.Unmarshal(text, &date) == nil {
				dates.published[version] = date
			}
		}
		return dates
	}))
	load, _ := stored.(func() releaseDates)
	return load()
}

// cutoff returns the earlier of a time and what the user's own npm settings allow, which --before would override.
func (s settings) cutoff(before time.Time) time.Time {
	limits := []time.Time{before}
	if days, err := strconv.ParseFloat(s.values["min-release-age"], 64); err == nil {
		limits = append(limits, time.Now().Add(-time.Duration(days*float64(24*time.Hour))))
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if stated, err := time.Parse(layout, s.values["before"]); err == nil {
			limits = append(limits, stated)
		}
	}
	return slices.MinFunc(limits, time.Time.Compare)
}

// blameAge tells a release that is too young from one that does not exist, which npm reports alike.
func (s *Store) blameAge(ctx context.Context, missing missingError, cutoff time.Time) error {
	name, within := Split(missing.spec)
	if !ValidName(name) {
		return missing
	}
	if young := s.datesOf(ctx, name).skipped("0.0.0-0", []string{within}, cutoff); young != "" {
		return fmt.Errorf("%s@%s: %w", name, young, ErrTooYoung)
	}
	return missing
}

// reportAges says which releases npm passed over as too young, and which it took without knowing their age.
func (s *Store) reportAges(ctx context.Context, request Request, tree *Tree) {
	wanted := tree.ranges()
	wanted[modules+tree.Name] = append(wanted[modules+tree.Name], request.Version)
	var (
		mutex            sync.Mutex
		skipped, undated []string
		group            errgroup.Group
	)
	group.SetLimit(packagesAtOnce)
	for folder, p := range tree.Packages {
		if p.InBundle {
			continue
		}
		group.Go(func() error {
			name := cmp.Or(p.Name, nameOf(folder))
			dates := s.datesOf(ctx, name)
			mutex.Lock()
			defer mutex.Unlock()
			if dates.published[p.Version].IsZero() {
				undated = append(undated, name+"@"+p.Version)
			}
			if young := dates.skipped(p.Version, wanted[folder], request.Before); young != "" {
				line := fmt.Sprintf(
					`Skipped %s@%s, which is younger than "minimumAge"; pinned %s`,
					name,
					young,
					p.Version,
				)
				skipped = append(skipped, line)
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, line := range slices.Compact(slices.Sorted(slices.Values(skipped))) {
		s.report(line)
	}
	if len(undated) > 0 && ctx.Err() == nil {
		s.noteUndated(listSome(undated))
	}
}

// ranges returns, for each folder, the ranges that other packages ask of it.
func (t *Tree) ranges() map[string][]string {
	wanted := map[string][]string{}
	for folder, p := range t.Packages {
		for _, needs := range []map[string]string{p.Dependencies, p.OptionalDependencies, p.PeerDependencies} {
			for name, within := range needs {
				if alias, isAlias := strings.CutPrefix(within, "npm:"); isAlias {
					_, within = Split(alias)
				}
				found := t.locate(folder, name)
				wanted[found] = append(wanted[found], within)
			}
		}
	}
	return wanted
}

// skipped returns the highest release above the pinned one that all the ranges allow and that came after the
// cutoff, or "".
func (d releaseDates) skipped(pinned string, ranges []string, cutoff time.Time) (young string) {
	highest, err := semver.NewVersion(pinned)
	if err != nil {
		return ""
	}
	for _, text := range slices.Sorted(maps.Keys(d.published)) {
		if !d.published[text].After(cutoff) {
			continue
		}
		version, err := semver.StrictNewVersion(text)
		if err != nil || !version.GreaterThan(highest) {
			continue
		}
		excludes := func(within string) bool {
			allowed, err := semver.NewConstraint(within)
			if err != nil { // a tag, or no range at all
				return text != d.latest
			}
			return !allowed.Check(version)
		}
		if !slices.ContainsFunc(ranges, excludes) {
			highest, young = version, text
		}
	}
	return young
}
