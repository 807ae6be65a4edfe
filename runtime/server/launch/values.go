package launch

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/credential"
	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/secret"
	"aura/runtime/server/process"
)

// expansion gathers a spec and all its faults.
type expansion struct {
	person string // as in Sources
	spec   *Spec
	plan   *resolver.Plan
	env    home.Env
	dirs   home.Dirs
	values config.Values
	faults []error
}

func newExpansion(spec *Spec, dirs home.Dirs) *expansion {
	x := &expansion{spec: spec, plan: spec.Caller.Plan, env: spec.Caller.Env, dirs: dirs}
	x.values = config.Values{
		Env:     x.variable,
		Secret:  x.secret,
		File:    x.file,
		Program: x.program,
		Project: x.plan.Folder,
		Home:    x.env["HOME"],
	}
	return x
}

// fail records an error once, or each error of a joined one. It ignores nil.
func (x *expansion) fail(err error) {
	if err == nil {
		return
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, fault := range joined.Unwrap() {
			x.fail(fault)
		}
		return
	}
	known := slices.ContainsFunc(x.faults, func(fault error) bool { return fault.Error() == err.Error() })
	if !known {
		x.faults = append(x.faults, err)
	}
}

func (x *expansion) variable(name string) (string, bool) {
	if name == DataVariable {
		return x.data(), true
	}
	value, set := x.env[name]
	x.hideIfSensitive(name, value)
	return value, set
}

func (x *expansion) secret(name string) (string, bool, error) {
	x.spec.Watch = append(x.spec.Watch, watch.Literal(filepath.Join(x.dirs.State, "secrets.json")))
	value, set, err := secret.Open(x.dirs, x.env).Lookup(x.plan.Repository, name)
	x.hide(value.Reveal())
	return value.Reveal(), set, err
}

func (x *expansion) file(path string) (string, error) {
	x.spec.Watch = append(x.spec.Watch, watch.Literal(path))
	content, err := config.ReadValue(path)
	x.hide(content)
	return content, err
}

func (x *expansion) program(name string) (string, bool) {
	path, err := process.Find(name, x.env["PATH"], "/")
	return path, err == nil
}

func (x *expansion) data() string {
	if x.spec.Data == "" {
		x.spec.Data = personalData(x.spec.Server, dataFolder(x.spec.Server, x.plan, x.dirs), x.person)
	}
	return x.spec.Data
}

// hide records a value that must be masked.
func (x *expansion) hide(value string) { x.spec.Secrets = append(x.spec.Secrets, secret.New(value)) }

// hideIfSensitive records what a value's name or shape shows to be a credential.
func (x *expansion) hideIfSensitive(name, value string) {
	for _, span := range credential.Find(name, value) {
		x.hide(value[span.Start:span.End])
	}
}

// text expands a value, whose name may show it to be a credential.
func (x *expansion) text(name string, text config.Text) secret.Value {
	value, err := text.Expand(x.values)
	x.fail(err)
	if strings.ContainsRune(value, 0) {
		x.fail(fmt.Errorf("%s holds a NUL character, which no program can be given", cmp.Or(name, "an argument")))
	}
	x.hideIfSensitive(name, value)
	return secret.New(value)
}

func (x *expansion) texts(texts map[string]config.Text) map[string]secret.Value {
	values := make(map[string]secret.Value, len(texts))
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		values[name] = x.text(name, texts[name])
	}
	return values
}

func (x *expansion) path(text config.Text) string {
	path, err := text.Path(x.values)
	x.fail(err)
	return path
}
