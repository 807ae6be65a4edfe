package control

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/resolver"
)

const manageServer = "manage_server"

// ManageInput is one change to one server.
type ManageInput struct {
	Action     string         `json:"action" enum:"add,remove,enable,disable,restart"`
	Name       string         `json:"name" jsonschema:"The server's name."`
	Definition jsontext.Value `json:"definition,omitzero" jsonschema:"For add: the entry as it stands under mcp in aura.jsonc, such as {\"command\":[\"node\",\"db.js\"]} or {\"url\":\"…\"}."`
	Target
}

func (in ManageInput) terms() (terms, error) {
	if in.Action == "add" && in.Definition.Kind() != '{' {
		return terms{}, Errorf(Invalid, `add needs a "definition", which is an object`)
	}
	if in.Action != "add" && isGiven(in.Definition) {
		return terms{}, Errorf(Invalid, `only add takes a "definition"; to change a server, remove it and add it again`)
	}
	if in.Action == "restart" {
		return terms{needs: Operate, layer: in.Layer, server: in.Name}, nil
	}
	widens := in.Action == "add" || in.Action == "enable"
	required := terms{needs: Configure, widens: widens, layer: in.Layer}
	if in.Action != "add" { // a new definition could reach anything, under a name that a toolset holds
		required.server = in.Name
	}
	return required, nil
}

// ManageServer adds, removes, enables, disables or restarts a server.
func (s serverService) ManageServer(ctx context.Context, caller Caller, in ManageInput) (Edited, error) {
	server := EditServerInput{in.Name, in.Target}
	switch in.Action {
	case "add":
		out, err := s.AddServer(ctx, caller, AddServerInput{in.Name, in.Definition, in.Target})
		return s.tryOut(ctx, caller, out), err
	case "enable":
		out, err := s.EnableServer(ctx, caller, server)
		return s.tryOut(ctx, caller, out), err
	case "disable":
		return s.DisableServer(ctx, caller, server)
	case "remove":
		if err := s.confirmRemoval(ctx, caller, in); err != nil {
			return Edited{}, err
		}
		return s.RemoveServer(ctx, caller, server)
	}
	restarted, err := processService(s).Restart(ctx, caller, RestartInput{in.Name})
	if err != nil {
		return Edited{}, err
	}
	return Edited{Server: in.Name, State: resolver.Ready, Warnings: restarted.Warnings}, nil
}

// tryOut starts a server that an edit has left ready to run, and adds to the outcome why it does not run.
func (s serverService) tryOut(ctx context.Context, caller Caller, out Edited) Edited {
	mayRun := out.State == resolver.Ready && out.Overridden == nil && len(out.Lacking) == 0
	if !mayRun || s.Host == nil {
		return out
	}
	ctx, cancel := context.WithTimeout(ctx, firstStartWait)
	defer cancel()
	snapshot := s.Host.Up(ctx, caller.Dir, caller.Env, out.Server)
	server := s.settled(ctx, caller, snapshot, out.Server)
	out.Problem = whyNotRunning(server)
	if out.Problem == "" {
		out.Warnings = append(out.Warnings, server.Warnings...)
	}
	return out
}

// confirmRemoval asks a person before a server is removed from one of several files that state it. The other file's
// entry then takes effect, so what this one turned off, narrowed or replaced would run with nobody's consent.
func (s serverService) confirmRemoval(ctx context.Context, caller Caller, in ManageInput) error {
	if len(layersMentioning(config.Load(caller.Dir, s.Dirs), in.Name)) < 2 {
		return nil
	}
	input, err := json.Marshal(in)
	if err != nil {
		return err
	}
	const reason = "Another file states this server too, and its entry may take effect."
	return s.confirm(ctx, caller, manageServer, input, reason)
}
