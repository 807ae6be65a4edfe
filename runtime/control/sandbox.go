package control

import (
	"context"
	"slices"
	"strconv"

	"aura/runtime/project/edit"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
)

// SandboxOps show and widen what a server may reach. They are the owner's, so that no model or token widens a sandbox.
type SandboxOps struct {
	Show  Op[SandboxInput, Sandbox]
	Grant Op[GrantInput, Granted]
}

type sandboxService struct{ *Service }

func (s sandboxService) operations(t *Table) SandboxOps {
	return SandboxOps{
		Show: add(t, s.Sandbox, Operation{
			Name:     "sandbox",
			Summary:  "Show the paths and hosts that the sandbox lets a server reach.",
			Needs:    Owner,
			ReadOnly: true,
			Runs:     InDaemonOrHere,
		}),
		Grant: add(t, s.GrantAccess, Operation{
			Name:    "grant",
			Summary: "Let a confined server read, write or reach more.",
			Needs:   Owner,
			Runs:    HereWithHost,
		}),
	}
}

// SandboxInput names a server.
type SandboxInput struct {
	Name string `json:"name" jsonschema:"The server."`
}

// Sandbox is what a server may reach. That of a server which cannot start is as its files state it.
type Sandbox struct {
	Process  bool     `json:"process"`  // it runs a program on this machine
	Confined bool     `json:"confined"` // the sandbox holds that program
	Read     []string `json:"read"`
	Write    []string `json:"write"`
	Network  []string `json:"network"` // hosts, ports or "any"
}

// Sandbox describes a server's access.
func (s sandboxService) Sandbox(ctx context.Context, caller Caller, in SandboxInput) (Sandbox, error) {
	if in.Name == "" {
		return Sandbox{}, Errorf(Invalid, "name a server")
	}
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	servers, err := pickServers(caller, snapshot, in.Name)
	if err != nil {
		return Sandbox{}, err
	}
	server := servers[0]
	out := Sandbox{Process: len(server.Command) > 0 || server.RunsHeadersCommand()}
	out.Confined = out.Process && !server.Unconfined() && !snapshot.Plan.SandboxOff
	if !out.Confined {
		return out, nil
	}
	if spec, _ := snapshot.Spec(server); spec != nil && spec.Access != nil {
		out.fillIn(spec)
		return out, nil
	}
	for _, path := range server.Access.Read {
		out.Read = append(out.Read, path.Value)
	}
	for _, path := range server.Access.Write {
		out.Write = append(out.Write, path.Value)
	}
	out.Network = edit.StatedNetwork(server.Access)
	return out, nil
}

// fillIn lists the access of a server whose placeholders have their values.
func (out *Sandbox) fillIn(spec *launch.Spec) {
	access := spec.Access
	out.Read = slices.Clone(access.Read)
	out.Write = slices.Clone(access.Write)
	if access.Network {
		out.Network = []string{edit.AnyNetwork}
	}
	for _, rule := range access.Hosts {
		out.Network = append(out.Network, rule.String())
	}
	for _, port := range access.Ports {
		out.Network = append(out.Network, strconv.Itoa(port))
	}
	masker := secret.NewMasker(spec.Secrets...)
	for _, list := range [][]string{out.Read, out.Write, out.Network} {
		for i, item := range list {
			list[i] = masker.String(item)
		}
	}
}
