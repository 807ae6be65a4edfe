package signon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"

	"aura/config/network"
)

const (
	// renewEvery is how long a key that the provider has withdrawn may still be accepted.
	renewEvery = 5 * time.Minute
	// Anyone can send a token that names an unknown key, so such tokens cause only this many fetches.
	fetchBurst = 3
	fetchEvery = 5 * time.Second

	fetchTimeout    = 5 * time.Second
	largestDocument = 1 << 20
)

// keySet is the provider's keys as last fetched, and the tokens that they have verified.
type keySet struct {
	issuer   string // as the provider writes it
	document []byte
	keys     []jose.JSONWebKey
	verified *verified
	failed   bool // the latest fetch failed, so these may be out of date
}

// open reports whether one of the keys signed a token, and if so decodes its claims.
func (s *keySet) open(parsed *jwt.JSONWebToken, standard *jwt.Claims, all *claims) bool {
	header := parsed.Headers[0]
	for _, key := range s.keys {
		named := header.KeyID == "" || header.KeyID == key.KeyID
		suited := key.Algorithm == "" || key.Algorithm == header.Algorithm
		if named && suited && parsed.Claims(key, standard, all) == nil {
			return true
		}
	}
	return false
}

// keySource fetches a provider's keys. While the provider is down, the last ones stay in use.
type keySource struct {
	options  Options
	latest   atomic.Pointer[keySet]
	fetching sync.Mutex
	onDemand *rate.Limiter
}

func newKeySource(options Options) *keySource {
	k := &keySource{options: options, onDemand: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	k.latest.Store(&keySet{issuer: options.Issuer, verified: newVerified(), failed: true})
	return k
}

func (k *keySource) current() *keySet { return k.latest.Load() }

func (k *keySource) run(ctx context.Context) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		k.fetching.Lock()
		k.update(ctx)
		k.fetching.Unlock()
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			k.current().verified.forgetExpired(now)
		}
	}
}

// refresh returns newer keys than those seen, if there are any or they may be fetched now.
func (k *keySource) refresh(ctx context.Context, seen *keySet) *keySet {
	k.fetching.Lock()
	defer k.fetching.Unlock()
	if k.current() == seen && k.onDemand.Allow() {
		k.update(context.WithoutCancel(ctx)) // other requests wait for this fetch
	}
	return k.current()
}

// update fetches the keys. The caller holds k.fetching.
func (k *keySource) update(ctx context.Context) {
	last := k.current()
	next, err := k.fetch(ctx)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		k.options.Log.Warn("cannot get the sign-on provider's keys", "issuer", k.options.Issuer, "error", err)
		next = new(*last)
		next.failed = true
	case bytes.Equal(next.document, last.document):
		next.verified = last.verified
	default: // a key may have been withdrawn, so every token is verified again
		k.options.Log.Info("got the sign-on provider's keys", "issuer", next.issuer, "keys", len(next.keys))
	}
	k.latest.Store(next)
}

func (k *keySource) fetch(ctx context.Context) (*keySet, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	issuer := strings.TrimSuffix(k.options.Issuer, "/")
	if _, err := k.get(ctx, issuer+"/.well-known/openid-configuration", &metadata); err != nil {
		return nil, err
	}
	if strings.TrimSuffix(metadata.Issuer, "/") != issuer {
		return nil, fmt.Errorf("the provider calls itself %.200q; --issuer must be the same", metadata.Issuer)
	}
	if err := CheckAddress(metadata.Keys); err != nil {
		return nil, fmt.Errorf("the provider's jwks_uri %w", err)
	}

	var listed struct {
		Keys []json.RawMessage `json:"keys"`
	}
	document, err := k.get(ctx, metadata.Keys, &listed)
	if err != nil {
		return nil, err
	}
	if listed.Keys == nil {
		return nil, fmt.Errorf("%s lists no keys", metadata.Keys)
	}
	set := &keySet{issuer: metadata.Issuer, document: document, verified: newVerified()}
	for _, raw := range listed.Keys {
		// One key of a kind that the library does not know must not cost the others.
		if key := decode[jose.JSONWebKey](raw); key.IsPublic() && key.Use != "enc" {
			set.keys = append(set.keys, key)
		}
	}
	return set, nil
}

// get fetches a JSON document, decodes it into out, and returns its bytes.
func (k *keySource) get(ctx context.Context, address string, out any) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := k.options.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %d", address, response.StatusCode)
	}
	document, err := io.ReadAll(io.LimitReader(response.Body, largestDocument))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	if json.Unmarshal(document, out) != nil {
		return nil, fmt.Errorf("%s is not the JSON document that OpenID describes, or is over 1 MiB", address)
	}
	return document, nil
}

// CheckAddress says why keys may not be fetched from an address: whoever could change them on the way could sign in.
func CheckAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return errors.New("must be a URL, such as https://login.example.com")
	}
	if network.IsSecure(u) {
		return nil
	}
	return errors.New("must use https, except on loopback")
}
