package store

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/module"

	"aura/config"
)

// uvSystemFile holds uv's settings for all users of a machine.
const uvSystemFile = "/etc/uv/uv.toml"

// CheckRegistry refuses a package that the user's settings take from a registry which the policy does not allow.
// It makes no request.
func (s *Store) CheckRegistry(ctx context.Context, request Request, policy *config.Policy) error {
	return s.checkRegistries(ctx, request, []string{request.Name}, policy)
}

func (s *Store) checkRegistries(ctx context.Context, request Request, names []string, policy *config.Policy) error {
	if !policy.HoldsRegistries() {
		return nil
	}
	if request.Source == "" {
		return s.checkNPMRegistries(names, policy)
	}
	return s.ask(ctx, request, func(from source, work string) error {
		return from.checkRegistries(ctx, work, names, policy)
	})
}

// names lists the packages that a tree takes from a registry.
func (t *Tree) names() []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(t.Packages)) {
		name, _ := Split(key)
		if t.Source == "" {
			name = t.packageAt(key)
		}
		if !t.Packages[key].InBundle {
			names = append(names, name)
		}
	}
	return names
}

// without returns a store whose tools run without the variables that start with a prefix.
func (s *Store) without(prefix string) *Store {
	env := maps.Clone(s.env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
	return &Store{dir: s.dir, env: env}
}

func (s *Store) checkNPMRegistries(names []string, policy *config.Policy) error {
	system := readSystemSettings(s.env)
	for _, name := range names {
		chosen, err := s.registries().registryOf(name)
		if err != nil {
			return err
		}
		err = policy.CheckRegistries("npm", []string{chosen.String()}, func() ([]string, error) {
			public, err := s.registries().public()
			if err != nil {
				return nil, err
			}
			return []string{public.String(), system.registryOf(name)}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p pypi) checkRegistries(ctx context.Context, work string, _ []string, policy *config.Policy) error {
	python, err := p.findPython(ctx, work, ">=3.8")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, "nothing.in"), nil, 0o600); err != nil {
		return p.unwritable(err)
	}
	compile := []string{"pip", "compile", "nothing.in", "--offline", "--no-header", "--python", python}

	// Settings can also answer in the index's place, with what a package needs.
	shown, _, err := p.uv(ctx, work, append(compile, "--show-settings")...)
	if err != nil {
		return err
	}
	if strings.Contains(shown, "requires_dist") {
		return policy.Refuse(policy.DoubtsLocks(), `"dependency-metadata" in your uv settings`, "take it out")
	}

	chosen, err := p.indexes(ctx, work, compile)
	if err != nil {
		return err
	}
	return policy.CheckRegistries("PyPI", chosen, func() ([]string, error) {
		unset := pypi{p.without("UV_")}
		compile = append(compile, "--no-cache")
		public, err := unset.indexes(ctx, work, append(compile, "--no-config"))
		if err != nil || !config.OnlyRootWrites(uvSystemFile) {
			return public, err
		}
		system, err := unset.indexes(ctx, work, append(compile, "--config-file", uvSystemFile))
		return append(public, system...), err
	})
}

// indexes has a `uv pip compile` say where it would look for packages.
func (p pypi) indexes(ctx context.Context, work string, compile []string) ([]string, error) {
	out, _, err := p.uv(ctx, work, append(compile, "--emit-index-url", "--emit-find-links")...)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for line := range strings.Lines(out) {
		option, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		if option == "--index-url" || option == "--extra-index-url" || option == "--find-links" {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("uv names no index, so its settings cannot be checked against the policy")
	}
	return addresses, nil
}

// goSettings are those that choose where a module comes from. GOPRIVATE is the default of the last two.
type goSettings struct {
	Proxy   string `json:"GOPROXY"`
	SumDB   string `json:"GOSUMDB"`
	NoProxy string `json:"GONOPROXY"`
	NoSumDB string `json:"GONOSUMDB"`
}

func (g goModules) settings(ctx context.Context, work string) (settings goSettings, err error) {
	out, err := g.run(ctx, work, "env", "-json", "GOPROXY", "GOSUMDB", "GONOPROXY", "GONOSUMDB")
	if err != nil {
		return settings, err
	}
	err = json.Unmarshal([]byte(out), &settings)
	return settings, err
}

// registriesOf lists where a module may come from. "direct" is its own repository, as the checksum database sumDB
// knows it. Without that check nothing but the repository vouches for it, so its address is the registry.
func (s goSettings) registriesOf(name, sumDB string) []string {
	entries := strings.FieldsFunc(s.Proxy, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
	if module.MatchPrefixPatterns(s.NoProxy, name) {
		entries = []string{"direct"}
	}
	isChecked := s.SumDB == sumDB && s.SumDB != "off" && !module.MatchPrefixPatterns(s.NoSumDB, name)
	var addresses []string
	for _, entry := range entries {
		switch {
		case entry == "off":
			return addresses
		case entry == "direct" && !isChecked:
			entry = "https://" + name
		case entry != "direct" && !strings.Contains(entry, ":/"):
			entry = "https://" + entry
		}
		addresses = append(addresses, entry)
	}
	return addresses
}

// checkRegistries believes go.env whoever owns it, since Go keeps its own defaults there.
func (g goModules) checkRegistries(ctx context.Context, work string, names []string, policy *config.Policy) error {
	user, err := g.settings(ctx, work)
	if err != nil {
		return err
	}
	unset := goModules{g.without("GO")}
	unset.env["GOENV"] = "off"
	system, err := unset.settings(ctx, work)
	if err != nil {
		return err
	}
	for _, name := range names {
		allowed := func() ([]string, error) { return system.registriesOf(name, system.SumDB), nil }
		if err := policy.CheckRegistries("Go", user.registriesOf(name, system.SumDB), allowed); err != nil {
			return err
		}
	}
	return nil
}

// withEmptyCache makes go ask its proxy. The user's module cache keeps what any proxy has ever said, dates included.
func (g goModules) withEmptyCache(work string) goModules {
	fresh := g.without("GOMODCACHE")
	fresh.env["GOMODCACHE"] = filepath.Join(work, "_modules")
	return goModules{fresh}
}

// checkRegistries has nothing to do, since an image's name holds its registry.
func (images) checkRegistries(context.Context, string, []string, *config.Policy) error { return nil }
