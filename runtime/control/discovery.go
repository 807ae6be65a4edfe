package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/runtime/host"
	"aura/runtime/server/supervisor"
	"aura/runtime/wire"
)

const (
	usualMatches   = 10
	longestSummary = 200
)

// DiscoveryOps combine other operations, so that an assistant finds its way around a project in few calls.
type DiscoveryOps struct {
	Overview Op[struct{}, Overview]
	Search   Op[SearchInput, Matches]
	Get      Op[GetInput, Found]
}

type discoveryService struct{ *Service }

func (s discoveryService) operations(t *Table) DiscoveryOps {
	return DiscoveryOps{
		Overview: add(t, s.Overview, Operation{
			Name:     "overview",
			Summary:  "Start here. Shows the project, each server with its state, the toolsets, the permission mode, and what is amiss. It starts nothing.",
			Toolset:  "core",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Search: add(t, s.Search, Operation{
			Name:     "search",
			Summary:  "Search the project's servers, their tools and the marketplaces at once. Pass a match's kind and name to get.",
			Toolset:  "core",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Get: add(t, s.Get, Operation{
			Name:     "get",
			Summary:  "Get one thing in full: a server's definition and state, a tool's description and input schema, or a marketplace entry.",
			Toolset:  "core",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
	}
}

// Overview is a project in brief.
type Overview struct {
	Project     string              `json:"project"`
	Version     string              `json:"version"` // aura's
	Mode        config.Mode         `json:"mode"`
	Servers     []ServerBrief       `json:"servers"`
	Toolsets    map[string][]string `json:"toolsets,omitempty"`
	Problem     string              `json:"problem,omitzero"`
	Diagnostics diag.List           `json:"diagnostics,omitempty"`
	Notices     []string            `json:"notices,omitempty"`
}

// ServerBrief is a server in a few words.
type ServerBrief struct {
	Name    string           `json:"name"`
	State   supervisor.State `json:"state"`
	Use     string           `json:"use,omitzero"` // its marketplace entry
	Version string           `json:"version,omitzero"`
	Problem string           `json:"problem,omitzero"`
}

// Overview sums up the caller's project.
func (s discoveryService) Overview(ctx context.Context, caller Caller, _ struct{}) (Overview, error) {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	status := s.statusOf(caller, snapshot)
	out := Overview{
		Project:     status.Project,
		Version:     s.Version,
		Mode:        s.Host.Gate.Checkpoint(snapshot.Plan, snapshot.Env).Mode(),
		Toolsets:    toolsetsKnownTo(caller, snapshot.Plan),
		Problem:     status.Problem,
		Diagnostics: status.Diagnostics,
		Notices:     status.Notices,
	}
	for _, server := range status.Servers {
		planned := snapshot.Plan.Server(server.Name)
		out.Servers = append(
			out.Servers,
			ServerBrief{server.Name, server.State, cmp.Or(planned.Use, planned.Entry), server.Version, server.Problem},
		)
	}
	return out, nil
}

// SearchInput is a search of everything that get can show.
type SearchInput struct {
	Query string `json:"query" jsonschema:"Words that must all appear."`
	Kind  string `json:"kind,omitzero" enum:"server,tool,entry" jsonschema:"Only this kind. An entry is something to install."`
	Limit int    `json:"limit,omitzero" jsonschema:"The most matches of each kind. By default, 10."`
}

// Match is one thing that a search found.
type Match struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// Matches are the project's own things first, and within a kind those that match by name.
type Matches struct {
	Matches []Match `json:"matches"`
	More    int     `json:"more,omitzero"`
}

// Search finds servers, tools and marketplace entries.
func (s discoveryService) Search(ctx context.Context, caller Caller, in SearchInput) (Matches, error) {
	if in.Limit < 0 {
		return Matches{}, Errorf(Invalid, "the limit must be 1 or more")
	}
	limit := cmp.Or(in.Limit, usualMatches)
	words := marketplace.ParseKeywords(in.Query)
	wants := func(kind string) bool { return in.Kind == "" || in.Kind == kind }

	var out Matches
	if wants("server") {
		servers, err := s.serverMatches(ctx, caller)
		if err != nil {
			return Matches{}, err
		}
		out.add("server", rank(servers, words), limit)
	}
	if wants("tool") {
		tools, err := s.toolMatches(ctx, caller)
		if err != nil {
			return Matches{}, err
		}
		out.add("tool", rank(tools, words), limit)
	}
	if wants("entry") {
		query := MarketplaceSearchInput{Query: in.Query, Limit: limit}
		found, err := marketplaceService(s).SearchMarketplaces(ctx, caller, query)
		if err != nil {
			return Matches{}, err
		}
		out.More += found.More
		for _, entry := range found.Entries {
			out.Matches = append(out.Matches, Match{"entry", entry.Use, entry.Summary})
		}
	}
	return out, nil
}

// add takes the first matches of one kind, up to the limit, and counts the rest.
func (m *Matches) add(kind string, found []Match, limit int) {
	kept := min(limit, len(found))
	m.More += len(found) - kept
	for _, match := range found[:kept] {
		summary := fmt.Sprintf("%.*s", longestSummary, match.Summary)
		m.Matches = append(m.Matches, Match{kind, match.Name, summary})
	}
}

// rank returns those that match, best first, scored as marketplace entries are.
func rank(all []Match, words marketplace.Keywords) []Match {
	score := func(m Match) int { return words.Score(m.Name, m.Summary) }
	found := slices.DeleteFunc(all, func(m Match) bool { return score(m) == 0 })
	slices.SortStableFunc(found, func(a, b Match) int { return cmp.Compare(score(b), score(a)) })
	return found
}

func (s discoveryService) serverMatches(ctx context.Context, caller Caller) (all []Match, err error) {
	list, err := serverService(s).ListServers(ctx, caller, struct{}{})
	for _, server := range list.Servers {
		all = append(all, Match{Name: server.Name, Summary: server.Summary})
	}
	return all, err
}

func (s discoveryService) toolMatches(ctx context.Context, caller Caller) (all []Match, err error) {
	list, err := toolService(s).Tools(ctx, caller, ToolsInput{})
	for _, definition := range list.Tools {
		all = append(all, describeTool(definition))
	}
	return all, err
}

func describeTool(definition jsontext.Value) Match {
	tool := wire.Members(definition)
	return Match{Name: tool.Text("name"), Summary: tool.Text("description")}
}

// GetInput names one thing.
type GetInput struct {
	Kind string `json:"kind" enum:"server,tool,entry"`
	Name string `json:"name" jsonschema:"As search or overview gives it."`
}

// Found holds the members that go with the kind that was asked for.
type Found struct {
	Server *ConfiguredServer `json:"server,omitzero"`
	Status *host.Server      `json:"status,omitzero"`
	Tool   jsontext.Value    `json:"tool,omitzero"`
	Entry  *EntryDetails     `json:"entry,omitzero"`
}

// Get shows a server, a tool or a marketplace entry.
func (s discoveryService) Get(ctx context.Context, caller Caller, in GetInput) (Found, error) {
	switch in.Kind {
	case "entry":
		entry, err := marketplaceService(s).DescribeEntry(ctx, caller, EntryInput{Name: in.Name})
		return Found{Entry: &entry}, err
	case "tool":
		return s.getTool(ctx, caller, in)
	default:
		return s.getServer(ctx, caller, in)
	}
}

func (s discoveryService) getTool(ctx context.Context, caller Caller, in GetInput) (Found, error) {
	list, err := toolService(s).Tools(ctx, caller, ToolsInput{})
	if err != nil {
		return Found{}, err
	}
	definition, err := pick(list.Tools, in, func(tool jsontext.Value) string { return describeTool(tool).Name })
	return Found{Tool: definition}, err
}

func (s discoveryService) getServer(ctx context.Context, caller Caller, in GetInput) (Found, error) {
	list, err := serverService(s).ListServers(ctx, caller, struct{}{})
	if err != nil {
		return Found{}, err
	}
	server, err := pick(list.Servers, in, func(server ConfiguredServer) string { return server.Name })
	if err != nil {
		return Found{}, err
	}
	statuses := s.StatusFor(ctx, caller).Servers
	status, err := pick(statuses, in, func(server host.Server) string { return server.Name })
	return Found{Server: &server, Status: &status}, err
}

// pick returns the item that the input names, or an error that suggests the nearest name.
func pick[T any](all []T, in GetInput, nameOf func(T) string) (found T, err error) {
	var names []string
	for _, one := range all {
		name := nameOf(one)
		if name == in.Name {
			return one, nil
		}
		names = append(names, name)
	}
	next := cmp.Or(diag.DidYouMean(in.Name, names), "search lists those that there are")
	return found, Errorf(NotFound, "there is no %s %q; %s", in.Kind, in.Name, next)
}
