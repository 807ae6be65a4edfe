package store

import (
	"cmp"
	"context"
	"fmt"
	"go/version"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/go-json-experiment/json"
)

// goModules locks and builds Go programs through the go command, whose settings choose the proxy and its credentials.
// A tree lists each module that the build requires by its path, and each other line of go.sum as PATH@VERSION.
type goModules struct{ *Store }

const goModuleLine = "module aura.invalid/server\n"

// run runs go without those of the user's settings that would change what is built.
func (g goModules) run(ctx context.Context, work string, args ...string) (string, error) {
	env := maps.Clone(g.env)
	env["GOWORK"] = "off"
	env["GO111MODULE"] = "on"
	env["GOFLAGS"] = "-buildvcs=false" // an empty value would let `go env -w` decide
	if strings.HasPrefix(env["GOMODCACHE"], work) {
		env["GOFLAGS"] += " -modcacherw" // or the folder could not be removed
	}
	delete(env, "GOOS")
	delete(env, "GOARCH")
	goCommand := tool{name: "go", env: env, remedy: "Go servers are built with it: get it from https://go.dev/dl"}
	stdout, _, err := goCommand.run(ctx, work, args...)
	return stdout, err
}

// A listedModule is what `go list -m` says of one.
type listedModule struct {
	Path     string    `json:"Path"`
	Version  string    `json:"Version"`
	Versions []string  `json:"Versions"` // oldest first, without those that were retracted
	Time     time.Time `json:"Time"`
}

func (g goModules) list(ctx context.Context, work string, args ...string) (module listedModule, err error) {
	out, err := g.run(ctx, work, append([]string{"list", "-m", "-json"}, args...)...)
	if err != nil {
		return module, err
	}
	err = json.Unmarshal([]byte(out), &module)
	return module, err
}

// findModule returns the module with the longest path that the package's own path starts with.
func (g goModules) findModule(ctx context.Context, work, name string) (module listedModule, err error) {
	var first error
	for ; name != "."; name = path.Dir(name) {
		module, err = g.list(ctx, work, "-versions", name+"@latest")
		if !failedWith(err, "") { // it was found, or go could not run
			return module, err
		}
		if first == nil {
			first = err
		}
	}
	return module, first
}

func (g goModules) newest(ctx context.Context, work string, request Request) (string, error) {
	if err := os.WriteFile(filepath.Join(work, "go.mod"), []byte(goModuleLine), 0o600); err != nil {
		return "", g.unwritable(err)
	}
	if exact := strings.TrimPrefix(request.Version, "v"); isSemver(exact) {
		return exact, nil
	}
	module, err := g.findModule(ctx, work, request.Name)
	if err != nil {
		return "", err
	}
	versions, isRange := newestFirst(module.Versions, request.Version)
	if !isRange { // a branch or a commit
		module, err = g.list(ctx, work, module.Path+"@"+request.Version)
		if err != nil {
			return "", err
		}
	}
	if !isRange || len(versions) == 0 && isLatest(request.Version) {
		versions = []string{module.Version}
	}
	for i := range versions {
		versions[i] = strings.TrimPrefix(versions[i], "v")
	}
	// Go takes the very versions that a module's go.mod names, so none of its dependencies is younger than it is.
	return g.firstOldEnough(request, versions, func(version string) (time.Time, error) {
		release, err := g.list(ctx, work, module.Path+"@v"+version)
		return release.Time, err
	})
}

func (g goModules) resolve(ctx context.Context, work string, request Request) (*Tree, error) {
	picked, err := g.newest(ctx, work, request)
	if err != nil {
		return nil, err
	}
	if _, err := g.run(ctx, work, "get", request.Name+"@v"+picked); err != nil {
		return nil, err
	}
	kind, err := g.run(ctx, work, "list", "-f", "{{.Name}}", request.Name)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(kind) != "main" {
		return nil, fmt.Errorf("it is a library; name the program's own package, such as %s/cmd/NAME", request.Name)
	}
	tree := &Tree{Source: Go, Name: request.Name, Version: picked, Bin: GoProgram(request.Name)}
	if err := g.readModules(ctx, work, tree); err != nil {
		return nil, err
	}
	return tree, g.readGraph(ctx, work, tree)
}

// readModules fills a tree in from go.mod and go.sum.
func (g goModules) readModules(ctx context.Context, work string, tree *Tree) error {
	out, err := g.run(ctx, work, "mod", "edit", "-json")
	if err != nil {
		return err
	}
	var file struct {
		Require []listedModule `json:"Require"`
	}
	if err := json.Unmarshal([]byte(out), &file); err != nil {
		return err
	}
	required := map[string]string{}
	for _, module := range file.Require {
		required[module.Path] = module.Version
	}

	sums, err := os.ReadFile(filepath.Join(work, "go.sum"))
	if err != nil {
		return err
	}
	tree.Packages = map[string]Package{}
	for line := range slices.Chunk(strings.Fields(string(sums)), 3) {
		key, sum := line[0], line[2]
		release, ofGoMod := strings.CutSuffix(line[1], "/go.mod")
		if required[key] != release {
			key += "@" + release
		}
		p := tree.Packages[key]
		p.Version = release
		if ofGoMod {
			p.GoMod = sum
		} else {
			p.Integrity = sum
		}
		tree.Packages[key] = p
	}
	return nil
}

