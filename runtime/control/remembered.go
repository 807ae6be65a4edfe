package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"aura/config/diag"
	"aura/config/fsys/reserve"
	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/gate/policy"
	"aura/runtime/project"
)

// Remembered is an answer of "always".
type Remembered struct {
	ID     string    `json:"id"`   // picks this one alone
	Name   string    `json:"name"` // what permissions_forget takes: server__tool, or the server for all of its tools
	Server string    `json:"server"`
	Tool   string    `json:"tool,omitzero"`
	Time   time.Time `json:"time"`
	User   string    `json:"user,omitzero"` // the token or the person for whom alone it holds
	Lapsed bool      `json:"lapsed"`        // its server's definition has changed since, so it has no effect
}

func rememberedOf(approval gate.Approval, plan *resolver.Plan) Remembered {
	name := approval.Server
	if approval.Tool != "" {
		name += "__" + approval.Tool
	}
	parts := []string{approval.Repository, approval.Server, approval.Digest, approval.Tool, approval.UserKey}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Remembered{
		ID:     hex.EncodeToString(sum[:8]),
		Name:   name,
		Server: approval.Server,
		Tool:   approval.Tool,
		Time:   approval.Time,
		User:   approval.User,
		Lapsed: approval.Lapsed(plan),
	}
}

// remembered lists the approvals that concern a plan.
func (s approvalService) remembered(plan *resolver.Plan) ([]Remembered, error) {
	all, err := gate.OpenApprovals(s.Dirs).List()
	var list []Remembered
	for _, approval := range all {
		if approval.Concerns(plan) {
			list = append(list, rememberedOf(approval, plan))
		}
	}
	return list, err
}

// ForgetInput picks remembered approvals.
type ForgetInput struct {
	Names []string `json:"names,omitzero" jsonschema:"Servers, tools, globs or ids. A server stands for all of its approvals."`
	All   bool     `json:"all,omitzero" jsonschema:"Every approval that holds in this project."`
}

// Forgotten lists the approvals that were removed.
type Forgotten struct {
	Forgotten []Remembered `json:"forgotten"`
}

// Forget removes remembered approvals. If a name picks none, nothing is removed.
func (s approvalService) Forget(ctx context.Context, caller Caller, in ForgetInput) (Forgotten, error) {
	if in.All == (len(in.Names) > 0) {
		return Forgotten{}, Errorf(Invalid, "name the servers or tools to forget, or ask for all, but not both")
	}
	loaded, err := project.Load(ctx, s.request(caller))
	if err != nil {
		return Forgotten{}, err
	}
	// Taking an approval back must not wait for a broken file to be mended.
	plan := cmp.Or(loaded.Plan, &resolver.Plan{Repository: resolver.Repository(loaded.Config)})
	known, err := s.remembered(plan)
	if err != nil {
		return Forgotten{}, err
	}
	for _, name := range in.Names {
		if !slices.ContainsFunc(known, func(r Remembered) bool { return r.matches(name) }) {
			return Forgotten{}, notRemembered(name, known)
		}
	}
	picked := func(approval gate.Approval) bool {
		return approval.Concerns(plan) &&
			(in.All || slices.ContainsFunc(in.Names, rememberedOf(approval, plan).matches))
	}
	var removed []gate.Approval
	err = reserve.Spend(s.Dirs.State, func() (err error) {
		removed, err = gate.OpenApprovals(s.Dirs).Forget(picked)
		return err
	})
	var out Forgotten
	for _, approval := range removed {
		out.Forgotten = append(out.Forgotten, rememberedOf(approval, plan))
	}
	return out, err
}

// matches reports whether a name or a glob picks this approval, by its id, its server, its tool or both.
func (r Remembered) matches(name string) bool {
	return name == r.ID || slices.ContainsFunc([]string{r.Name, r.Server, r.Tool}, func(own string) bool {
		return own != "" && (own == name || policy.MatchName(name, own))
	})
}

func notRemembered(name string, known []Remembered) error {
	var names []string
	for _, r := range known {
		if r.Tool == "" && policy.MatchName(r.Server+"__*", name) {
			return Errorf(
				NotFound,
				"%s is approved with all of %s; run `aura permissions forget %[2]s`",
				name,
				r.Server,
			)
		}
		names = append(names, r.Name)
	}
	next := cmp.Or(diag.DidYouMean(name, names), "`aura permissions` lists those that are")
	return Errorf(NotFound, "no approval is remembered for %q; %s", name, next)
}
