package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
)

// Patience says how long to wait for marketplaces that must be fetched.
type Patience struct {
	Wait string `json:"wait,omitzero" enum:"none,long" jsonschema:"How long to wait for a marketplace on the network. By default, a few seconds."`
}

func (p Patience) freshness() marketplace.Freshness {
	switch p.Wait {
	case "none":
		return marketplace.Offline
	case "long":
		return marketplace.Recent
	}
	return marketplace.Brief
}

// LeftOut is a marketplace that was not searched.
type LeftOut struct {
	Name    string `json:"name"`
	State   string `json:"state"`   // as in MarketplaceInfo
	Warning string `json:"warning"` // the one among the warnings that says why
}

// sources opens what the caller can search. A marketplace that cannot be read is a warning, and hides no other.
func (s marketplaceService) sources(
	ctx context.Context,
	caller Caller,
	patience Patience,
) (sources marketplace.Sources, warnings []string, leftOut []LeftOut) {
	sources, skipped, err := project.Sources(ctx, s.request(caller), patience.freshness())
	if err != nil {
		warning := "only the embedded marketplace is used: " + err.Error()
		return marketplace.Sources{marketplace.Embedded()}, []string{warning}, nil
	}
	warnings = project.Skipped(skipped)
	for i, name := range slices.Sorted(maps.Keys(skipped)) {
		leftOut = append(leftOut, LeftOut{Name: name, State: marketplaceState(skipped[name]), Warning: warnings[i]})
	}
	return sources, warnings, leftOut
}

func (s marketplaceService) CachedSources(ctx context.Context, caller Caller, _ struct{}) (marketplace.Sources, error) {
	sources, _, err := project.Sources(ctx, s.request(caller), marketplace.Offline)
	return sources, err
}

// ListMarketplacesInput picks marketplaces, and says when to fetch them.
type ListMarketplacesInput struct {
	Names     []string // if empty, all
	Freshness marketplace.Freshness
}

// MarketplaceInfo describes one marketplace.
type MarketplaceInfo struct {
	Name     string       `json:"name"`
	Address  string       `json:"address"`        // as the config states it; empty for the embedded one
	Scope    config.Scope `json:"scope,omitzero"` // of the file that names it
	State    string       `json:"state"`          // "ready", "untrusted", "unfetched" or "failed"
	Problem  string       `json:"problem,omitzero"`
	Entries  int          `json:"entries"`
	OnDemand bool         `json:"onDemand,omitzero"` // a registry that is asked for each entry, so none is counted
	Fetched  time.Time    `json:"fetched,omitzero"`
	Warnings diag.List    `json:"warnings,omitempty"` // its items that cannot be used
}

// MarketplaceList is a project's marketplaces, the embedded one first.
type MarketplaceList struct {
	Marketplaces []MarketplaceInfo `json:"marketplaces"`
}

// ListMarketplaces describes the marketplaces of the caller's project.
func (s marketplaceService) ListMarketplaces(
	ctx context.Context,
	caller Caller,
	in ListMarketplacesInput,
) (MarketplaceList, error) {
	current := config.Load(caller.Dir, s.Dirs)
	settings := current.Marketplaces
	all := append([]string{marketplace.EmbeddedName}, slices.Sorted(maps.Keys(settings))...)
	for _, name := range in.Names {
		if !slices.Contains(all, name) {
			return MarketplaceList{}, noMarketplace(name, all)
		}
	}
	sources, skipped, err := project.Sources(ctx, s.request(caller), in.Freshness)
	if err != nil {
		return MarketplaceList{}, err
	}
	var list MarketplaceList
	for _, name := range all {
		if len(in.Names) > 0 && !slices.Contains(in.Names, name) {
			continue
		}
		info := MarketplaceInfo{Name: name, Address: settings[name].Value, Scope: settings[name].Scope}
		info.State = marketplaceState(skipped[name])
		if why := skipped[name]; why != nil {
			info.Problem = project.Skipped(map[string]error{name: why})[0]
		} else if source := sources.Named(name); source != nil {
			info.Fetched = source.Fetched
			info.Warnings = source.Problems()
			info.Entries = source.Usable()
			info.OnDemand = source.OnDemand()
			if info.OnDemand && in.Freshness == marketplace.Refresh {
				info.Problem = refreshPinned(current, source)
			}
		}
		list.Marketplaces = append(list.Marketplaces, info)
	}
	return list, nil
}

