package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"aura/runtime/gate/audit"
	"aura/runtime/host"
	"aura/runtime/router"
	"aura/runtime/router/catalogue"
)

// sensibleTokens is the cost of all tools past which aura suggests serving fewer.
const sensibleTokens = 10_000

const costAdvice = "To spend less, serve a toolset (`aura serve --toolset NAME`), " +
	"or let the client search for tools (`aura connect CLIENT --search`)."

// CostInput says which tools to count.
type CostInput struct {
	Toolsets []string `json:"toolsets,omitzero" jsonschema:"Only these toolsets or servers."`
	Tools    []string `json:"tools,omitzero" jsonschema:"Only these tools, besides those of the toolsets."`
	Known    bool     `json:"known,omitzero" jsonschema:"Start nothing and read no audit: go by what each server last listed."`
}

// Cost estimates how many tokens of a model's context the list of tools takes.
type Cost struct {
	Servers []ServerCost `json:"servers"` // costliest first
	Tokens  int          `json:"estimatedTokens"`
	Advice  string       `json:"advice,omitzero"` // set past a sensible size
	// Calls is how many calls the audit holds. With none, no tool is called unused.
	Calls int `json:"calls,omitzero"`
}

// ServerCost is one server's part of a Cost.
type ServerCost struct {
	Name    string   `json:"name"`
	Tools   int      `json:"tools"`
	Tokens  int      `json:"estimatedTokens"`
	Unused  []string `json:"unused,omitzero"`  // tools of which the audit holds no call
	Problem string   `json:"problem,omitzero"` // why its tools may be missing
}

func costOf(listed router.Listing) ServerCost {
	tokens := catalogue.Tokens(listed.Size)
	return ServerCost{Name: listed.Name, Tools: len(listed.Served), Tokens: tokens, Problem: listed.Problem}
}

func newCost(servers []ServerCost) Cost {
	slices.SortStableFunc(servers, func(a, b ServerCost) int { return cmp.Compare(b.Tokens, a.Tokens) })
	cost := Cost{Servers: servers}
	for _, server := range servers {
		cost.Tokens += server.Tokens
	}
	if cost.Tokens > sensibleTokens {
		cost.Advice = costAdvice
	}
	return cost
}

// Cost counts the tools that a client would be served, and names those that are never called.
func (s toolService) Cost(ctx context.Context, caller Caller, in CostInput) (Cost, error) {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	if _, err := pickServers(caller, snapshot, ""); err != nil {
		return Cost{}, err
	}
	if in.Known && !caller.HasEverywhere(Read) {
		return Cost{}, Errorf(
			Forbidden,
			`"known" counts every tool, and %s is held to toolsets; leave it out`,
			caller.Name,
		)
	}
	if in.Known {
		return s.knownCost(snapshot), nil
	}
	session, err := s.session(ctx, caller, router.Scope{Toolsets: in.Toolsets, Tools: in.Tools}, false)
	if err != nil {
		return Cost{}, err
	}
	defer session.Close()
	called, calls, err := auditService(s).calledTools(ctx, caller)
	if err != nil {
		return Cost{}, err
	}

	var servers []ServerCost
	for _, listed := range session.Listings(ctx) {
		server := costOf(listed)
		if calls > 0 {
			server.Unused = slices.DeleteFunc(listed.Served, func(tool string) bool { return called[tool] })
		}
		servers = append(servers, server)
	}
	cost := newCost(servers)
	cost.Calls = calls
	return cost, ctx.Err()
}

// knownCost counts the servers whose tools are known without starting them.
func (s *Service) knownCost(snapshot *host.Snapshot) Cost {
	var servers []ServerCost
	for _, listed := range s.Host.KnownListings(snapshot) {
		if len(listed.Served) > 0 {
			servers = append(servers, costOf(listed))
		}
	}
	return newCost(servers)
}

// calledTools returns the served names in the project's audit, and how many calls that holds.
func (s auditService) calledTools(ctx context.Context, caller Caller) (called map[string]bool, calls int, err error) {
	filter, err := s.countingFilter(ctx, caller, AuditScope{})
	if err != nil {
		return nil, 0, err
	}
	called = map[string]bool{}
	for line, err := range audit.Read(audit.Dir(s.Dirs), filter) {
		if err != nil {
			return nil, 0, err
		}
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		called[line.Summary().Tool] = true
		calls++
	}
	return called, calls, nil
}

func (s doctorService) examineCost(e *Examination, snapshot *host.Snapshot) {
	cost := s.knownCost(snapshot)
	if cost.Tokens == 0 {
		return
	}
	var parts []string
	for _, server := range cost.Servers {
		parts = append(parts, fmt.Sprint(server.Name, " ", server.Tokens))
	}
	message := fmt.Sprintf("the tools take an estimated %d tokens: %s", cost.Tokens, strings.Join(parts, ", "))
	// It is no warning, since the user's clients may already be served less.
	e.addf(Fine, "context", "%s", strings.TrimSpace(message+"\n"+cost.Advice))
}
