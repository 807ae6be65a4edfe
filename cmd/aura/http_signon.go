package main

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"aura/runtime/daemon/gateway/signon"
	"aura/runtime/secret"
	"aura/runtime/server/upstream/remote"
)

// signOnFlags are the flags of serve --http that concern single sign-on. The others need --issuer, which comes first.
func signOnFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:  "issuer",
			Usage: "with --http: let people sign in at the OpenID provider at `URL`, with what \"roles\" gives them",
		},
		&cli.StringFlag{
			Name:  "audience",
			Usage: "with --issuer: accept only access tokens for `AUDIENCE`, usually the URL that clients connect to",
		},
		&cli.StringSliceFlag{Name: "scope", Usage: "with --issuer: tell clients to ask for this `LIST` of scopes"},
		&cli.StringSliceFlag{
			Name: "groups-claim",
			Usage: "with --issuer: read groups from this `LIST` of claims or dotted paths, " +
				"in place of groups, roles, realm_access.roles and cognito:groups",
		},
		&cli.StringFlag{
			Name: "name-claim",
			Usage: "with --issuer: name people by this `CLAIM`, " +
				"in place of the first of email, preferred_username, upn, username and sub",
		},
	}
}

// checkSignOnFlags refuses flags that would leave sign-on off, or open wider than was meant.
func (c *invocation) checkSignOnFlags() error {
	if !c.flags.IsSet("issuer") {
		for _, flag := range signOnFlags() {
			if name := flag.Names()[0]; c.flags.IsSet(name) {
				return c.usagef("--%s needs --issuer", name)
			}
		}
		return nil
	}
	if err := signon.CheckAddress(c.flags.String("issuer")); err != nil {
		return c.usagef("--issuer %v", err)
	}
	switch {
	case c.flags.Bool("no-auth"):
		return c.usagef("--no-auth lets everyone in, so it cannot go with --issuer")
	case c.flags.String("audience") == "":
		return c.usagef("--issuer needs --audience, such as https://aura.example.com/gateway/mcp")
	case c.flags.IsSet("groups-claim") && len(c.list("groups-claim")) == 0:
		return c.usagef("--groups-claim names nothing")
	case slices.Contains(c.scopes(), "offline_access"): // as the MCP specification asks
		return c.usagef("leave offline_access out of --scope: a client that needs it asks for it by itself")
	}
	return nil
}

// scopes returns those of --scope, which may be set apart by commas or by spaces.
func (c *invocation) scopes() []string { return strings.Fields(strings.Join(c.list("scope"), " ")) }

// startSignOn returns the provider that the flags name, which follows the project's roles and its own keys.
func (c *invocation) startSignOn(project string, log *slog.Logger) (*signon.Provider, error) {
	env := map[string]secret.Value{}
	for name, value := range c.env {
		env[name] = secret.New(value)
	}
	client, err := remote.NewClient(env)
	if err != nil {
		return nil, err
	}
	plan := c.service.Host.Follow(c.ctx, project, c.env)
	if len(plan().Roles) == 0 {
		log.Warn("no role is in effect, so everyone who signs in is refused; add \"roles\", and run `aura trust`")
	}
	provider := signon.New(signon.Options{
		Issuer:      c.flags.String("issuer"),
		Audience:    c.flags.String("audience"),
		Scopes:      c.scopes(),
		GroupClaims: c.list("groups-claim"),
		NameClaim:   c.flags.String("name-claim"),
		Project:     project,
		Plan:        plan,
		Client:      client,
		Log:         log,
	})
	go provider.Run(c.ctx)
	return provider, nil
}
