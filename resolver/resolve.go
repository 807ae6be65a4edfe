package resolver

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/jsonc"
	"aura/marketplace"
)

// Input is all that a plan depends on.
type Input struct {
	Config  *config.Config // with no errors
	Grants  Grants
	Machine Machine

	// Lock returns the lock at a path, which is empty if there is no such file.
	Lock func(path string) *Lock
	// Open is called only when some server has no pin. It may decline with ErrUntrusted or ErrUnavailable.
	Open func(name string, address config.Setting, trusted bool) (*marketplace.Source, error)
	// Files describes the files that are part of a definition's content. For one whose own text the user has never
	// accepted, it is called only through a Subject.
	Files func(definition *config.Server, accepted bool) []string
	// Follow resolves the symlinks in a path. It is called only to rate risk, and may be nil.
	Follow func(path string) string

	Locked   bool                             // locks alone decide, and one that is missing or stale is an error
	Thorough bool                             // open marketplaces even where no server needs them
	Renew    func(g *Group, name string) bool // the pins to make again; may be nil
	// TooYoung, if set, rules out the releases whose packages were found to be younger than the minimum age.
	TooYoung func(*marketplace.Manifest) bool
}

// Result is a plan, and how it came about.
type Result struct {
	Plan        *Plan
	Diagnostics diag.List // an error here breaks only the servers that it is about
	Subjects    []Subject // trusted or not
	Groups      []*Group
	Origins     map[string]Origin          // for each server that uses an entry, plugins included
	Refusals    map[string]diag.Diagnostic // for each server that the policy does not allow
	// Offer returns the entry that a pin came from, as its marketplace now has it.
	Offer func(*Group, *Pin) (*marketplace.Entry, error)
}

// Origin is where a server's release was chosen.
type Origin struct {
	*Choice
	Group *Group
	Entry config.Server // what the layers state
	// Fault is the choice's, or one in the inputs.
	Fault error
	// Lines and Packages describe the server as a Subject would, whether or not it needs trust.
	Lines, Packages func() []string
	// Risk rates the server as it will run. It needs a pin.
	Risk func() marketplace.Risk
}

// A run is one resolution.
type run struct {
	Input
	Result

	root            string // the folder from which trusted content names others
	embedded        *marketplace.Source
	sourceSets      map[*config.Config]*sourceSet
	opened          map[sourceKey]openResult
	mentionsByLayer map[*config.Layer]map[string]bool // the servers that each layer mentions
}

// Repository returns the key that trust and secrets are stored under, or "" outside any repository and project.
func Repository(c *config.Config) string {
	if c.Repo == nil && c.Project == "" {
		return ""
	}
	return c.Identity.Key
}

func newRun(in Input) *run {
	r := &run{
		Input:           in,
		root:            in.Config.Project,
		embedded:        marketplace.Embedded(),
		sourceSets:      map[*config.Config]*sourceSet{},
		opened:          map[sourceKey]openResult{},
		mentionsByLayer: map[*config.Layer]map[string]bool{},
	}
	if in.Config.Repo != nil {
		r.root = in.Config.Repo.Root
	}
	return r
}

// Sources opens the embedded marketplace and those of the merged config, and says why any is left out.
func Sources(in Input) (marketplace.Sources, map[string]error) {
	s := newRun(in).sourcesOf(in.Config)
	return s.sources, s.skipped
}

// Resolve makes the plan.
func Resolve(in Input) *Result {
	r := newRun(in)
	c := in.Config
	r.Plan = &Plan{Project: c.Project, Folder: c.Folder, Repository: Repository(c), Identity: c.Identity}
	r.Plan.Policy = c.Policy
	r.Origins = map[string]Origin{}
	r.Refusals = map[string]diag.Diagnostic{}
	if c.Policy != nil {
		r.Diagnostics = slices.Clone(c.Policy.Diagnostics)
	}
	r.Offer = func(group *Group, pin *Pin) (*marketplace.Entry, error) {
		entry, fault := r.find(group, entryRef{use: pin.Use, source: pin.Marketplace})
		if fault != nil {
			return nil, errors.New(fault.String())
		}
		return entry, nil
	}

	sums := runningSums(c)
	global := &config.Config{}
	for i, layer := range c.Layers {
		if layer.Scope == config.Global {
			global = sums[i]
		}
	}
	r.makeGroups(sums)
	for _, group := range r.Groups {
		group.Lock = in.Lock(group.layer.LockPath())
		r.choose(group)
		r.check(group)
	}
	r.reviewMarketplaces()
	r.planServers(global)
	r.planPermissions(global, sums)
	r.planToolsets(global)
	r.planRoles(global)
	r.planSandbox(global)
	r.Plan.MaxResult = r.Config.MaxResult // it needs no trust, since it loses nothing and allows nothing
	r.Diagnostics = r.Diagnostics.Sorted()
	return &r.Result
}

// Requirements reports the layers that ask for another version of aura.
func Requirements(c *config.Config, version string) diag.List {
	var faults diag.List
	for _, requires := range c.Requires {
		if marketplace.ValidRange(requires.Value) && !meets(requires.Value, version) {
			const message = "this file needs aura %s, and this is %s"
			fault := diag.Errorf(requires.At, "requires", message, requires.Value, version)
			faults = append(faults, fault.WithHint("install a version of aura in that range"))
		}
	}
	return faults
}

func (r *run) report(d diag.Diagnostic) { r.Diagnostics = r.Diagnostics.Add(d, 4*jsonc.MaxFaults) }

