// Package signon makes the gateway an OAuth resource server: it accepts one OpenID provider's access tokens, gives
// each person what their roles allow, and tells clients where to sign in.
package signon

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"aura/resolver"
	"aura/runtime/secret/token"
)

// Options say whose tokens are accepted, and how they are read.
type Options struct {
	Issuer   string
	Audience string
	Scopes   []string // what clients are told to ask for; may be empty

	GroupClaims []string // the claims that hold a person's groups, all of which count; empty for the usual ones
	NameClaim   string   // empty for the usual ones

	Project string
	Plan    func() *resolver.Plan // the project's, as it is now
	Client  *http.Client          // reaches the provider
	Log     *slog.Logger
}

// Provider checks one OpenID provider's tokens. It implements [token.People], and is safe for concurrent use.
type Provider struct {
	options   Options
	audiences []string
	keys      *keySource
}

// New returns a provider. It fetches its keys when a token needs them, or sooner if [Provider.Run] is called.
func New(options Options) *Provider {
	return &Provider{options: options, audiences: audiencesOf(options.Audience), keys: newKeySource(options)}
}

// Run keeps the provider's keys up to date until ctx ends, so that a withdrawn key stops working.
func (p *Provider) Run(ctx context.Context) { p.keys.run(ctx) }

// A person is what a verified token says.
type person struct {
	token.Identity // with no capabilities

	subject      string
	lacksGroups  bool // the provider left the groups out, because there are too many
	latestAccess atomic.Pointer[access]
}

// access is what a person may do under one plan.
type access struct {
	plan *resolver.Plan
	who  token.Identity
}

// Identify returns who an access token speaks for, with what their roles give them now.
func (p *Provider) Identify(ctx context.Context, text, hash string) (token.Identity, error) {
	found := p.keys.current().verified.get(hash)
	if found == nil {
		var err error
		found, err = p.verify(ctx, text, hash)
		if err != nil {
			return token.Identity{}, err
		}
	}
	if found.Expired(time.Now()) {
		return token.Identity{}, errExpired
	}

	plan := p.options.Plan()
	latest := found.latestAccess.Load()
	if latest == nil || latest.plan != plan {
		latest = &access{plan, withRoles(found.Identity, plan)}
		found.latestAccess.Store(latest)
	}
	if len(latest.who.Can) == 0 {
		return token.Identity{}, found.refusal()
	}
	return latest.who, nil
}

// Holds reports whether a person's roles still give them what they had. A session outlives the token that opened it,
// so the token's expiry does not count.
func (p *Provider) Holds(who token.Identity) bool {
	return withRoles(who, p.options.Plan()).SameAccess(who)
}

// withRoles gives an identity the union of the roles that its groups have, and nothing else.
func withRoles(who token.Identity, plan *resolver.Plan) token.Identity {
	who.Can = nil
	who.Held = nil
	isMember := func(group string) bool { return slices.Contains(who.Groups, group) }
	for _, role := range plan.Roles {
		if !slices.ContainsFunc(role.Groups, isMember) {
			continue
		}
		var can []token.Capability
		for _, name := range role.Can {
			can = append(can, token.Capability(name))
		}
		var reach []string
		for _, name := range role.Toolsets {
			// Trust covers what a role's names stand for, so they are read against the plan.
			if _, isToolset := plan.Toolsets[name]; !isToolset {
				name = token.ServerPrefix + name
			}
			reach = append(reach, name)
		}
		who.Grant(can, reach)
	}
	return who
}

// refusal says why a person has no role.
func (p *person) refusal() error {
	advice := `ask an administrator to name one of your groups under "roles", and to trust that`
	switch {
	case p.lacksGroups:
		advice = "you are in too many groups for the provider to list them; " +
			"ask an administrator to send app roles, or only the groups that are assigned to this application"
	case len(p.Groups) == 0:
		advice = "your token names no groups; an administrator can add them, or say where they are with --groups-claim"
	}
	return &token.Refusal{
		Status: http.StatusForbidden,
		Reason: fmt.Sprintf("%s has signed in, but has no role here: %s", p.Name, advice),
	}
}

var (
	errExpired     = invalid("it has expired")
	errUnavailable = &token.Refusal{
		Status: http.StatusServiceUnavailable,
		Reason: "aura cannot get the sign-on provider's keys, and its log says why; try again",
	}
)

// invalid refuses a token. The reason must hold nothing of the token, since it is logged.
func invalid(reason string) error {
	return &token.Refusal{Status: http.StatusUnauthorized, Reason: "the token is refused: " + reason}
}
