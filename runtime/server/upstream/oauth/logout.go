package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"aura/config/network"
	"aura/runtime/secret"
)

// LoggedOut is the outcome of a logout.
type LoggedOut struct {
	Had        bool  // there was a login
	NotRevoked error // why its tokens may still be valid, if they may
}

// Logout forgets the login, and then asks its issuer to revoke it. Running servers stop sending its token at once.
func (a *Account) Logout(ctx context.Context) (LoggedOut, error) {
	all, err := a.logins.index.Read()
	if err != nil {
		return LoggedOut{}, err
	}
	known := all.Servers[a.key]
	out := LoggedOut{Had: all.Serials[known.Grant] != ""}
	var g grant
	if out.Had {
		unlock, err := a.logins.lock(known.Grant)
		if err != nil {
			return LoggedOut{}, err
		}
		defer unlock()
		g, out.NotRevoked = a.logins.load(known.Grant)
		err = a.logins.secrets.Remove(secret.OAuth, known.Grant)
		if err != nil && !errors.Is(err, secret.ErrNotFound) {
			return LoggedOut{}, err
		}
	}
	err = a.logins.update(func(all *index) {
		delete(all.Servers, a.key)
		delete(all.Serials, known.Grant)
	})
	if err != nil {
		return LoggedOut{}, err
	}
	if g.Access == "" && g.Refresh == "" {
		return out, nil
	}
	if err := a.revoke(ctx, known.Issuer, g); err != nil {
		out.NotRevoked = a.logins.masker.Error(err)
	}
	return out, nil
}

// revoke ends a grant at its issuer, as RFC 7009 describes.
func (a *Account) revoke(ctx context.Context, issuer string, g grant) error {
	client := a.issuerClient(&metadataReader{account: a})
	metadata, err := auth.GetAuthServerMetadata(ctx, issuer, client)
	if err != nil {
		return err
	}
	if metadata == nil || metadata.RevocationEndpoint == "" {
		return fmt.Errorf("%s offers no way to revoke them", issuer)
	}
	endpoint := metadata.RevocationEndpoint
	if address, err := url.Parse(endpoint); err != nil || !network.IsSecure(address) {
		return fmt.Errorf("%s takes revocations only without https", issuer)
	}
	if g.Refresh == "" {
		return g.revoke(ctx, client, endpoint, "access_token", g.Access)
	}
	if err := g.revoke(ctx, client, endpoint, "refresh_token", g.Refresh); err != nil {
		return err
	}
	// Most issuers have ended the access token with it, and some, such as Cognito, refuse to be sent one.
	_ = g.revoke(ctx, client, endpoint, "access_token", g.Access)
	return nil
}

// revoke ends one token. An issuer may want the client's secret in another place here than at its token endpoint,
// as Cognito does, so both are tried.
func (g *grant) revoke(ctx context.Context, client *http.Client, endpoint, kind, token string) error {
	form := func() url.Values { return url.Values{"token": {token}, "token_type_hint": {kind}} }
	inHeader := g.ClientSecret != "" && g.AuthStyle != oauth2.AuthStyleInParams
	err := g.post(ctx, client, endpoint, form(), inHeader)
	if _, unreachable := errors.AsType[*url.Error](err); err == nil || unreachable || g.ClientSecret == "" {
		return err
	}
	return g.post(ctx, client, endpoint, form(), !inHeader)
}

// post sends a form as the grant's client, whose id and secret go in a header or in the form.
func (g *grant) post(ctx context.Context, client *http.Client, endpoint string, form url.Values, inHeader bool) error {
	if !inHeader {
		form.Set("client_id", g.ClientID)
	}
	if !inHeader && g.ClientSecret != "" {
		form.Set("client_secret", g.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", typeForm)
	if inHeader {
		request.SetBasicAuth(url.QueryEscape(g.ClientID), url.QueryEscape(g.ClientSecret))
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf(
			"%s answered %d %s",
			request.URL.Host,
			response.StatusCode,
			http.StatusText(response.StatusCode),
		)
	}
	return nil
}
