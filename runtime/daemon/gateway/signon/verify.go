package signon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"aura/runtime/secret/token"
)

const (
	largestToken = 32 << 10
	// clockSkew is how far the provider's clock may be ahead. Expiry gets no such allowance.
	clockSkew = time.Minute
)

// algorithms are those with a public key. With a shared one, whoever can check a token could make one.
func algorithms() []jose.SignatureAlgorithm {
	return []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
		jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
}

// verify checks a token that has not been seen before, and remembers it under its hash.
func (p *Provider) verify(ctx context.Context, text, hash string) (*person, error) {
	if len(text) > largestToken {
		return nil, invalid("it is over the limit of 32 KiB")
	}
	parsed, err := jwt.ParseSigned(text, algorithms())
	if err != nil {
		return nil, invalid("it is not a JWT signed with a public key")
	}
	var standard jwt.Claims
	var all claims
	keys := p.keys.current()
	signed := keys.open(parsed, &standard, &all)
	if !signed {
		keys = p.keys.refresh(ctx, keys)
		signed = keys.open(parsed, &standard, &all)
	}
	switch {
	case !signed && keys.failed:
		return nil, errUnavailable
	case !signed:
		return nil, invalid("none of the provider's keys signed it, or its claims are malformed")
	}
	if err := p.checkStandard(standard, keys.issuer); err != nil {
		return nil, err
	}
	if err := all.checkKind(parsed.Headers[0]); err != nil {
		return nil, err
	}

	found := p.personOf(standard, all)
	keys.verified.add(hash, found)
	p.options.Log.Info("verified a token",
		"person", found.Name, "subject", found.subject, "key", found.Key, "groups", found.Groups)
	return found, nil
}

// checkStandard checks whom a token is from, for and about, and when it holds.
func (p *Provider) checkStandard(standard jwt.Claims, issuer string) error {
	for i, audience := range standard.Audience {
		standard.Audience[i] = canonical(audience)
	}
	expected := jwt.Expected{Issuer: issuer, AnyAudience: p.audiences, Time: time.Now()}
	err := standard.ValidateWithLeeway(expected, clockSkew)
	switch {
	case errors.Is(err, jwt.ErrInvalidIssuer):
		return invalid("its issuer is not " + issuer)
	case errors.Is(err, jwt.ErrInvalidAudience):
		return invalid("its audience is not " + p.options.Audience)
	case errors.Is(err, jwt.ErrExpired):
		return errExpired
	case err != nil:
		return invalid("it is not valid yet; the clock of aura or of the provider may be wrong")
	case standard.Expiry == nil:
		return invalid("it never expires")
	case standard.Subject == "":
		return invalid("it has no subject")
	}
	return nil
}

func (p *Provider) personOf(standard jwt.Claims, all claims) *person {
	key := sha256.Sum256([]byte(standard.Issuer + "\x00" + standard.Subject))
	return &person{
		Identity: token.Identity{
			Name:     all.name(p.options.NameClaim),
			Project:  p.options.Project,
			Expires:  standard.Expiry.Time(),
			Key:      hex.EncodeToString(key[:]),
			SignedIn: true,
			Groups:   all.groups(p.options.GroupClaims),
		},
		subject:     standard.Subject,
		lacksGroups: all.lacksGroups(),
	}
}

// checkKind refuses all but a bearer access token. A provider signs its other tokens with the same keys, and an ID
// token has the same audience where the client and the API are one application.
func (c claims) checkKind(header jose.Header) error {
	declared, _ := header.ExtraHeaders[jose.HeaderType].(string)
	declared = strings.TrimPrefix(strings.ToLower(declared), "application/")
	// Keycloak and Cognito each state the kind in a claim.
	stated := strings.ToLower(cmp.Or(c.text("typ"), c.text("token_use")))
	statedAccess := stated == "bearer" || stated == "access"

	// Few providers write at+jwt, as RFC 9068 asks. The others' access tokens are known by claims that ID tokens lack.
	markedOther := c.has("at_hash", "c_hash") || stated != "" && !statedAccess
	markedAccess := c.has("scope", "scp", "client_id", "azpacr", "appidacr") || statedAccess
	plain := declared == "" || declared == "jwt"
	isAccess := declared == "at+jwt" || plain && markedAccess && !markedOther
	switch {
	case c.has("cnf"):
		return invalid("it is bound to a key, and aura takes only bearer tokens")
	case !isAccess:
		return invalid("it is not an access token; an ID token is for the client alone")
	}
	return nil
}
