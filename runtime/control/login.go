package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"aura/runtime/host"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream/oauth"
	"aura/runtime/server/upstream/remote"
)

// LoginOps keep the OAuth logins of remote servers.
type LoginOps struct {
	Login  Op[LoginInput, struct{}]
	Logout Op[LogoutInput, LogoutOutput]
}

type loginService struct{ *Service }

func (s loginService) operations(t *Table) LoginOps {
	// No command uses these two, since a terminal has the whole of a login in one.
	add(t, s.StartLogin, Operation{
		Name:    "login_start",
		Summary: "Begin the OAuth login to a remote server, and get the page that the user must open.",
		Needs:   Owner,
		Runs:    InDaemon,
	})
	add(t, s.EndLogin, Operation{
		Name:    "login_end",
		Summary: "Wait for a login that has begun, or cancel it, and get the server's state afterwards.",
		Needs:   Owner,
		Runs:    InDaemon,
	})
	return LoginOps{
		Login: cliOnly(s.Login, HereWithHost),
		Logout: add(t, s.Logout, Operation{
			Name:    "logout",
			Summary: "Revoke and forget the login to a remote server.",
			Needs:   Owner,
			Runs:    HereWithHost,
		}),
	}
}

// loginTimeout is how long the user has to finish in the browser.
const loginTimeout = 10 * time.Minute

// LoginInput names a remote server, and the browser in which the user logs in to it.
type LoginInput struct {
	Server  string
	Browser oauth.Browser
}

// Login takes the user through a server's OAuth login.
func (s loginService) Login(ctx context.Context, caller Caller, in LoginInput) (struct{}, error) {
	spec, logins, err := s.remoteServer(ctx, caller, in.Server)
	if err != nil {
		return struct{}{}, err
	}
	tooLate := errors.New("the browser did not come back within 10 minutes")
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, tooLate)
	defer cancel()
	if err := remote.Login(ctx, spec, logins, s.Host.HeadersCommand(spec), in.Browser); err != nil {
		return struct{}{}, fmt.Errorf("cannot log in to %s: %w", in.Server, err)
	}
	return struct{}{}, nil
}

// LogoutInput names a remote server.
type LogoutInput struct {
	Server string `json:"server" jsonschema:"The remote server."`
}

// LogoutOutput says whether there was a login to forget.
type LogoutOutput struct {
	Had bool `json:"had"`
	// NotRevoked says why its tokens may still be valid, if they may.
	NotRevoked string `json:"notRevoked,omitzero"`
}

// Logout forgets a server's login, and revokes it.
func (s loginService) Logout(ctx context.Context, caller Caller, in LogoutInput) (LogoutOutput, error) {
	spec, logins, err := s.remoteServer(ctx, caller, in.Server)
	if err != nil {
		return LogoutOutput{}, err
	}
	result, err := remote.Logout(ctx, spec, logins)
	out := LogoutOutput{Had: result.Had}
	if result.NotRevoked != nil {
		out.NotRevoked = result.NotRevoked.Error()
	}
	if out.Had && s.Daemon != nil {
		s.reconnect(ctx, caller, in.Server)
	}
	return out, err
}

// reconnect drops a server's sessions and failures, which belong to its earlier login.
func (s loginService) reconnect(ctx context.Context, caller Caller, name string) host.Server {
	return s.settled(ctx, caller, s.Host.Restart(ctx, caller.Dir, caller.Env, name, caller.Confined), name)
}

func (s loginService) remoteServer(
	ctx context.Context,
	caller Caller,
	name string,
) (*launch.Spec, *oauth.Logins, error) {
	if name == "" {
		return nil, nil, Errorf(Invalid, "name a server")
	}
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	servers, err := pickServers(caller, snapshot, name)
	if err != nil {
		return nil, nil, err
	}
	spec, err := snapshot.Spec(servers[0])
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	if spec.URL.Reveal() == "" || spec.Document != "" {
		return nil, nil, Errorf(
			Invalid,
			"%s is not a remote MCP server, so it has no login; give it a key with `aura secret set NAME` and {secret:NAME}",
			name,
		)
	}
	return spec, oauth.NewLogins(s.Dirs, secret.Open(s.Dirs, snapshot.Env), secret.NewMasker(spec.Secrets...)), nil
}
