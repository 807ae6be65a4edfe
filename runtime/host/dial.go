package host

import (
	"context"
	"fmt"

	"aura/runtime/builtin"
	"aura/runtime/builtin/openapi"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
	"aura/runtime/server/upstream/oauth"
	"aura/runtime/server/upstream/remote"
)

// dial starts a server or prepares to reach it, unless its commit is not known. The error holds no secret.
func (h *Host) dial(ctx context.Context, spec *launch.Spec, sink upstream.Sink) (upstream.Transport, error) {
	if err := h.checkCommit(ctx, spec); err != nil {
		return nil, err
	}
	transport, err := h.openTransport(ctx, spec, sink)
	if err != nil {
		return nil, h.masker.For(spec.Owner).Error(err)
	}
	return transport, nil
}

// openTransport has a case for each way of reaching a server. A new way is a launch.Kind, an upstream.Transport,
// and the case here that joins them.
func (h *Host) openTransport(ctx context.Context, spec *launch.Spec, sink upstream.Sink) (upstream.Transport, error) {
	dirs := h.options.Dirs
	switch spec.Kind() {
	case launch.Process:
		child, err := h.spawn(ctx, spec)
		if err != nil {
			return nil, err
		}
		return upstream.Pipe(child, child.Stdin, child.Stdout, h.logOf(spec), sink), nil

	case launch.Remote:
		return remote.Dial(spec, h.logins(spec), h.HeadersCommand(spec), sink)

	case launch.Builtin:
		server, closed, err := builtin.Open(spec, dirs, h.reachOf(spec))
		if err != nil {
			return nil, err
		}
		return upstream.InProcess(server, closed, sink), nil

	case launch.OpenAPI:
		server, closed, err := openapi.New(ctx, spec)
		if err != nil {
			return nil, err
		}
		return upstream.InProcess(server, closed, sink), nil
	}
	return nil, fmt.Errorf("no transport reaches a server of kind %q", spec.Kind())
}

func (h *Host) logins(spec *launch.Spec) *oauth.Logins {
	return oauth.NewLogins(h.options.Dirs, secret.Open(h.options.Dirs, spec.Caller.Env), h.masker)
}
