package control

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/config/jsonc"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/router/catalogue"
)

// ConfiguredServer is one server as the files state it.
type ConfiguredServer struct {
	Name    string            `json:"name"`
	Type    string            `json:"type"`    // local, remote, marketplace or openapi
	Summary string            `json:"summary"` // what it runs or reaches
	Enabled bool              `json:"enabled"`
	State   resolver.Standing `json:"state"`
	Problem string            `json:"problem,omitzero"`
	Version string            `json:"version,omitzero"`
	Layer   config.Scope      `json:"layer"`
	File    string            `json:"file"`
	Line    int               `json:"line"`
	// Definition has *** for each secret that is written out. A server that another brings with it has none.
	Definition jsontext.Value `json:"definition,omitzero"`
}

// ConfiguredServers lists a project's servers, by name.
type ConfiguredServers struct {
	Servers []ConfiguredServer `json:"servers"`
}

// ListServers lists the servers that apply in the caller's folder.
func (s serverService) ListServers(ctx context.Context, caller Caller, _ struct{}) (ConfiguredServers, error) {
	p, err := project.Load(ctx, s.request(caller))
	if err == nil {
		err = p.Err()
	}
	if err != nil {
		return ConfiguredServers{}, err
	}
	var out ConfiguredServers
	readable := catalogue.Granted(caller, Read, p.Plan)
	entries := map[string]*jsonc.Node{}
	for _, entry := range p.Config.MaskedTree().Get("mcp").Members() {
		entries[entry.Name()] = entry
	}
	for _, server := range knownTo(caller, p.Plan) {
		row := ConfiguredServer{
			Name:    server.Name,
			Type:    "marketplace",
			Summary: server.Entry,
			Enabled: !server.Disabled,
			State:   server.Standing,
			Problem: server.Problem,
			Version: server.Release,
			Layer:   server.Scope,
			File:    server.At.File,
			Line:    server.At.Line,
		}
		// The plan keeps the user's own server while a project's of the same name is not trusted.
		if stated := p.Config.Servers[server.Name]; stated != nil && stated.At.File == server.At.File {
			row.Type, row.Summary = stated.Summary()
			row.Definition = entries[server.Name].JSON()
		} else if server.Entry == "" {
			row.Type, row.Summary = server.Server.Summary()
		}
		if caller.Confined && server.Scope == config.Global || !readable.Names(server) {
			row.Summary, row.Definition = "", nil
		}
		out.Servers = append(out.Servers, row)
	}
	return out, nil
}
