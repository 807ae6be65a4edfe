package edit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/trust"
)

// Step is what a change does to one server that uses an entry.
type Step struct {
	Server string `json:"server"`
	Entry  string `json:"entry"`
	From   string `json:"from,omitzero"` // the version that was pinned
	To     string `json:"to"`
	// Changed says that its pin is new or different. Otherwise the step only restates what is installed.
	Changed      bool             `json:"changed"`
	Risk         marketplace.Risk `json:"risk"`
	ToolsAdded   []string         `json:"toolsAdded,omitempty"`
	ToolsRemoved []string         `json:"toolsRemoved,omitempty"`
	// Secrets are its secret inputs, with the places where their values are got.
	Secrets []marketplace.Input `json:"secrets,omitempty"`
	// MovesTo is what it will run, where that is another server than before.
	MovesTo string `json:"movesTo,omitzero"`
	// Lapses are the rules, toolsets and filters that name what it will no longer have.
	Lapses []string `json:"lapses,omitempty"`
	Diff   []string `json:"diff"` // against what ran before, in the form of trust.Diff
	Unfit  string   `json:"unfit,omitzero"`

	content string // a digest of the server as it will be
}

// Digest identifies what the proposal shows, so that an acceptance which comes later can be held to it.
func (p *Proposal) Digest() string {
	digests := []string{p.Path}
	for _, step := range p.Steps {
		digests = append(digests, step.Server, step.To, step.content)
		digests = append(digests, step.Lapses...)
	}
	return resolver.Digest(digests...)
}

// CheckUnasked fails if the proposal moves a server in a way that the user must see first. Remedy says how they can.
func (p *Proposal) CheckUnasked(remedy func(server string) string) error {
	for _, step := range p.Steps {
		if step.MovesTo != "" && len(step.Lapses) > 0 {
			lapses := strings.Join(step.Lapses, "\n  ")
			return fmt.Errorf(
				"%s would move to %s, where\n  %s\n%s",
				step.Server,
				step.MovesTo,
				lapses,
				remedy(step.Server),
			)
		}
	}
	return nil
}

// steps lists each pin that changes, and each server that an install asks for though it is already there.
func (p *Proposal) steps() []Step {
	var steps []Step
	for i, group := range p.After.Groups() {
		drafted := p.drafted.Groups()[i]
		asked := p.asked(drafted)
		for _, name := range slices.Sorted(maps.Keys(group.Choices)) {
			choice := group.Choices[name]
			oldPin := drafted.Lock.Pins[name]
			changed := !group.Lock.Pins[name].Equal(oldPin)
			restated := asked[name] && len(p.change.Servers) > 0
			if choice.Pin != nil && (changed || restated) {
				step := p.step(group, choice, oldPin)
				step.Changed = changed
				steps = append(steps, step)
			}
		}
	}
	return steps
}

func (p *Proposal) step(group *resolver.Group, choice *resolver.Choice, oldPin *resolver.Pin) Step {
	manifest := choice.Pin.Manifest
	step := Step{
		Server:     choice.Name,
		Entry:      choice.Pin.Use,
		To:         manifest.Version,
		Risk:       manifest.Risk(),
		ToolsAdded: manifest.Tools,
		Unfit:      choice.Unfit,
	}
	for _, input := range manifest.Inputs {
		if input.Secret {
			step.Secrets = append(step.Secrets, input)
		}
	}
	if oldPin != nil {
		step.From = oldPin.Manifest.Version
		step.ToolsAdded = without(manifest.Tools, oldPin.Manifest.Tools)
		step.ToolsRemoved = without(oldPin.Manifest.Tools, manifest.Tools)
		sameEntry := oldPin.Manifest.Name == manifest.Name && oldPin.Manifest.Unlocked == ""
		if sameEntry && oldPin.Manifest.Runs() != manifest.Runs() {
			step.MovesTo = manifest.Runs()
		}
	}
	// A server that a higher layer hides will not run, and so has no Diff.
	if origin := p.After.Result.Origins[choice.Name]; origin.Group == group {
		shown := show(p.After, choice.Name)
		step.Risk = origin.Risk()
		accepted := showAccepted(p.before, choice.Name)
		if step.MovesTo != "" {
			accepted.Packages = nil // a line for each of another server's packages would bury the change in access
		}
		step.Diff = trust.Diff(accepted, shown)
		step.Diff = project.WithCaveat(step.Diff, p.After.Plan, choice.Name)
		step.content = shown.Digest()
		if oldPin != nil {
			step.Lapses = p.After.Lapses(choice.Name, oldPin.Manifest)
		}
	}
	return step
}

// stepInEffect finds the step of the server that will run under a name.
func (p *Proposal) stepInEffect(name string) (step Step, found bool) {
	for _, step := range p.Steps {
		if step.Server == name && step.Diff != nil {
			return step, true
		}
	}
	return Step{}, false
}

// show describes a server that uses an entry.
func show(p *project.Project, name string) trust.Shown {
	if subject, found := p.Subject(resolver.KindServer, name); found {
		return trust.Show(subject)
	}
	origin := p.Result.Origins[name]
	return trust.Shown{Lines: origin.Lines(), Packages: origin.Packages()}
}

// showAccepted is show for a server that the user has already accepted, and nothing for any other.
func showAccepted(p *project.Project, name string) trust.Shown {
	usesEntry := p.Result != nil && p.Result.Origins[name].Choice != nil
	if !usesEntry || !p.Trusts(name) {
		return trust.Shown{}
	}
	return show(p, name)
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(some, item) })
}
