package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
)

// cpu asks Node for its architecture, which under emulation is not aura's. It asks only if the tree depends on it.
func (s *Store) cpu(ctx context.Context, tree *Tree) string {
	depends := slices.ContainsFunc(
		slices.Collect(maps.Values(tree.Packages)),
		func(p Package) bool { return len(p.CPU) > 0 },
	)
	if depends {
		cmd := exec.CommandContext(ctx, "/usr/bin/env", "node", "--print", "process.arch")
		cmd.Env = s.env.Pairs()
		if out, err := cmd.Output(); err == nil {
			return strings.TrimSpace(string(out))
		}
	}
	return ownCPU()
}

// ownCPU is aura's architecture, as Node names it.
func ownCPU() string {
	return strings.NewReplacer("amd64", "x64", "386", "ia32", "ppc64le", "ppc64").Replace(runtime.GOARCH)
}

// needed lists the folders that npm would install on this machine: all but the optional packages that do not suit
// it, what only those need, and what nothing needs.
func (t *Tree) needed(cpu string) ([]string, error) {
	reached := t.reached()
	needed := map[string]bool{}
	var visit func(folder string)
	visit = func(folder string) {
		if !reached[folder] || needed[folder] {
			return
		}
		needed[folder] = true
		for name, optional := range t.Packages[folder].needs() {
			if found := t.locate(folder, name); !optional || t.suits(found, cpu, map[string]bool{}) {
				visit(found)
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(t.Packages)) {
		p := t.Packages[folder]
		if p.Optional || !reached[folder] {
			continue
		}
		if !p.InBundle && !p.fits(cpu) {
			platforms := strings.Join(slices.Concat(p.OS, p.CPU, p.Libc), ", ")
			return nil, fmt.Errorf("%s@%s is not for this machine, only for %s", nameOf(folder), p.Version, platforms)
		}
		visit(folder)
	}
	return slices.Sorted(maps.Keys(needed)), nil
}

// reached returns the folders that npm installs on some platform. Its lock can hold more, which it calls extraneous:
// an optional peer is installed only if another package depends on it.
func (t *Tree) reached() map[string]bool {
	reached := map[string]bool{}
	var visit func(folder string)
	visit = func(folder string) {
		p, locked := t.Packages[folder]
		if !locked || reached[folder] {
			return
		}
		reached[folder] = true
		for name, optional := range p.needs() {
			_, isDependency := p.OptionalDependencies[name]
			if !optional || isDependency {
				visit(t.locate(folder, name))
			}
		}
		for _, name := range p.BundleDependencies {
			visit(folder + "/" + modules + name)
		}
	}
	visit(modules + t.Name)
	return reached
}

// needs returns the names of all that a package depends on, and whether it can do without each.
func (p Package) needs() map[string]bool {
	optional := map[string]bool{}
	for name := range p.PeerDependencies {
		optional[name] = p.PeerDependenciesMeta[name].Optional
	}
	for name := range p.Dependencies {
		optional[name] = false
	}
	for name := range p.OptionalDependencies {
		optional[name] = true
	}
	return optional
}

func (p Package) fits(cpu string) bool {
	return p.OS.admit(runtime.GOOS) && p.CPU.admit(cpu) && (len(p.Libc) == 0 || p.Libc.admit(libc()))
}

// suits reports whether a package, and all that it cannot do without, fit this machine.
func (t *Tree) suits(folder, cpu string, seen map[string]bool) bool {
	if folder == "" || seen[folder] {
		return true
	}
	seen[folder] = true
	p := t.Packages[folder]
	if !p.fits(cpu) {
		return false
	}
	for name, optional := range p.needs() {
		if !optional && !t.suits(t.locate(folder, name), cpu, seen) {
			return false
		}
	}
	return true
}

// locate finds a dependency as Node does: in the nearest node_modules above the package that needs it.
func (t *Tree) locate(from, name string) string {
	for dir := from; ; dir = path.Dir(dir) {
		folder := path.Join(dir, modules, name)
		if _, ok := t.Packages[folder]; ok {
			return folder
		}
		if dir == "." {
			return ""
		}
	}
}

// admit applies one of npm's lists of platforms, in which !NAME rules one out.
func (n Names) admit(name string) bool {
	lists := slices.ContainsFunc(n, func(listed string) bool { return listed != "" && listed[0] != '!' })
	return !slices.Contains(n, "!"+name) && (!lists || slices.Contains(n, name) || slices.Contains(n, "any"))
}

// libc names the C library the way that npm finds it out.
func libc() string {
	ldd, _ := os.ReadFile("/usr/bin/ldd") // without it, the library is not known
	switch {
	case bytes.Contains(ldd, []byte("musl")):
		return "musl"
	case bytes.Contains(ldd, []byte("GNU C Library")):
		return "glibc"
	}
	return ""
}
