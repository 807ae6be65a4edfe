package project

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"

	"aura/marketplace"
	"aura/marketplace/pep440"
	"aura/marketplace/store"
	"aura/resolver"
)

// npmAtOnce is how many trees are resolved or installed side by side.
const npmAtOnce = 8

func (r Request) packageStore() *store.Store {
	packages := store.Open(r.Dirs, r.Env)
	packages.Progress = r.Progress
	return packages
}

// inParallel runs npm for each item. It lets every run end by itself, so that the error is that of the first item.
func inParallel[T any](items []T, run func(index int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(npmAtOnce)
	faults := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			faults[i] = run(i, item)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range faults {
		if err != nil {
			return err
		}
	}
	return nil
}

// ResolveTrees asks for the whole tree of each package. Each has either a tree or an error, at its own index.
// The code of those that are accepted may run.
func (p *Project) ResolveTrees(
	ctx context.Context,
	wanted []store.Request,
	accepted map[store.Request]bool,
) ([]*store.Tree, []error) {
	packages := p.packageStore()
	trees := make([]*store.Tree, len(wanted))
	faults := make([]error, len(wanted))
	_ = inParallel(wanted, func(i int, request store.Request) error {
		request.Before = p.cutoff(p.namesExactly(request))
		request.Accepted = accepted[wanted[i]]
		trees[i], faults[i] = p.resolveTree(ctx, packages, request)
		return nil
	})
	return trees, faults
}

// cutoff returns the time after which a release is too young to be pinned, or zero for none.
// An exact version is let off the config's minimum age, and never off the policy's.
func (p *Project) cutoff(exact bool) time.Time {
	age := p.Config.MinimumAge
	if exact {
		age = 0
	}
	if policy := p.Config.Policy; policy != nil {
		age = max(age, policy.MinimumAge)
	}
	if age == 0 {
		return time.Time{}
	}
	return time.Now().Add(-age)
}

// resolveTree finds a package's tree, and holds it to the policy.
func (p *Project) resolveTree(ctx context.Context, packages *store.Store, request store.Request) (*store.Tree, error) {
	policy := p.Config.Policy
	if err := packages.CheckRegistry(ctx, request, policy); err != nil {
		return nil, err
	}
	tree, err := packages.Resolve(ctx, request)
	byPolicy := policy != nil && policy.MinimumAge > 0 &&
		(policy.MinimumAge >= p.Config.MinimumAge || isExact(request.Version))
	if errors.Is(err, store.ErrTooYoung) && byPolicy {
		return nil, store.RefuseYoung(policy, request.Use())
	}
	if err != nil {
		return nil, err
	}
	if err := packages.Vet(ctx, request, tree, policy); err != nil {
		return nil, err
	}
	return tree, nil
}

// StillOffers reports whether a package's registry has a version or a later one, whatever its age.
func (p *Project) StillOffers(ctx context.Context, request store.Request, version string) bool {
	published, _ := p.packageStore().Describe(ctx, request) // what cannot be looked up has no versions
	return slices.ContainsFunc(published.Versions, func(offered string) bool {
		return marketplace.Compare(offered, version) >= 0
	})
}

// namesExactly reports whether the user gave an exact version for a server that runs the package.
func (p *Project) namesExactly(request store.Request) bool {
	for _, group := range p.Groups() {
		for name, choice := range group.Choices {
			if choice.Pin == nil || choice.Pin.Manifest.Package == nil || *choice.Pin.Manifest.Package != request {
				continue
			}
			if server := p.Config.Servers[name]; server != nil && choice.Root && isExact(server.Version) {
				return true
			}
			if choice.Pin.Marketplace == "" && isExact(request.Version) {
				return true
			}
		}
	}
	return false
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimLeft(version, "=v"))
	pythonRange, _ := pep440.ParseRange(version)
	return err == nil || pythonRange.Exact()
}

// OwnerOf says whom the store installs a server's tree for.
func OwnerOf(server *resolver.Server, sandboxOff bool) store.Owner {
	return store.Owner{
		Project:    filepath.Dir(server.At.File),
		Server:     server.Name,
		Unconfined: server.Unconfined() || sandboxOff,
	}
}

// Download installs or repairs the packages of the named servers, or of all that are ready.
func (p *Project) Download(ctx context.Context, names ...string) error {
	var servers []*resolver.Server
	for _, server := range p.Plan.Servers {
		wanted := server.Standing == resolver.Ready
		if len(names) > 0 {
			wanted = slices.Contains(names, server.Name)
		}
		if wanted && server.Package != nil && !server.Refused {
			servers = append(servers, server)
		}
	}
	packages := p.packageStore()
	return inParallel(servers, func(_ int, server *resolver.Server) error {
		if err := packages.Vet(ctx, *server.Manifest.Package, server.Package, p.Plan.Policy); err != nil {
			return err
		}
		_, err := packages.Repair(ctx, server.Package, OwnerOf(server, p.Plan.SandboxOff))
		return err
	})
}

// Verified is the state of a server's installed packages.
type Verified struct {
	Server  string `json:"server"`
	Package string `json:"package"`

	store.Verified `json:",inline"`
}

// Verify checks the installed files of each server that has a locked package.
func (p *Project) Verify() []Verified {
	servers := slices.DeleteFunc(
		slices.Clone(p.Plan.Servers),
		func(s *resolver.Server) bool { return s.Package == nil },
	)
	packages := p.packageStore()
	all := make([]Verified, len(servers))
	_ = inParallel(servers, func(i int, server *resolver.Server) error {
		state := packages.Verify(server.Package, OwnerOf(server, p.Plan.SandboxOff))
		all[i] = Verified{Server: server.Name, Package: server.Package.String(), Verified: state}
		return nil
	})
	return all
}
