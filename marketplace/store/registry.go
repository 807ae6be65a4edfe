package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxPackumentSize = 256 << 20

var (
	errProxy   = errors.New("the proxy in your npm settings or environment is not a URL")
	errOffline = errors.New(`it is not in npm's cache, and your npm settings say "offline"`)
)

// A transientError may not recur on another try.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// registries reads from the user's npm registries.
type registries struct {
	settings settings
	public   func() (*url.URL, error) // npm's own default

	mutex   sync.Mutex
	clients map[string]*http.Client // by registry
}

// registryOf returns the registry of a package's scope, or else the default one.
func (r *registries) registryOf(name string) (*url.URL, error) {
	address := r.settings.registryOf(name)
	if address == "" {
		return r.public()
	}
	return parseRegistry(address)
}

func parseRegistry(address string) (*url.URL, error) {
	registry, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || registry.Host == "" {
		return nil, errors.New("the registry in your npm settings is not a URL")
	}
	return registry, nil
}

func (r *registries) client(registry *url.URL) (*http.Client, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if client := r.clients[registry.String()]; client != nil {
		return client, nil
	}
	base, err := r.settings.newTransport(registry)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: registryTransport{r.settings, registry, base}, Timeout: npmTimeout}
	r.clients[registry.String()] = client
	return client, nil
}

// get passes the body at an address to read, and tries again after a fault that may pass.
func (r *registries) get(ctx context.Context, registry, address *url.URL, read func(io.Reader) error) error {
	if r.settings.values["offline"] == "true" {
		return errOffline
	}
	client, err := r.client(registry)
	if err != nil {
		return err
	}
	retries, err := strconv.Atoi(r.settings.values["fetch-retries"])
	if err != nil {
		retries = 2
	}
	const longestPause = 30 * time.Second
	for pause := 500 * time.Millisecond; ; pause = min(4*pause, longestPause) {
		asked, err := getOnce(ctx, client, address, read)
		if _, transient := errors.AsType[transientError](err); !transient || retries <= 0 {
			return err
		}
		retries--
		select {
		case <-time.After(min(max(pause, asked), longestPause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// getOnce also returns how long the registry asks to be left alone.
func getOnce(
	ctx context.Context,
	client *http.Client,
	address *url.URL,
	read func(io.Reader) error,
) (time.Duration, error) {
	anonymous := *address
	anonymous.User = nil // the transport adds credentials, and messages must not show them
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, anonymous.String(), nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("User-Agent", "aura")
	if strings.HasSuffix(address.Path, ".tgz") {
		request.Header.Set(
			"Accept-Encoding",
			"identity",
		) // some hosts label an archive as gzip, which net/http would undo
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, transientError{fmt.Errorf("cannot reach %s: %w", address.Host, failed.Err)}
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	refusal := fmt.Errorf("%s answered %d %s", address.Host, response.StatusCode, http.StatusText(response.StatusCode))
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return 0, read(response.Body)
	case status == http.StatusNotFound:
		return 0, ErrNotFound
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return 0, fmt.Errorf("%w; check its token in ~/.npmrc, or run `npm login`", refusal)
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it, the usual pause applies
		return time.Duration(seconds) * time.Second, transientError{refusal}
	}
	return 0, refusal
}

// packument decodes a registry's document about a package.
func (r *registries) packument(ctx context.Context, name string, into any) error {
	registry, err := r.registryOf(name)
	if err != nil {
		return err
	}
	address, err := registry.Parse("./" + strings.Replace(name, "/", "%2f", 1))
	if err != nil {
		return err
	}
	return r.get(ctx, registry, address, func(body io.Reader) error {
		body = io.LimitReader(body, maxPackumentSize)
		return json.UnmarshalRead(body, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	})
}

// fetch unpacks a release into dir, from npm's cache if that has it, or else from its registry.
func (r *registries) fetch(ctx context.Context, name, version string, want digest, dir string) (files, error) {
	var unpacked files
	read := func(archive io.Reader) (err error) {
		if err := os.RemoveAll(filepath.Join(dir, packageRoot)); err != nil { // what an earlier try left
			return err
		}
		unpacked, err = unpackVerified(archive, want, dir)
		return err
	}
	cache := filepath.Join(r.settings.path("cache", "~/.npm"), "_cacache", "content-v2")
	if cached, err := os.Open(
		filepath.Join(cache, want.algorithm, want.hex[:2], want.hex[2:4], want.hex[4:]),
	); err == nil {
		err = read(cached)
		_ = cached.Close()
		if err == nil {
			return unpacked, nil
		}
	}

	registry, err := r.registryOf(name)
	if err != nil {
		return nil, err
	}
	// Nearly every registry keeps archives here, which saves asking for each package's document.
	usual := registry.JoinPath(name, "-", path.Base(name)+"-"+version+".tgz")
	err = r.get(ctx, registry, usual, read)
	if _, transient := errors.AsType[transientError](err); err == nil || transient {
		return unpacked, err
	}
	if stated := r.statedAddress(ctx, registry, name, version); stated != nil && stated.String() != usual.String() {
		err = r.get(ctx, registry, stated, read)
	}
	return unpacked, err
}

// statedAddress returns where the registry says that a release's archive is, or nil.
func (r *registries) statedAddress(ctx context.Context, registry *url.URL, name, version string) *url.URL {
	var document struct {
		Versions map[string]struct {
			Dist struct {
				Tarball string `json:"tarball"`
			} `json:"dist"`
		} `json:"versions"`
	}
	if err := r.packument(ctx, name, &document); err != nil {
		return nil
	}
	stated, err := url.Parse(document.Versions[version].Dist.Tarball)
	if err != nil || stated.Host == "" {
		return nil
	}
	if public, err := r.public(); err == nil && stated.Host == public.Host { // a mirror that has not rewritten it
		return registry.JoinPath(stated.Path)
	}
	return stated
}
