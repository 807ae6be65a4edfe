package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"aura/marketplace/pep440"
)

// A pythonResolution is the questions that one request puts to uv.
type pythonResolution struct {
	pypi

	request     Request
	work        string
	interpreter string   // what uv runs on, which has no bearing on the answers
	pythons     []string // the versions of Python that the tree may start from, oldest first
	undated     []string // the packages whose index gives no dates
}

func (p pypi) begin(ctx context.Context, work string, request Request) (*pythonResolution, error) {
	r := &pythonResolution{pypi: p, request: request, work: work}
	for _, python := range []string{"3.10", "3.11", "3.12", "3.13", "3.14"} { // MCP's own library needs 3.10
		if pep440.Allows(request.Python, python+".99") {
			r.pythons = append(r.pythons, python)
		}
	}
	if len(r.pythons) == 0 {
		return nil, fmt.Errorf("it asks for Python %s, and aura locks for 3.10 to 3.14", request.Python)
	}
	if !pep440.Allows(request.Python, "3.15.99") { // uv would otherwise solve for every later Python too
		// Given environments, uv insists on wheels for each system that a dependency mentions, even Emscripten.
		const systems = "sys_platform == 'linux' or sys_platform == 'darwin' or sys_platform == 'win32'"
		newest := r.pythons[len(r.pythons)-1]
		settings := fmt.Sprintf("[tool.uv]\nenvironments = [\"python_version <= '%s' and (%s)\"]\n", newest, systems)
		if err := os.WriteFile(filepath.Join(work, "pyproject.toml"), []byte(settings), 0o600); err != nil {
			return nil, p.unwritable(err)
		}
	}
	var err error
	r.interpreter, err = p.findPython(ctx, work, ">=3.8")
	return r, err
}

func (p pypi) newest(ctx context.Context, work string, request Request) (string, error) {
	r, err := p.begin(ctx, work, request)
	if err != nil {
		return "", err
	}
	return r.pickVersion(ctx)
}

// resolve picks the package's version first, so that every machine runs the same one.
// It then locks what that needs, from the oldest Python on which it can run.
func (p pypi) resolve(ctx context.Context, work string, request Request) (*Tree, error) {
	r, err := p.begin(ctx, work, request)
	if err != nil {
		return nil, err
	}
	version, err := r.pickVersion(ctx)
	if err != nil {
		return nil, err
	}
	wanted := r.wanted(version)
	tree := &Tree{Source: PyPI, Name: request.Name, Version: version, Scripts: request.Scripts}
	var python string
	for _, python = range r.pythons {
		tree.Packages, err = r.compileAged(ctx, wanted, "--python-version", python, "--generate-hashes")
		if !failedWith(err, "Python") {
			break
		}
	}
	if err != nil {
		return nil, explainBuild(err)
	}
	tree.Requires = strings.TrimSuffix(">="+python+","+specifier("", request.Python), ",")
	tree.Bin, err = r.pickProgram(ctx, version, python)
	return tree, err
}

// wanted returns the requirements that a tree is made from, once the package's version is picked.
func (r *pythonResolution) wanted(version string) []string {
	wanted := []string{r.request.Name + "==" + version}
	for requirement := range strings.FieldsSeq(r.request.With) {
		wanted = append(wanted, specifier(splitRequirement(requirement)))
	}
	return wanted
}

// specifier writes a name and a valid range as Python's tools read them.
func specifier(name, within string) string {
	r, _ := pep440.ParseRange(within)
	return name + r.String()
}

func (r *pythonResolution) pickVersion(ctx context.Context) (string, error) {
	name := PythonName(r.request.Name)
	wanted := []string{specifier(name, r.request.Version)}
	packages, err := r.compileAged(ctx, wanted, "--python-version", r.pythons[len(r.pythons)-1], "--no-deps")
	if err != nil {
		return "", explainBuild(err)
	}
	// There are several if a newer release needs a Python that is newer still. This one runs on more.
	for _, key := range slices.Sorted(maps.Keys(packages)) {
		if found, _ := Split(key); found == name {
			return packages[key].Version, nil
		}
	}
	return "", errNotInTree
}

var undatedFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`warning: \W?([\w.-]+?)-\d\S* is missing an upload date`)
})

// compileAged resolves among the releases that are old enough, and says which newer ones that passes over.
func (r *pythonResolution) compileAged(
	ctx context.Context,
	wanted []string,
	options ...string,
) (map[string]Package, error) {
	newest, _, err := r.compile(ctx, wanted, options...)
	if err != nil || r.request.Before.IsZero() {
		return newest, err
	}
	cutoff := r.request.Before.UTC().Format(time.RFC3339)
	for {
		aged := slices.Concat(options, []string{"--exclude-newer", cutoff})
		for _, name := range r.undated {
			aged = append(aged, "--exclude-newer-package", name+"=false")
		}
		packages, stderr, err := r.compile(ctx, wanted, aged...)
		if r.noteUndatedFiles(stderr) {
			continue // uv has taken them for too young
		}
		if failedWith(err, "No solution found") {
			return nil, fmt.Errorf("%w\n%w", ErrTooYoung, err)
		}
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(newest)) {
			if taken, both := packages[key]; both && taken.Version != newest[key].Version {
				r.noteSkipped(key, newest[key].Version, taken.Version)
			}
		}
		return packages, nil
	}
}

