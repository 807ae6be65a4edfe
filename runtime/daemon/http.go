package daemon

import (
	"context"

	"aura/config/home"
	"aura/runtime/caller"
	"aura/runtime/control"
	"aura/runtime/control/assistant"
	"aura/runtime/control/dashboard"
	"aura/runtime/daemon/gateway"
	"aura/runtime/router"
	"aura/runtime/secret/token"
)

// NewGateway returns the HTTP side of a service. env gives the variables of its callers, who bring none.
// Outside the daemon nobody can run `aura approve`, so an ask that the client cannot answer is refused at once.
func NewGateway(service *control.Service, env func() home.Env, options gateway.Options) *gateway.Gateway {
	unattended := service.Daemon == nil
	bearer := func(who token.Identity) control.Caller {
		holder := caller.Bearer(who, env())
		holder.Unattended = unattended
		return holder
	}
	options.Open = func(ctx context.Context, who token.Identity, s router.SessionOptions) (*router.Session, error) {
		s.Unattended = unattended
		return service.Host.Open(ctx, bearer(who), s)
	}
	options.OpenInternal = func(ctx context.Context, who token.Identity, s router.SessionOptions) (*router.Session, error) {
		s.Unattended = unattended
		return assistant.Open(ctx, service, bearer(who), s)
	}
	options.Pages = dashboard.New(dashboard.Options{Service: service, Bearer: bearer})
	options.Servers = func(ctx context.Context, who token.Identity) map[string]string {
		states := map[string]string{}
		for _, server := range service.StatusFor(ctx, bearer(who)).Servers {
			states[server.Name] = string(server.State)
		}
		return states
	}
	return gateway.New(options)
}
