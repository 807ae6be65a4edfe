package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"aura/config"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/secret"
)

// SourceCache holds opened marketplaces, by name and address, so that one command reads each once.
// One that was too slow is nil, and is not waited for again.
type SourceCache map[string]*marketplace.Source

// ForgetSlow lets the marketplaces that were too slow be tried again, and reports whether there were any.
func (c SourceCache) ForgetSlow() bool {
	before := len(c)
	maps.DeleteFunc(c, func(_ string, source *marketplace.Source) bool { return source == nil })
	return len(c) < before
}

// fetchedSince reports whether each marketplace on the network has answered since a time.
func (c SourceCache) fetchedSince(since time.Time) bool {
	for _, source := range c {
		if source == nil || !source.Fetched.IsZero() && source.Fetched.Before(since) {
			return false
		}
	}
	return true
}

// slowError is marketplace.ErrSlow as the resolver must see it: no fault of the config's.
type slowError struct{}

func (slowError) Error() string { return marketplace.ErrSlow.Error() }

func (slowError) Unwrap() error { return resolver.ErrUnavailable }

// Sources opens the embedded marketplace and every trusted one. Each that is left out has its reason in skipped,
// which is resolver.ErrUntrusted for one that is not trusted.
func Sources(
	ctx context.Context,
	request Request,
	freshness marketplace.Freshness,
) (sources marketplace.Sources, skipped map[string]error, err error) {
	files, err := Read(request)
	if err != nil {
		return nil, nil, err
	}
	if err := files.Diagnostics.Err(); err != nil {
		return nil, nil, err
	}
	sources, skipped = files.Sources(ctx, freshness, nil)
	return sources, skipped, nil
}

// Sources is the function of that name, for files that are already read. The cache may be nil.
func (f Files) Sources(
	ctx context.Context,
	freshness marketplace.Freshness,
	cache SourceCache,
) (sources marketplace.Sources, skipped map[string]error) {
	r := f.newReader(ToServe, Options{Sources: cache})
	r.freshness = freshness
	return resolver.Sources(r.input(ctx))
}

// Bystanders returns the Options.Bystander for an update of some servers.
// It is nil if one of them has no pin yet, and so may come from any marketplace.
func (p *Project) Bystanders(picks func(g *resolver.Group, name string) bool) func(string) bool {
	for name, origin := range p.Result.Origins {
		isBuiltin := origin.Choice != nil && origin.Builtin
		if picks(origin.Group, name) && !isBuiltin && origin.Group.Lock.Pins[name] == nil {
			return nil
		}
	}
	needed := map[string]bool{}
	for _, group := range p.Result.Groups {
		for name, pin := range group.Lock.Pins {
			if picks(group, name) {
				needed[pin.Marketplace] = true
			}
		}
	}
	return func(name string) bool { return !needed[name] }
}

// openMarketplace opens one marketplace for the resolver. One that is not trusted is never fetched, and its address
// is given no secret or file.
func (r *reader) openMarketplace(
	ctx context.Context,
	name string,
	setting config.Setting,
	trusted bool,
) (*marketplace.Source, error) {
	if !trusted && !r.purpose.readsUntrusted() {
		return nil, resolver.ErrUntrusted
	}
	freshness := r.freshness
	if isBystander := r.options.Bystander; isBystander != nil && isBystander(name) {
		freshness = marketplace.Attempt
	}
	if !trusted {
		freshness = marketplace.Offline
	}
	unavailable := resolver.ErrUnavailable
	if !trusted && !r.withoutTrust {
		unavailable = resolver.ErrUntrusted // trusting it is the remedy
	}

	private := trusted && !r.withoutTrust
	address, err := r.address(setting.Text, private)
	if err != nil {
		_, missing := errors.AsType[*config.MissingError](err)
		if missing || !private {
			return nil, fmt.Errorf("%w (%w)", unavailable, err)
		}
		return nil, err
	}
	source, err := r.openAddress(ctx, name, address, freshness)
	if errors.Is(err, marketplace.ErrNotCached) {
		return nil, unavailable
	}
	if errors.Is(err, marketplace.ErrSlow) {
		return nil, slowError{}
	}
	return source, err
}

// openAddress opens the marketplace at a path or a URL, and watches the file that it is read from.
func (r *reader) openAddress(
	ctx context.Context,
	name, address string,
	freshness marketplace.Freshness,
) (*marketplace.Source, error) {
	loader := marketplace.Loader{Dirs: r.Dirs, Env: r.Env, Policy: r.Config.Policy}
	switch {
	case marketplace.IsURL(address):
		r.Watch = append(r.Watch, loader.CachePath(address))
	case filepath.Ext(address) == "": // it may be a folder
		r.Watch = append(r.Watch, address, filepath.Join(address, marketplace.BuiltFile))
	default:
		r.Watch = append(r.Watch, address)
	}

	if err := r.Config.Policy.CheckMarketplace(address); err != nil { // the cache may have it from under another
		return nil, err
	}
	cache := r.options.Sources
	key := name + " " + address
	if source, known := cache[key]; known {
		if source == nil {
			return nil, marketplace.ErrSlow
		}
		return source, nil
	}
	// A registry that is read on demand fetches later, by the freshness that it was opened with.
	onDemandKey := fmt.Sprint(key, " ", freshness)
	if source := cache[onDemandKey]; source != nil {
		return source, nil
	}
	source, err := loader.Open(ctx, name, address, freshness)
	if cache != nil && errors.Is(err, marketplace.ErrSlow) {
		cache[key] = nil
	}
	if err != nil || cache == nil {
		return source, err
	}
	if source.OnDemand() {
		key = onDemandKey
	}
	cache[key] = source
	return source, nil
}

// address expands a marketplace's address. Only a trusted one may read a secret or a file.
func (f Files) address(text config.Text, private bool) (string, error) {
	values := f.publicValues()
	if private {
		values = f.privateValues()
	}
	address, err := text.Expand(values)
	if err != nil || marketplace.IsURL(address) {
		return address, err
	}
	return text.Path(values)
}

// publicValues fills the placeholders that read no secret and no file.
func (f Files) publicValues() config.Values {
	return config.Values{
		Project: f.Config.Folder,
		Home:    f.Dirs.User,
		Env: func(name string) (string, bool) {
			value, set := f.Env[name]
			return value, set
		},
		File: func(string) (string, error) { return "", errors.New("it is not read here") },
	}
}

// privateValues fills secrets and files too.
func (f Files) privateValues() config.Values {
	values := f.publicValues()
	values.File = nil
	values.Secret = func(name string) (string, bool, error) {
		value, set, err := secret.Open(f.Dirs, f.Env).Lookup(resolver.Repository(f.Config), name)
		return value.Reveal(), set, err
	}
	return values
}

// Skipped puts what Sources left out into sentences.
func Skipped(skipped map[string]error) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(skipped)) {
		prefix := fmt.Sprintf("marketplace %q: ", name)
		lines = append(lines, prefix+strings.TrimPrefix(skipped[name].Error(), prefix))
	}
	return lines
}