// refreshPinned looks up the entries that are pinned from a registry, so that offline commands know of deleted
// releases. It returns why the registry could not be asked, or "".
func refreshPinned(c *config.Config, registry *marketplace.Source) string {
	for _, pin := range pinsFrom(c, registry.Name) {
		_, err := registry.Find(strings.TrimPrefix(pin.Use, registry.Name+"/"))
		if lookup, ok := errors.AsType[*marketplace.LookupError](err); ok && lookup.Code == "bad-marketplace" {
			return err.Error()
		}
	}
	return ""
}

// pinsFrom yields each pin that comes from a marketplace, with the name of its server.
func pinsFrom(c *config.Config, source string) iter.Seq2[string, *resolver.Pin] {
	return func(yield func(string, *resolver.Pin) bool) {
		for _, layer := range c.Layers {
			lock, _ := project.ReadLock(layer.LockPath())
			if lock == nil {
				continue
			}
			for name, pin := range lock.Pins {
				if pin.Marketplace == source && !yield(name, pin) {
					return
				}
			}
		}
	}
}

// marketplaceState puts in one word why a marketplace was skipped, if it was.
func marketplaceState(skipped error) string {
	switch {
	case skipped == nil:
		return "ready"
	case errors.Is(skipped, resolver.ErrUntrusted):
		return "untrusted"
	case errors.Is(skipped, resolver.ErrUnavailable):
		return "unfetched"
	}
	return "failed"
}

func noMarketplace(name string, known []string) error {
	next := cmp.Or(diag.DidYouMean(name, known), "see `aura marketplace list`")
	return Errorf(NotFound, "there is no marketplace %q; %s", name, next)
}

// AddMarketplaceInput is a marketplace to add.
type AddMarketplaceInput struct {
	Target

	Name    string
	Address string // a URL, or a path from the caller's folder
}

// AddMarketplace names a marketplace in a config file, which it returns, and trusts its address.
// An address with no placeholders is tried first, so that a mistyped one changes nothing.
func (s marketplaceService) AddMarketplace(ctx context.Context, caller Caller, in AddMarketplaceInput) (string, error) {
	if in.Name == marketplace.EmbeddedName {
		return "", Errorf(Invalid, "%q is the name of the marketplace that comes with aura; choose another", in.Name)
	}
	if target, err := url.Parse(in.Address); err == nil && target.User != nil {
		return "", Errorf(
			Invalid,
			"the address holds a password or a token; store it with `aura secret set NAME`, and write {secret:NAME} in its place",
		)
	}
	scope := cmp.Or(in.Layer, config.Project)
	current := config.Load(caller.Dir, s.Dirs)
	address, err := s.tryAddress(ctx, caller, current, scope, in)
	if err != nil {
		return "", err
	}
	at := []string{"marketplaces", in.Name}
	addEntry := func(e *config.Editor) error {
		stated := e.Root().Get(at...)
		if stated.Set() && stated.Str() != address {
			return Errorf(Invalid,
				"the marketplace %q is already %s; remove it first, or choose another name", in.Name, stated.Str())
		}
		return e.Add(at, address)
	}
	path := current.Target(scope, s.Dirs)
	change := edit.Change{Scope: scope, Marketplaces: []string{in.Name}, Apply: config.Edit(path, s.Dirs, addEntry)}
	_, err = s.edit(ctx, caller, change, nil)
	return path, err
}

