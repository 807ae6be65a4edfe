package marketplace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"aura/config/network"
)

const (
	requestTimeout = time.Minute
	maxRedirects   = 10
	maxRetries     = 4
	firstRetryWait = 250 * time.Millisecond
)

var (
	errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	errTooSlow  = fmt.Errorf("it did not arrive within the limit of %v", requestTimeout)
	errInsecure = errors.New("a marketplace's URL must start with https://, since it chooses the code that runs")
)

// parseURL reads the address of a marketplace. Plain HTTP is for this machine only.
func parseURL(address string) (*url.URL, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return nil, errors.New("its address is neither a path nor an https:// URL")
	}
	return target, checkScheme(target)
}

func checkScheme(target *url.URL) error {
	if network.IsSecure(target) {
		return nil
	}
	return errInsecure
}

// newClient returns a client that follows the caller's proxy settings.
func (l Loader) newClient() *http.Client { return l.clientWith(nil) }

// clientWith is newClient with a way to connect. Nil is the usual one.
func (l Loader) clientWith(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Client {
	variable := func(name string) string { return cmp.Or(l.Env[name], l.Env[strings.ToLower(name)]) }
	proxy := (&httpproxy.Config{HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY")}).ProxyFunc()
	return &http.Client{
		Transport: &http.Transport{
			Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext:       dial,
			ForceAttemptHTTP2: true,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("it redirects more than %d times", maxRedirects)
			}
			if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
				return errInsecure
			}
			if err := l.Policy.CheckMarketplace(next.URL.String()); err != nil {
				return err
			}
			return checkScheme(next.URL)
		},
	}
}

// fetch returns the document at a URL. For an MCP registry that is its one page, or onDemandMark if it has more.
func fetch(ctx context.Context, client *http.Client, target *url.URL) ([]byte, error) {
	if kind := path.Ext(strings.TrimSuffix(target.Path, "/")); kind == ".json" || kind == ".jsonc" {
		return get(ctx, client, target)
	}
	page, err := newRegistryAPI(client, target).firstPage(ctx)
	switch {
	case errors.Is(err, errNoRegistry):
		return get(ctx, client, target)
	case err != nil:
		return nil, err
	case page.cut:
		return []byte(onDemandMark), nil
	}
	return page.document(), nil
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// temporary reports whether the server is busy, so that the same request may work in a moment.
func (e statusError) temporary() bool {
	return e == http.StatusTooManyRequests || e >= http.StatusBadGateway && e <= http.StatusGatewayTimeout
}

// send makes a request, and makes it again while the server is busy and the context has time for the wait.
func send(client *http.Client, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	deadline, _ := ctx.Deadline()
	for retries := 0; ; retries++ {
		response, err := client.Do(request)
		if err != nil || !statusError(response.StatusCode).temporary() || retries == maxRetries {
			return response, err
		}
		wait := retryAfter(response.Header.Get("Retry-After"), firstRetryWait<<retries)
		if wait > time.Until(deadline) {
			return response, nil
		}
		_ = response.Body.Close()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// retryAfter reads the header of that name, which is a number of seconds or a date.
func retryAfter(header string, otherwise time.Duration) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return otherwise
}

func get(ctx context.Context, client *http.Client, target *url.URL) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errTooSlow)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := send(client, request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = causeOr(ctx, failure.Err) // without the URL, whose query may hold a credential
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	if response.ContentLength > MaxSize {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	return data, nil
}

// causeOr returns why the context has ended, which says more than the error that this caused, or else err.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