// readGraph records which of the required modules each of them needs, and the oldest Go that suits them all.
func (g goModules) readGraph(ctx context.Context, work string, tree *Tree) error {
	graph, err := g.run(ctx, work, "mod", "graph")
	if err != nil {
		return err
	}
	tree.Requires = "1.21" // from which go.mod's "go" line has the meaning that it has today
	for edge := range slices.Chunk(strings.Fields(graph), 2) {
		from, release := Split(edge[0])
		to, wanted := Split(edge[1])
		if to == "go" && release != "" && version.Compare("go"+wanted, "go"+tree.Requires) > 0 {
			tree.Requires = wanted
		}
		_, isRequired := tree.Packages[to]
		if p, ok := tree.Packages[from]; ok && p.Version == release && isRequired {
			p.Needs = append(p.Needs, to)
			tree.Packages[from] = p
		}
	}
	return nil
}

// install builds the program in work. go checks each module against its sum.
func (g goModules) install(ctx context.Context, work string, tree *Tree) error {
	goMod := []byte(goModuleLine + "go " + tree.Requires + "\n")
	var goSum []byte
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) {
		p := tree.Packages[key]
		name, _ := Split(key)
		if name == key {
			goMod = fmt.Appendf(goMod, "require %s %s\n", name, p.Version)
		}
		if p.Integrity != "" {
			goSum = fmt.Appendf(goSum, "%s %s %s\n", name, p.Version, p.Integrity)
		}
		if p.GoMod != "" {
			goSum = fmt.Appendf(goSum, "%s %s/go.mod %s\n", name, p.Version, p.GoMod)
		}
	}
	for name, data := range map[string][]byte{"go.mod": goMod, "go.sum": goSum} {
		if err := os.WriteFile(filepath.Join(work, name), data, 0o600); err != nil {
			return g.unwritable(err)
		}
	}
	_, err := g.run(ctx, work, "build", "-mod=readonly", "-trimpath", "-o", filepath.Join("bin", tree.Bin), tree.Name)
	if failedWith(err, "checksum mismatch") {
		return fmt.Errorf("%w: %w", ErrIntegrity, err)
	}
	return err
}

func (goModules) check(request Request) error {
	if !validImportPath(request.Name) {
		return fmt.Errorf("%q is not the path of a Go package, such as example.com/project/cmd/server", request.Name)
	}
	if !isAlphanumericOr(request.Version, ".-+_^~<>=|*!, ") {
		return fmt.Errorf("%q is not a version or a range of %s", request.Version, request.Name)
	}
	return nil
}

func (goModules) checkTree(tree *Tree) error {
	if tree.Packages[tree.goModule()].Version != "v"+tree.Version || tree.Bin != GoProgram(tree.Name) {
		return errNotInTree
	}
	if !version.IsValid("go"+tree.Requires) || !isAlphanumericOr(tree.Requires, ".") {
		return fmt.Errorf("%q is not a version of Go", tree.Requires)
	}
	for _, key := range slices.Sorted(maps.Keys(tree.Packages)) {
		p := tree.Packages[key]
		name, _ := Split(key)
		if !validImportPath(name) || !isSemver(strings.TrimPrefix(p.Version, "v")) {
			return fmt.Errorf("%q is not a version of a Go module", key)
		}
		if !strings.HasPrefix(cmp.Or(p.Integrity, p.GoMod), "h1:") || !isAlphanumericOr(p.Integrity+p.GoMod, ":+/=") {
			return fmt.Errorf("%s has no sum", name)
		}
	}
	return nil
}

// goModule returns the path of the module that holds a tree's program, or "".
func (t *Tree) goModule() string {
	for name := t.Name; strings.Contains(name, "."); name = path.Dir(name) {
		if _, ok := t.Packages[name]; ok {
			return name
		}
		if !strings.Contains(name, "/") {
			break
		}
	}
	return ""
}

// GoProgram returns the name that go gives the program of a package: its last element that is not a major version.
func GoProgram(name string) string {
	base := path.Base(name)
	if len(base) > 1 && base[0] == 'v' && strings.Trim(base[1:], "0123456789") == "" {
		return path.Base(path.Dir(name))
	}
	return base
}

func validImportPath(name string) bool {
	host, _, _ := strings.Cut(name, "/")
	startsWithHost := strings.Contains(host, ".") && isAlphanumericOr(host[:1], "")
	return startsWithHost && path.Clean(name) == name && !strings.Contains(name, "..") &&
		isAlphanumericOr(name, "./-_~")
}

func isSemver(text string) bool {
	_, err := semver.StrictNewVersion(text)
	return err == nil
}

func isLatest(within string) bool { return within == "" || within == "latest" }

// newestFirst returns those of the versions that are semver and within a range, and whether that is a range at all.
func newestFirst(versions []string, within string) (fitting []string, isRange bool) {
	if isLatest(within) {
		within = "*"
	}
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return nil, false
	}
	var parsed []*semver.Version
	for _, text := range versions {
		if v, err := semver.NewVersion(text); err == nil && strings.Count(text, ".") >= 2 && constraint.Check(v) {
			parsed = append(parsed, v)
		}
	}
	slices.SortFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	for _, v := range parsed {
		fitting = append(fitting, v.Original())
	}
	return fitting, true
}
