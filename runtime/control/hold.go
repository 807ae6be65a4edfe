package control

import (
	"context"
	"slices"
	"strings"

	"aura/resolver"
	"aura/runtime/host"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/upstream"
)

// checkHold refuses a request that lies outside the toolsets to which the capability that it needs is held.
func (s *Service) checkHold(ctx context.Context, caller Caller, op Operation, required terms) error {
	if caller.HasEverywhere(required.needs) {
		return nil
	}
	toolsets := strings.Join(caller.Held[required.needs], ", ")
	if required.server == "" {
		if op.Narrows {
			return nil
		}
		const format = "this use of %s acts on the whole project, and %s may %s only within %s"
		return Errorf(Forbidden, format, op.Name, caller.Name, required.needs, toolsets)
	}
	plan := s.Host.Look(ctx, caller.Dir, caller.Env).Plan
	server := plan.Server(required.server)
	if server == nil || !catalogue.Granted(caller, required.needs, plan).HoldsAll(server) {
		const format = "%s may %s only the servers that are wholly within %s, and %.80q is not one"
		return Errorf(Forbidden, format, caller.Name, required.needs, toolsets, required.server)
	}
	return nil
}

// knownTo returns the servers that a caller may be told of: those that its toolsets name.
func knownTo(caller Caller, plan *resolver.Plan) []*resolver.Server {
	if len(caller.Held) == 0 {
		return plan.Servers
	}
	return slices.DeleteFunc(slices.Clone(plan.Servers), func(server *resolver.Server) bool {
		names := func(c Capability) bool { return catalogue.Granted(caller, c, plan).Names(server) }
		return !slices.ContainsFunc(caller.Can, names)
	})
}

// knows reports whether a caller may be told of the server of this name.
func knows(caller Caller, plan *resolver.Plan, name string) bool {
	if len(caller.Held) == 0 {
		return true
	}
	return slices.Contains(knownTo(caller, plan), plan.Server(name))
}

// toolsetsKnownTo returns the toolsets that a caller may be told of.
func toolsetsKnownTo(caller Caller, plan *resolver.Plan) map[string][]string {
	if caller.HasEverywhere(Read) {
		return plan.Toolsets
	}
	known := map[string][]string{}
	for _, names := range caller.Held {
		for _, name := range names {
			if items, defined := plan.Toolsets[name]; defined {
				known[name] = items
			}
		}
	}
	return known
}

// narrowStatus takes out of a status what is not a token's to see: servers outside its toolsets, and unless it may
// operate, who else is connected and what their calls made a server print or try.
func narrowStatus(caller Caller, plan *resolver.Plan, status *host.Status) {
	if !caller.Confined {
		return
	}
	if !caller.HasEverywhere(Operate) {
		status.Clients = slices.DeleteFunc(status.Clients, func(c host.Connected) bool { return c.Key != caller.Key })
	}
	if len(caller.Held) > 0 && !caller.HasEverywhere(Read) { // these may be about any server
		status.Variables = nil
		status.Diagnostics = nil
		status.Notices = nil
		for i := range status.Clients {
			status.Clients[i].Variables = nil
		}
	}
	status.Servers = slices.DeleteFunc(status.Servers, func(s host.Server) bool { return !knows(caller, plan, s.Name) })
	operated := catalogue.Granted(caller, Operate, plan)
	for i := range status.Servers {
		if server := &status.Servers[i]; !operated.HoldsAll(plan.Server(server.Name)) {
			withholdLog(server)
		}
	}
}

// withholdLog takes out of a server's status what its log has: its last lines, and what the sandbox refused it.
func withholdLog(server *host.Server) {
	server.Problem = upstream.WithoutLog(server.Problem)
	var warnings []string
	for _, warning := range server.Warnings {
		if !slices.ContainsFunc(server.Refused, func(r host.Refusal) bool { return r.Text == warning }) {
			warnings = append(warnings, upstream.WithoutLog(warning))
		}
	}
	server.Warnings = warnings
	server.Refused = nil
}
