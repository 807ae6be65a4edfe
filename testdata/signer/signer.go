// Package signer is the half of an OpenID provider that a resource server sees: metadata, keys, and tokens of any shape.
package signer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// Audience is that of every token, unless its claims name another.
const Audience = "https://aura.example/gateway/mcp"

// Claims are laid over those of a valid access token. A nil removes one.
type Claims map[string]any

// A Signer is an [http.Handler], to be served at its URL.
type Signer struct {
	URL     string
	Down    atomic.Bool  // it answers 503
	Fetches atomic.Int64 // of its metadata

	key atomic.Pointer[jose.JSONWebKey]
}

// New returns a signer with one key.
func New(url string) *Signer {
	s := &Signer{URL: url}
	s.Rotate()
	return s
}

// Start returns a signer that serves its keys on loopback until the test ends.
func Start(t *testing.T) *Signer {
	t.Helper()
	provider := httptest.NewUnstartedServer(nil)
	s := New("http://" + provider.Listener.Addr().String())
	provider.Config.Handler = s
	provider.Start()
	t.Cleanup(provider.Close)
	return s
}

// Rotate replaces the key.
func (s *Signer) Rotate() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	s.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Use: "sig"})
}

func (s *Signer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var document any = map[string]any{"keys": []any{map[string]string{"kty": "unheard of"}, s.key.Load().Public()}}
	if r.URL.Path != "/keys" {
		s.Fetches.Add(1)
		document = map[string]string{"issuer": s.URL, "jwks_uri": s.URL + "/keys"}
	}
	if s.Down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	_ = json.NewEncoder(w).Encode(document)
}

// Sign returns a token that lasts an hour.
func (s *Signer) Sign(claims Claims) string { return s.SignAs("JWT", claims) }

// SignAs is Sign with another type in the header.
func (s *Signer) SignAs(kind string, claims Claims) string {
	all := jwt.MapClaims{
		"iss": s.URL, "aud": Audience, "sub": "1", "scope": "mcp", "jti": rand.Text(),
		"exp": time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	key := s.key.Load()
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, all)
	token.Header["kid"], token.Header["typ"] = key.KeyID, kind
	signed, err := token.SignedString(key.Key)
	if err != nil {
		panic(err)
	}
	return signed
}
