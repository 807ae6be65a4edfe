package remote

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"

	"aura/runtime/server/launch"
)

// serverClient returns the client of one connection, with cookies of its own and the server's client certificate.
func serverClient(spec *launch.Spec, address *url.URL) (*http.Client, error) {
	plain, err := newTransport(spec.Env)
	if err != nil {
		return nil, err
	}
	client := &http.Client{CheckRedirect: CheckRedirectFor(spec), Transport: timeoutNamer{plain}, Jar: &originJars{}}
	if spec.Certificate == "" {
		return client, nil
	}
	// The files are read for each handshake, since certificates that last a day are renewed in place.
	load := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(spec.Certificate, spec.CertificateKey)
		if err != nil {
			return nil, fmt.Errorf(
				`cannot use its certificate: %w; "tls" takes PEM files, and a key with no password`,
				err,
			)
		}
		return &certificate, nil
	}
	if _, err := load(nil); err != nil {
		return nil, err
	}
	certified := plain.Clone()
	certified.TLSClientConfig.GetClientCertificate = load
	client.Transport = byOrigin{Origin(address), timeoutNamer{certified}, timeoutNamer{plain}}
	return client, nil
}

// byOrigin shows the client certificate to one origin alone, so that no redirect can spend it elsewhere.
type byOrigin struct {
	origin           string
	certified, plain timeoutNamer
}

func (b byOrigin) RoundTrip(request *http.Request) (*http.Response, error) {
	if Origin(request.URL) == b.origin {
		return b.certified.RoundTrip(request)
	}
	return b.plain.RoundTrip(request)
}

func (b byOrigin) CloseIdleConnections() {
	b.certified.CloseIdleConnections()
	b.plain.CloseIdleConnections()
}

// originJars returns a cookie only to the origin that set it. One jar would share it among ports and sibling hosts.
type originJars struct {
	mu   sync.Mutex
	jars map[string]*cookiejar.Jar
}

func (o *originJars) of(address *url.URL) *cookiejar.Jar {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.jars == nil {
		o.jars = map[string]*cookiejar.Jar{}
	}
	origin := Origin(address)
	if o.jars[origin] == nil {
		o.jars[origin], _ = cookiejar.New(nil) // it never fails
	}
	return o.jars[origin]
}

func (o *originJars) SetCookies(address *url.URL, cookies []*http.Cookie) {
	o.of(address).SetCookies(address, cookies)
}

func (o *originJars) Cookies(address *url.URL) []*http.Cookie { return o.of(address).Cookies(address) }