func (r *run) notice(format string, args ...any) {
	r.Plan.Notices = append(r.Plan.Notices, fmt.Sprintf(format, args...))
}

// check reports a group's faults, whether or not a higher layer hides the servers that have them.
func (r *run) check(group *Group) {
	for _, name := range slices.Sorted(maps.Keys(group.Choices)) {
		r.checkChoice(group, group.Choices[name])
	}
	if !r.Locked {
		return
	}
	lock := filepath.Base(group.Lock.Path)
	for _, name := range group.Unused() {
		unused := diag.Errorf(group.Lock.Where(name), codeStale, "%s pins %q, which no server uses", lock, name)
		r.report(unused.WithHint("run `aura lock`, and commit it"))
	}
}

func (r *run) checkChoice(group *Group, choice *Choice) {
	name := choice.Name
	if choice.fault != nil {
		r.report(choice.fault.diagnostic())
		return
	}
	if damage := r.pinDamage(choice); damage != "" {
		lock := filepath.Base(group.Lock.Path)
		edited := diag.Errorf(group.Lock.Where(name), "bad-lock", "the pin of %q has been edited: %s", name, damage)
		r.report(edited.WithHint("restore " + lock + " from git, or run `aura mcp update " + name + "`"))
		return
	}
	if r.Thorough && !r.Locked {
		r.checkYanked(group, choice)
	}
	if choice.Moved && r.Renew == nil {
		at := diag.Start(group.layer.Path)
		if choice.Root {
			at = group.roots[name].Where("version")
		}
		r.report(diag.Warningf(at, codeStale, "%s", stale(group.Lock, name)).WithHint("run `aura lock`"))
	}
}

// checkYanked warns of a pin whose release has been withdrawn, as far as its marketplace can be read here.
func (r *run) checkYanked(group *Group, choice *Choice) {
	pin := choice.Pin
	if choice.Fresh || pin.Marketplace == "" {
		return
	}
	entry, err := r.Offer(group, pin)
	if err != nil {
		return
	}
	release := entry.Release(pin.Manifest.Version)
	if release == nil || release.Yanked == "" {
		return
	}
	at := group.Lock.Where(choice.Name)
	yanked := diag.Warningf(at, "yanked", "%s %s is yanked: %s", pin.Use, release.Version, release.Yanked)
	r.report(yanked.WithHint(fmt.Sprintf("run `aura mcp update %s`, or `aura mcp remove %[1]s`", choice.Name)))
}

// pinDamage says how a pin differs from one that aura would write, or "". Only a thorough run checks its npm tree.
func (r *run) pinDamage(choice *Choice) string {
	if damage := choice.Pin.fault(); damage != "" && !choice.Fresh {
		return damage
	}
	if r.Thorough && choice.Pin.Tree != nil {
		if err := choice.Pin.Tree.Check(); err != nil {
			return err.Error()
		}
	}
	return ""
}

// reviewMarketplaces makes a subject of each marketplace that the project names.
func (r *run) reviewMarketplaces() {
	seen := map[sourceKey]bool{}
	for _, group := range r.Groups {
		if r.Thorough && !r.Locked {
			r.sourcesOf(group.view)
		}
		for _, name := range slices.Sorted(maps.Keys(group.view.Marketplaces)) {
			address := group.view.Marketplaces[name]
			key := sourceKey{name, address.Text}
			if address.Scope == config.Global || seen[key] {
				continue
			}
			seen[key] = true
			r.addSubject(r.marketplaceSubject(name, address), "the marketplace %q is not trusted")
		}
	}
}

// addSubject records a subject. One that is not trusted gets the notice, which is a format for its name.
func (r *run) addSubject(subject Subject, notice string) {
	r.Subjects = append(r.Subjects, subject)
	if !subject.Trusted {
		r.notice(notice+"; run `aura trust`", subject.Name)
	}
}

// planToolsets takes the project's toolsets. They only ever subtract, so they need trust only to widen the user's.
func (r *run) planToolsets(global *config.Config) {
	r.Plan.Toolsets = maps.Clone(r.Config.Toolsets)
	for _, name := range slices.Sorted(maps.Keys(global.Toolsets)) {
		items := r.Config.Toolsets[name]
		if subset(items, global.Toolsets[name]) {
			continue
		}
		var d describer
		d.words("in place of yours", sorted(items)...)
		subject := r.Grants.setting(KindToolset, name, "", d.lines...)
		r.addSubject(subject, "the project's change to your toolset %q is not trusted")
		if !subject.Trusted {
			r.Plan.Toolsets[name] = global.Toolsets[name]
		}
	}
}

// planSandbox lets a project turn the sandbox off only once that is trusted.
func (r *run) planSandbox(global *config.Config) {
	if policy := r.Config.Policy; r.Config.SandboxOff && policy.Confines() {
		const message = "the policy in %s keeps the sandbox on"
		r.report(diag.Warningf(r.Config.Sandbox.At, config.RefusalCode, message, policy.Path).WithHint("remove this"))
		return
	}
	r.Plan.SandboxOff = r.Config.SandboxOff
	if !r.Config.SandboxOff || global.SandboxOff {
		return
	}
	subject := r.Grants.setting(KindSetting, "sandbox", r.Config.Sandbox.At.File, "off: every server runs unconfined")
	r.addSubject(subject, "the %s stays on until you accept that it is off")
	r.Plan.SandboxOff = subject.Trusted
}
