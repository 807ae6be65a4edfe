package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"aura/config/diag"
	"aura/config/jsonc"
	"aura/config/network"
)

// Policy is the administrator's layer. It is merged with no other, and only limits what they add up to.
// A nil *Policy is no policy, and its methods allow everything. It never changes.
type Policy struct {
	Path string
	// Diagnostics are what is wrong with the file. With an error among them, no server runs.
	Diagnostics diag.List

	Sources    []string // nil allows all
	NoCommands bool
	Variables  []string // globs of what users may set despite NoCommands
	Sandbox    string   // "on", "required" or empty
	Network    *Reach   // nil allows all
	Mode       Mode     // the loosest; empty allows all
	Rules      []Rule   // never one that allows
	MinimumAge time.Duration

	layer *Layer
}

// Reach is some ports of any host, and some hosts.
type Reach struct {
	Ports []int
	Hosts []network.Rule
}

// ReadPolicy reads the policy that is in force at a path, or returns nil if there is none.
func ReadPolicy(path string) *Policy {
	// A link that leads nowhere is a broken policy, and not an absent one.
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	layer := readPolicyLayer(path)
	layer.checkOwners()
	return policyOf(layer)
}

// ReadPolicyDraft reads a policy that is only to be checked against, and so may belong to anyone.
func ReadPolicyDraft(path string) *Policy { return policyOf(readPolicyLayer(canonicalFile(path))) }

func readPolicyLayer(path string) *Layer {
	layer := readLayer(path, Administrator)
	if layer == nil {
		layer = &Layer{Path: path, Dir: filepath.Dir(path), Scope: Administrator}
		layer.reportUnreadable(os.ErrNotExist)
	}
	return layer
}

func policyOf(layer *Layer) *Policy {
	root := layer.root
	p := &Policy{
		Path:        layer.Path,
		Diagnostics: layer.faults.Sorted(),
		NoCommands:  root.Get("commands").False(),
		Variables:   root.Get("variables").Strings(),
		Sandbox:     root.Get("sandbox").Str(),
		Network:     reachOf(root.Get("network")),
		Mode:        Mode(root.Get("mode").Str()),
		layer:       layer,
	}
	if sources := root.Get("sources"); sources.Set() {
		p.Sources = append([]string{}, sources.Strings()...)
	}
	p.MinimumAge, _ = ParseAge(root.Get("minimumAge").Str()) // a bad one has been reported
	p.Rules = slices.DeleteFunc(layer.rules(), func(rule Rule) bool { return rule.Action == Allow })
	for i, d := range p.Diagnostics {
		p.Diagnostics[i].InRule = layer.hasRuleAt(d.Position)
	}
	if p.Broken() {
		p.Mode = ModeAsk // aura's own tools are still served, and a rule about them may be what cannot be read
		mayBeFaulty := func(rule Rule) bool { return rule.Action != Deny || len(rule.When) > 0 }
		p.Rules = slices.DeleteFunc(p.Rules, mayBeFaulty)
	}
	return p
}

func reachOf(items *jsonc.Node) *Reach {
	if !items.Set() || items.True() {
		return nil
	}
	reach := &Reach{}
	for _, item := range items.Items() {
		if !item.Is(jsonc.String) {
			reach.Ports = append(reach.Ports, integer(item))
			continue
		}
		rules, _ := network.Parse(item.Text) // a bad one has been reported
		reach.Hosts = append(reach.Hosts, rules...)
	}
	return reach
}

// Broken reports whether the policy has an error.
func (p *Policy) Broken() bool { return p != nil && p.Diagnostics.HasErrors() }

// Member returns the value of one of the policy's members, or nil.
func (p *Policy) Member(name string) *jsonc.Node {
	if p == nil {
		return nil
	}
	return p.layer.root.Get(name)
}

// Where returns the place of one of the policy's members.
func (p *Policy) Where(name string) Position {
	if member := p.Member(name); member != nil {
		return member.KeyPosition()
	}
	return diag.Start(p.Path)
}

// Same reports whether two policies hold a user to the same.
func (p *Policy) Same(other *Policy) bool {
	if p == nil || other == nil || p == other {
		return p == other
	}
	return p.Broken() == other.Broken() && p.layer.Same(other.layer)
}

// Confines reports whether the policy keeps the sandbox on. A limit on the network needs it too.
func (p *Policy) Confines() bool { return p != nil && (p.Sandbox != "" || p.Network != nil) }

// DoubtsLocks names the first member that an edited lock could get round, or is "" if there is none.
func (p *Policy) DoubtsLocks() string {
	switch {
	case p == nil:
		return ""
	case p.LimitsSources():
		return "sources"
	case p.NoCommands:
		return "commands"
	case p.Member("registries") != nil:
		return "registries"
	case p.MinimumAge > 0:
		return "minimumAge"
	}
	return ""
}

// PackageTerms describes all that the policy asks of a locked package's registry.
func (p *Policy) PackageTerms() string {
	return fmt.Sprint(p.MinimumAge, p.DoubtsLocks() != "", p.HoldsRegistries(), p.Member("registries").Strings())
}

// Under returns the config as it is under a policy, in place of the one that it was loaded with.
func (c *Config) Under(policy *Policy) *Config {
	other := *c
	other.Policy = policy
	return &other
}
