// Package oauth logs the user in to remote servers, and keeps those logins fresh across processes.
// The protocol is the official Go SDK's and x/oauth2's; this package stores and shares what they obtain.
package oauth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/home"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
)

const formatVersion = 1

// Logins are all of a user's logins.
type Logins struct {
	index   atomicfile.State[index]
	secrets *secret.Store
	masker  *secret.Masker
}

// index holds nothing secret. It is read at each request, which the OS keyring would be too slow for.
type index struct {
	Servers map[string]server `json:"servers"` // by a hash of the URL and client
	Serials map[string]string `json:"serials"` // by grant; each changes whenever its grant does
}

// server is what has been learnt about one URL.
type server struct {
	Grant    string   `json:"grant,omitempty"` // a hash of the issuer and resource, which names the secret
	Issuer   string   `json:"issuer,omitempty"`
	Metadata string   `json:"metadata,omitempty"` // where its last challenge said that its metadata is
	Wanted   []string `json:"wanted,omitempty"`   // the scopes that it has asked for since the last login
}

// grant is one login, as the secret store holds it.
type grant struct {
	Version      int              `json:"version"`
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
	Access       string           `json:"access"`
	Refresh      string           `json:"refresh,omitempty"`
	RenewAt      time.Time        `json:"renewAt,omitzero"`
}

// NewLogins returns the logins kept in secrets. Each token that is used is added to masker.
func NewLogins(dirs home.Dirs, secrets *secret.Store, masker *secret.Masker) *Logins {
	path := filepath.Join(dirs.State, "logins.json")
	return &Logins{atomicfile.State[index]{Path: path, Version: formatVersion}, secrets, masker}
}

// Account returns the login of one server, which is reached with client.
func (l *Logins) Account(spec *launch.Spec, client *http.Client) *Account {
	return &Account{logins: l, spec: spec, client: client, key: fsys.ShortDigest(spec.URL.Reveal(), spec.ClientID)}
}

// Has reports whether a login to a server is stored. It does not open the keyring.
func (l *Logins) Has(spec *launch.Spec) bool {
	all, _ := l.index.Read() // the server's next request reports an index that cannot be read
	return all.Serials[all.Servers[l.Account(spec, nil).key].Grant] != ""
}

// lock keeps other processes from changing a grant.
func (l *Logins) lock(name string) (unlock func(), err error) {
	return atomicfile.Lock(filepath.Join(filepath.Dir(l.index.Path), "login-"+name), 0o600)
}

func (l *Logins) update(change func(*index)) error {
	return l.index.Update(func(all *index) error {
		if all.Servers == nil {
			all.Servers = map[string]server{}
		}
		if all.Serials == nil {
			all.Serials = map[string]string{}
		}
		change(all)
		return nil
	})
}

// load returns the zero grant when there is none.
func (l *Logins) load(name string) (grant, error) {
	stored, err := l.secrets.Get(secret.OAuth, name)
	if errors.Is(err, secret.ErrNotFound) {
		return grant{}, nil
	}
	if err != nil {
		return grant{}, err
	}
	var g grant
	damaged := json.Unmarshal([]byte(stored.Reveal()), &g) != nil
	switch {
	case g.Version > formatVersion:
		return grant{}, &atomicfile.NewerError{Path: "the stored login", Found: g.Version, Known: formatVersion}
	case damaged:
		return grant{}, nil // logging in again replaces it
	}
	l.mask(g)
	return g, nil
}

// save stores a grant and has every process read it again. The caller holds its lock.
func (l *Logins) save(name string, g grant) error {
	g.Version = formatVersion
	l.mask(g)
	data, err := json.Marshal(g)
	if err != nil {
		return err
	}
	if _, err := l.secrets.Set(secret.OAuth, name, secret.New(string(data))); err != nil {
		return fmt.Errorf("cannot store the login: %w", err)
	}
	return l.update(func(all *index) { all.Serials[name] = rand.Text() })
}

func (l *Logins) mask(g grant) {
	l.masker.Add(secret.New(g.Access), secret.New(g.Refresh), secret.New(g.ClientSecret))
}

// due reports whether the access token should be refreshed now, and can be.
func (g *grant) due() bool {
	return g.Refresh != "" && !g.RenewAt.IsZero() && time.Now().After(g.RenewAt)
}

// take puts a new token in the grant, to be renewed a little before it expires.
func (g *grant) take(token *oauth2.Token) {
	g.Access = token.AccessToken
	g.RenewAt = time.Time{}
	if token.RefreshToken != "" {
		g.Refresh = token.RefreshToken
	}
	if !token.Expiry.IsZero() {
		margin := min(30*time.Second, time.Until(token.Expiry)/4)
		g.RenewAt = token.Expiry.Add(-margin)
	}
}