// noteUndatedFiles reports whether uv's warnings name a package that was not yet known to have no dates.
func (r *pythonResolution) noteUndatedFiles(stderr string) bool {
	known := len(r.undated)
	for _, match := range undatedFile().FindAllStringSubmatch(stderr, -1) {
		if name := PythonName(match[1]); !slices.Contains(r.undated, name) {
			r.undated = append(r.undated, name)
			r.noteUndated(name)
		}
	}
	return len(r.undated) > known
}

// compile has uv resolve requirements for every platform.
func (r *pythonResolution) compile(
	ctx context.Context,
	wanted []string,
	options ...string,
) (packages map[string]Package, stderr string, err error) {
	if err := os.WriteFile(filepath.Join(r.work, "wanted.in"), []byte(strings.Join(wanted, "\n")), 0o600); err != nil {
		return nil, "", r.unwritable(err)
	}
	args := []string{
		"pip", "compile", "wanted.in", "--universal", "--python", r.interpreter,
		"--resolution=highest", "--no-header", "--annotation-style=line",
	}
	mayBuild := r.request.Scripts && r.request.Accepted
	stdout, stderr, err := r.uv(ctx, r.work, slices.Concat(args, options, buildOptions(mayBuild))...)
	if err != nil {
		return nil, stderr, err
	}
	packages, err = parseRequirements(stdout)
	return packages, stderr, err
}

// parseRequirements reads uv's answer, in which each package is NAME==VERSION ; MARKER --hash=HASH # via NAME, NAME.
func parseRequirements(text string) (map[string]Package, error) {
	text = strings.NewReplacer("\\\n", " ", "\n    #", " #").Replace(text)
	releases := map[string][]Package{}
	needs := map[string][]string{}
	for line := range strings.Lines(text) {
		line, dependents, _ := strings.Cut(line, "# via")
		parts := strings.Split(line, "--hash=")
		requirement, marker, _ := strings.Cut(parts[0], ";")
		requirement = strings.TrimSpace(requirement)
		if requirement == "" || requirement[0] == '#' || requirement[0] == '-' {
			continue
		}
		name, version, pinned := strings.Cut(requirement, "==")
		name = PythonName(name)
		if !pinned {
			name, _, _ = strings.Cut(requirement, " ")
			return nil, fmt.Errorf("it takes %s from outside the package index", name)
		}
		p := Package{Version: version, Marker: strings.TrimSpace(marker)}
		for _, hash := range parts[1:] {
			p.Hashes = append(p.Hashes, strings.TrimSpace(hash))
		}
		releases[name] = append(releases[name], p)
		for dependent := range strings.SplitSeq(dependents, ",") {
			dependent = strings.TrimSpace(dependent)
			needs[dependent] = append(needs[dependent], name)
		}
	}
	packages := map[string]Package{}
	for name, versions := range releases {
		for _, p := range versions {
			p.Needs = slices.Compact(needs[name]) // uv lists packages in order
			key := name
			if len(versions) > 1 {
				key += "@" + p.Version
			}
			packages[key] = p
		}
	}
	return packages, nil
}

// pickProgram unpacks the package alone, to see which programs it has.
func (r *pythonResolution) pickProgram(ctx context.Context, version, python string) (string, error) {
	if r.request.Bin == "python" { // the arguments name a module
		return r.request.Bin, nil
	}
	name := PythonName(r.request.Name)
	_, _, err := r.uv(ctx, r.work, "pip", "install", name+"=="+version, "--no-deps", "--only-binary", ":all:",
		"--target", "unpacked", "--python", r.interpreter, "--python-version", python+".99")
	if failedWith(err, "No solution found") { // it has no wheel for this machine, so the install will tell
		return cmp.Or(r.request.Bin, withoutExtras(r.request.Name)), nil
	}
	if err != nil {
		return "", err
	}
	files, _ := os.ReadDir(filepath.Join(r.work, "unpacked", "bin")) // a library has no such folder
	programs := map[string]string{}
	var servers []string
	for _, file := range files {
		programs[file.Name()] = file.Name()
		if r.request.Bin == "" && PythonName(file.Name()) == name {
			return file.Name(), nil
		}
		if strings.Contains(file.Name(), "mcp") {
			servers = append(servers, file.Name())
		}
	}
	if r.request.Bin == "" && len(servers) == 1 {
		return servers[0], nil
	}
	picked, err := program(r.request, programs)
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	return picked, nil
}
