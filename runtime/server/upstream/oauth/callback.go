package oauth

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"aura/config"
)

// Browser takes the user to a login page.
type Browser struct {
	// Open shows the page, or its address, and returns without waiting for the user.
	Open func(address string)
	// Pasted delivers addresses that a browser on another machine was sent back to. It may be nil.
	Pasted <-chan string
}

// callback is the loopback address to which the authorization server sends the browser back.
type callback struct {
	url      string
	path     string
	browser  Browser
	listener net.Listener
}

func listen(settings config.OAuth, browser Browser) (*callback, error) {
	standard := fmt.Sprintf("http://127.0.0.1:%d/callback", settings.CallbackPort)
	address, err := url.Parse(cmp.Or(settings.RedirectURI, standard))
	if err != nil {
		return nil, fmt.Errorf(`its "redirectUri" is wrong: %w`, err)
	}
	loopback := "127.0.0.1" // browsers try it for localhost
	if address.Hostname() == "::1" {
		loopback = "::1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, cmp.Or(address.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf(
			`cannot wait for the browser: %w; free that port, or change "callbackPort" or "redirectUri"`,
			err,
		)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(address.Hostname(), port)
	return &callback{address.String(), cmp.Or(address.Path, "/"), browser, listener}, nil
}

func (c *callback) close() { _ = c.listener.Close() }

// await opens the page and returns the query of the answer. Any page or user of the machine can reach the port,
// so what does not carry this login's state is turned away and ends nothing.
func (c *callback) await(ctx context.Context, page, state string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{
		ReadHeaderTimeout: requestTimeout,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			if r.URL.Path != c.path || query.Get("state") != state {
				http.Error(w, "This is not the login that aura is waiting for.", http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = io.WriteString(w, "You can close this tab. aura shows whether the login worked.\n")
			select {
			case answers <- query:
			default:
			}
		}),
	}
	go func() { _ = server.Serve(c.listener) }()
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(brief) // lets the page above reach the browser
		_ = server.Close()
	}()

	c.browser.Open(page)
	for {
		select {
		case query := <-answers:
			return query, nil
		case text := <-c.browser.Pasted:
			if address, err := url.Parse(text); err == nil && address.Query().Get("state") == state {
				return address.Query(), nil
			}
		case <-ctx.Done():
			const advice = `if the page refused the redirect %s, set the registered one as the "redirectUri" of "oauth"`
			return nil, fmt.Errorf("%w; "+advice, context.Cause(ctx), c.url)
		}
	}
}
