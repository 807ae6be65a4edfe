package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"aura/runtime/server/launch"
)

const maxScopes = 200

// LoginError says that a server will not answer until the user has logged in to it.
type LoginError struct {
	Server string
	Scopes []string // those that it asks for, if it says
}

func (e *LoginError) Error() string {
	need := "a login"
	if len(e.Scopes) > 0 {
		need = fmt.Sprintf("a login that allows %.200q", strings.Join(e.Scopes, " "))
	}
	return "it needs " + need + e.Advice()
}

// Advice is the end of the message that is for a terminal.
func (e *LoginError) Advice() string { return "; run `aura mcp login " + e.Server + "`" }

// Account is the login of one server. It is safe for concurrent use.
type Account struct {
	logins *Logins
	spec   *launch.Spec
	client *http.Client
	key    string

	failure atomic.Pointer[error] // why the latest failed refresh did; see refresh

	mu     sync.Mutex
	name   string // of the grant; empty when not logged in
	serial string // the grant's serial in the index when it was read
	grant  grant
}

// Token returns the access token to send, refreshed if it is due, or "" when there is no login.
func (a *Account) Token(ctx context.Context) (string, error) {
	earlierFailure := a.failure.Load()
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reload(); err != nil {
		return "", err
	}
	if a.grant.due() {
		if err := a.refresh(ctx, a.grant.Access, earlierFailure); err != nil {
			return "", err
		}
	}
	return a.grant.Access, nil
}

// Renew replaces a token that the server has rejected with the given WWW-Authenticate headers.
// If that takes the user, the error is a [*LoginError].
func (a *Account) Renew(ctx context.Context, rejected string, challenge []string) error {
	earlierFailure := a.failure.Load()
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reload(); err != nil {
		return err
	}
	if a.grant.Access == rejected && a.grant.Refresh != "" {
		if err := a.refresh(ctx, rejected, earlierFailure); err != nil {
			return err
		}
	}
	if a.grant.Access == rejected || a.grant.Access == "" {
		return a.Challenged(challenge)
	}
	return nil
}

// reload reads the grant again if any process has changed it. The caller holds a.mu.
func (a *Account) reload() error {
	all, err := a.logins.index.Read()
	if err != nil {
		return err
	}
	name := all.Servers[a.key].Grant
	serial := all.Serials[name]
	if name == a.name && serial == a.serial {
		return nil
	}
	var g grant
	if serial != "" {
		g, err = a.logins.load(name)
		if err != nil {
			return err
		}
	}
	a.name = name
	a.serial = serial
	a.grant = g
	return nil
}

// refresh replaces the stale access token, unless another process has. Using a refresh token twice
// makes many servers revoke the whole login. The caller holds a.mu, and read earlierFailure
// from a.failure before it waited for that lock.
func (a *Account) refresh(ctx context.Context, stale string, earlierFailure *error) error {
	// A refresh that failed while this caller waited counts for it too. Otherwise each caller in turn would wait
	// for a server that does not answer.
	if latest := a.failure.Load(); latest != earlierFailure {
		return *latest
	}
	unlock, err := a.logins.lock(a.name)
	if err != nil {
		return err
	}
	defer unlock()
	g, err := a.logins.load(a.name)
	if err != nil {
		return err
	}
	a.grant = g
	if g.Access != stale || g.Refresh == "" {
		return nil
	}
	// oauth2.Config cannot name the resource when it refreshes, as MCP requires; this type can make any grant.
	request := clientcredentials.Config{
		ClientID:     g.ClientID,
		ClientSecret: g.ClientSecret,
		TokenURL:     g.TokenURL,
		AuthStyle:    g.AuthStyle,
		EndpointParams: url.Values{
			"grant_type":    {"refresh_token"},
			"refresh_token": {g.Refresh},
		},
	}
	setResource(request.EndpointParams, g.Resource)
	// A caller that gives up must not lose the new refresh token, which may by then be the only valid one.
	ctx = context.WithoutCancel(ctx)
	ctx = context.WithValue(ctx, oauth2.HTTPClient, a.issuerClient(bounded{a.client.Transport}))
	token, err := request.Token(ctx)
	switch {
	case err == nil:
		g.take(token)
	case isRevoked(err):
		g.Access, g.Refresh = "", ""
	default:
		err = fmt.Errorf("cannot refresh its login: %w", a.logins.masker.Error(err))
		a.failure.Store(&err)
		return err
	}
	a.grant = g
	return a.logins.save(a.name, g)
}

// isRevoked reports whether a refresh failed for good.
func isRevoked(err error) bool {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refused.ErrorCode == "temporarily_unavailable" || refused.ErrorCode == "server_error" {
		return false
	}
	switch refused.ErrorCode {
	case "invalid_grant", "invalid_refresh_token", "bad_refresh_token": // Slack and GitHub say theirs with 200
		return true
	}
	status := refused.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized
}

// Challenged notes what the server asks for, so that the next login includes it, and returns a [*LoginError].
func (a *Account) Challenged(challenge []string) error {
	metadata, scopes := readChallenge(challenge)
	if strings.Contains(metadata, "?") {
		metadata = "" // it may repeat a key from the server's URL
	}
	need := &LoginError{Server: a.spec.Server.Name, Scopes: scopes}
	if metadata == "" && len(scopes) == 0 {
		return need
	}
	// If this cannot be stored, the login still finds most of it out for itself.
	_ = a.logins.update(func(all *index) {
		known := all.Servers[a.key]
		known.Metadata = metadata
		known.Wanted = union(known.Wanted, scopes)
		all.Servers[a.key] = known
	})
	return need
}

func readChallenge(headers []string) (metadata string, scopes []string) {
	challenges, _ := oauthex.ParseWWWAuthenticate(headers)
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return c.Params["resource_metadata"], strings.Fields(c.Params["scope"])
		}
	}
	return "", nil
}

// union merges lists of scopes. It stops at one over maxScopes, so that the caller can tell that there were too many.
func union(lists ...[]string) []string {
	var all []string
	for _, scope := range slices.Concat(lists...) {
		if len(all) <= maxScopes && !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}
