package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"aura/config"
	"aura/config/fsys/reserve"
	"aura/runtime/project"
	"aura/runtime/router/catalogue"
	"aura/runtime/secret/token"
)

// TokenOps manage the bearer tokens of HTTP clients.
type TokenOps struct {
	List   Op[TokensInput, TokensOutput]
	Create Op[CreateTokenInput, CreateTokenOutput]
	Revoke Op[RevokeTokenInput, struct{}]
}

type tokenService struct{ *Service }

func (s tokenService) operations(t *Table) TokenOps {
	return TokenOps{
		List: add(t, s.Tokens, Operation{
			Name:     "tokens",
			Summary:  "List the project's HTTP tokens.",
			Needs:    Owner,
			ReadOnly: true,
		}),
		Create: add(t, s.CreateToken, Operation{
			Name:    "token_create",
			Summary: "Make a token with which an HTTP client reaches the project.",
			Needs:   Owner,
		}),
		Revoke: add(t, s.RevokeToken, Operation{
			Name:    "token_revoke",
			Summary: "End a token, and the sessions that it opened.",
			Needs:   Owner,
		}),
	}
}

// TokenProject is the project that tokens made in dir belong to. Outside any project, that is dir itself.
func (s *Service) TokenProject(dir string) string {
	loaded := config.Load(dir, s.Dirs)
	_ = loaded.Identity.Claim() // the key serves unclaimed too, and a revocation must not depend on this
	return cmp.Or(loaded.Project, loaded.Folder, loaded.Dir)
}

// TokensInput says whose tokens are meant.
type TokensInput struct {
	All bool `json:"all,omitzero" jsonschema:"Those of every project."`
}

// TokensOutput lists tokens, without their text.
type TokensOutput struct {
	Tokens []token.Record `json:"tokens"`
}

// Tokens lists tokens.
func (s tokenService) Tokens(_ context.Context, caller Caller, in TokensInput) (TokensOutput, error) {
	list, err := token.Open(s.Dirs).List(s.tokenScope(caller, in))
	return TokensOutput{list}, err
}

func (s tokenService) tokenScope(caller Caller, in TokensInput) string {
	if in.All {
		return ""
	}
	return s.TokenProject(caller.Dir)
}

// CreateTokenInput describes a new token.
type CreateTokenInput struct {
	Name string   `json:"name" jsonschema:"The identity that the audit will show."`
	Can  []string `json:"can,omitzero" jsonschema:"Any of read, call, operate and configure. By default, read and call."`
	// Expires is in the form of [config.ParseAge].
	Expires  string   `json:"expires,omitzero" jsonschema:"How long it lasts, such as 12h or 30d. By default, until it is revoked."`
	Toolsets []string `json:"toolsets,omitzero" jsonschema:"The toolsets or servers that it reaches. By default, all."`
}

// CreateTokenOutput holds the only copy of a new token.
type CreateTokenOutput struct {
	Token    string             `json:"token"`
	Name     string             `json:"name"`
	Project  string             `json:"project"`
	Can      []token.Capability `json:"can"`
	Expires  time.Time          `json:"expires,omitzero"`
	Toolsets []string           `json:"toolsets,omitempty"`
}

// CreateToken makes a token for the caller's project.
func (s tokenService) CreateToken(ctx context.Context, caller Caller, in CreateTokenInput) (CreateTokenOutput, error) {
	can, err := token.ParseCapabilities(strings.Join(in.Can, ","))
	if err != nil {
		return CreateTokenOutput{}, &Error{Kind: Invalid, Err: err}
	}
	who := token.Identity{Name: in.Name, Project: s.TokenProject(caller.Dir), Can: can}
	now := time.Now()
	if in.Expires != "" {
		lifetime, err := config.ParseAge(in.Expires)
		if err != nil || lifetime == 0 {
			return CreateTokenOutput{}, Errorf(
				Invalid,
				"a token cannot last %.40q; give a time such as 12h or 30d",
				in.Expires,
			)
		}
		who.Expires = now.Add(lifetime).UTC().Round(time.Second)
	}
	reach, err := s.reachOf(ctx, caller, in.Toolsets)
	if err != nil {
		return CreateTokenOutput{}, err
	}
	made, err := token.Open(s.Dirs).Create(who, now, reach...)
	if err != nil {
		return CreateTokenOutput{}, err
	}
	return CreateTokenOutput{made.Reveal(), who.Name, who.Project, can, who.Expires, reach}, nil
}

// reachOf returns toolsets and servers as [token.Held] lists them. A name that is both means the toolset.
func (s tokenService) reachOf(ctx context.Context, caller Caller, names []string) ([]string, error) {
	if names == nil {
		return nil, nil
	}
	if len(names) == 0 {
		return nil, Errorf(Invalid, "name a toolset, or leave toolsets out for a token that reaches everything")
	}
	loaded, err := project.Load(ctx, s.request(caller))
	if err != nil {
		return nil, err
	}
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	plan := loaded.Plan
	var reach []string
	for _, name := range names {
		_, isToolset := plan.Toolsets[name]
		server := strings.TrimPrefix(name, token.ServerPrefix)
		switch {
		case isToolset:
			reach = append(reach, name)
		case plan.Server(server) != nil:
			reach = append(reach, token.ServerPrefix+server)
		default:
			known := slices.AppendSeq(serverNames(plan.Servers), maps.Keys(plan.Toolsets))
			return nil, &Error{Kind: NotFound, Err: catalogue.Unknown("toolset", name, known)}
		}
	}
	return reach, nil
}

// RevokeTokenInput names a token.
type RevokeTokenInput struct {
	Name string `json:"name"`
	All  bool   `json:"all,omitzero" jsonschema:"In every project."`
}

// RevokeToken ends a token.
func (s tokenService) RevokeToken(_ context.Context, caller Caller, in RevokeTokenInput) (struct{}, error) {
	return struct{}{}, reserve.Spend(s.Dirs.State, func() error {
		return token.Open(s.Dirs).Revoke(s.tokenScope(caller, TokensInput{in.All}), in.Name)
	})
}