// tryAddress opens a marketplace, and returns its address as a file of the scope should state it.
// An address with placeholders cannot be opened yet, and is returned as it is.
func (s marketplaceService) tryAddress(
	ctx context.Context,
	caller Caller,
	current *config.Config,
	scope config.Scope,
	in AddMarketplaceInput,
) (string, error) {
	typed := config.Text{Value: in.Address, Dir: current.Dir}
	if len(typed.Placeholders()) > 0 {
		return in.Address, nil
	}
	address := in.Address
	isPath := !marketplace.IsURL(address)
	if isPath {
		address, _ = typed.Path(config.Values{Home: s.Dirs.User}) // only a placeholder can fail
	}
	loader := marketplace.Loader{Dirs: s.Dirs, Env: caller.Env, Policy: current.Policy}
	if _, err := loader.Open(ctx, in.Name, address, marketplace.Refresh); err != nil {
		return "", err
	}
	if isPath && scope != config.Global {
		folder := filepath.Dir(current.Target(scope, s.Dirs))
		return portable(in.Address, address, folder, current.Top()), nil
	}
	return address, nil
}

// RemoveMarketplaceInput names a marketplace to remove.
type RemoveMarketplaceInput struct {
	Target

	Name string
}

// portable writes a path from the config's folder, so that it holds in every checkout, unless the user named
// a place outside the repository by its full path.
func portable(typed, path, from, top string) string {
	inside, err := filepath.Rel(top, config.Canonical(path))
	if err == nil && filepath.IsLocal(inside) {
		path = config.Canonical(path)
	} else if filepath.IsAbs(typed) || strings.HasPrefix(typed, "~") {
		return typed
	}
	relative, err := filepath.Rel(from, path)
	if err != nil {
		return path
	}
	if filepath.IsLocal(relative) {
		return "./" + relative
	}
	return relative
}

// RemoveMarketplace takes a marketplace out of the file that names it, which it returns.
func (s marketplaceService) RemoveMarketplace(
	ctx context.Context,
	caller Caller,
	in RemoveMarketplaceInput,
) (string, error) {
	if in.Name == marketplace.EmbeddedName {
		return "", Errorf(Invalid, "the marketplace %q is part of aura, and cannot be removed", in.Name)
	}
	current := config.Load(caller.Dir, s.Dirs)
	if err := current.Diagnostics.Err(); err != nil {
		return "", err
	}
	settings := current.Marketplaces
	if in.Layer != "" {
		settings = current.Only(in.Layer).Marketplaces
	}
	setting, ok := settings[in.Name]
	if !ok {
		return "", noMarketplace(in.Name, slices.Collect(maps.Keys(settings)))
	}
	if setting.Scope == config.Global && in.Layer == "" {
		return "", Errorf(Invalid,
			"the marketplace %q is in the global file; pass --global to remove it for every project", in.Name)
	}
	path := setting.At.File
	inEffect := current.Marketplaces[in.Name].At.File == path
	users := strings.Join(usersOf(current, in.Name), ", ")
	if inEffect && users != "" {
		return "", fmt.Errorf("the marketplace %q is used by %s; run `aura mcp remove NAME` first", in.Name, users)
	}
	removeEntry := func(e *config.Editor) error { return e.Delete([]string{"marketplaces", in.Name}) }
	change := edit.Change{Scope: setting.Scope, Path: path, Apply: config.Edit(path, s.Dirs, removeEntry)}
	_, err := s.edit(ctx, caller, change, nil)
	return path, err
}

// usersOf lists the servers that name a marketplace, or are pinned from it.
func usersOf(c *config.Config, source string) []string {
	var users []string
	for name, server := range c.Servers {
		if strings.HasPrefix(server.Use, source+"/") {
			users = append(users, name)
		}
	}
	for name := range pinsFrom(c, source) {
		if c.Servers[name] != nil {
			users = append(users, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(users)))
}
