package control

import (
	"context"
	"fmt"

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

func (s loginService) operations() LoginOps {
	return LoginOps{
		Login:  cliOnly(s.Login, HereWithHost),
		Logout: cliOnly(s.Logout, HereWithHost),
	}
}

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
	if err := remote.Login(ctx, spec, logins, s.Host.HeadersCommand(spec), in.Browser); err != nil {
		return struct{}{}, fmt.Errorf("cannot log in to %s: %w", in.Server, err)
	}
	return struct{}{}, nil
}

// LogoutInput names a remote server.
type LogoutInput struct {
	Server string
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
	return out, err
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
