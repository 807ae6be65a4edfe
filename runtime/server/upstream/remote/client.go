package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"aura/runtime/secret"
	"aura/runtime/server/launch"
)

const (
	maxRedirects = 10
	// connectWait bounds making a connection, and then its TLS handshake.
	connectWait = 15 * time.Second
)

// NewClient returns an HTTP client for one caller. Its proxy and extra certificate authorities come from env,
// never from the daemon's own environment, and no credential follows a redirect to another origin.
func NewClient(env map[string]secret.Value) (*http.Client, error) {
	transport, err := newTransport(env)
	if err != nil {
		return nil, err
	}
	return &http.Client{CheckRedirect: checkRedirect, Transport: timeoutNamer{transport}}, nil
}

func newTransport(env map[string]secret.Value) (*http.Transport, error) {
	get := func(name string) string { return cmp.Or(env[name].Reveal(), env[strings.ToLower(name)].Reveal()) }
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	proxyFor := proxies.ProxyFunc()
	roots, err := authorities(env)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:         (&net.Dialer{Timeout: connectWait}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connectWait,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     50 * time.Second, // load balancers commonly hang up at 60
	}, nil
}

// timeoutNamer adds the limit to the error of a connection that took too long to make.
type timeoutNamer struct{ *http.Transport }

func (n timeoutNamer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := n.Transport.RoundTrip(request)
	if err == nil || request.Context().Err() != nil {
		return response, err
	}
	dial := dialError(err)
	dialTimedOut := dial != nil && dial.Timeout()
	handshakeTimedOut := strings.HasSuffix(err.Error(), "TLS handshake timeout") // net/http does not export this error
	if dialTimedOut || handshakeTimedOut {
		err = fmt.Errorf("no connection within %v (%w)", connectWait, err)
	}
	return nil, err
}

// dialError returns why no connection was made, or nil if err is about something else.
func dialError(err error) *net.OpError {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return op
	}
	return nil
}

// authorities returns the system's certificate authorities plus those that env names, or nil if it names none.
func authorities(env map[string]secret.Value) (*x509.CertPool, error) {
	var pool *x509.CertPool
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		path := env[name].Reveal()
		if path == "" {
			continue
		}
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if pool == nil {
			pool, err = x509.SystemCertPool()
			if err != nil {
				return nil, err
			}
		}
		added := pool.AppendCertsFromPEM(pem)
		if !added {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", name, path)
		}
	}
	return pool, nil
}

// CheckRedirectFor is checkRedirect for a server that a policy may keep from where it is sent.
func CheckRedirectFor(spec *launch.Spec) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		if err := spec.CheckURL(next.URL); err != nil {
			return err
		}
		return checkRedirect(next, via)
	}
}

// checkRedirect keeps only the headers that are known to be harmless once a request leaves its origin.
// net/http drops just Authorization and Cookie, and keeps even those for a subdomain or another port.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("refused a redirect from https to %s", Origin(next.URL))
	}
	next.Header.Del("Referer") // the first URL may hold a key
	for _, hop := range slices.Concat(via[1:], []*http.Request{next}) {
		if Origin(hop.URL) != Origin(first.URL) {
			keepHarmless(next.Header)
		}
	}
	return nil
}

func keepHarmless(header http.Header) {
	for name := range header {
		switch name {
		case "Accept", "Content-Type", "User-Agent", "Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name":
		default:
			if !strings.HasPrefix(name, "Mcp-Param-") { // these only repeat the body
				delete(header, name)
			}
		}
	}
}

// Origin is the scheme, host and port of u. It is also all of a URL that errors show, since the rest may be secret.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		return "https://" + strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + strings.TrimSuffix(host, ":80")
}
