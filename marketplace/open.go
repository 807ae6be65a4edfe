package marketplace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"aura/config"
	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/config/home"
)

const (
	// MaxSize is the size of the largest marketplace, in bytes.
	MaxSize = 256 << 20
	// maxAge is how long a cached marketplace counts as recent.
	maxAge = 24 * time.Hour
)

// ErrNotCached says that a marketplace at a URL has not been fetched yet.
var ErrNotCached = errors.New("it has not been fetched yet; run `aura marketplace update`")

// Freshness says when a marketplace at a URL is fetched. A file is always read.
type Freshness int

// The freshnesses.
const (
	Offline   Freshness = iota // never
	IfMissing                  // when there is no cached copy
	Recent                     // also when the copy is old; if that fails, the copy serves
	Brief                      // as Recent, but a server that falls silent is given up within seconds
	Refresh                    // always
	Attempt                    // always, but given up as by Brief; the copy then serves
)

// impatient reports whether a server that falls silent is given up within seconds.
func (f Freshness) impatient() bool { return f == Brief || f == Attempt }

// Loader opens marketplaces for one caller.
type Loader struct {
	Dirs   home.Dirs
	Env    home.Env       // for its proxy settings
	Policy *config.Policy // says which addresses may be opened; may be nil
}

// IsURL reports whether an address is a URL rather than a path.
func IsURL(address string) bool { return strings.Contains(address, "://") }

// Open reads the marketplace at an absolute path or a URL, which the user has trusted.
func (l Loader) Open(ctx context.Context, name, address string, freshness Freshness) (*Source, error) {
	if err := l.Policy.CheckMarketplace(address); err != nil {
		return nil, fmt.Errorf("marketplace %q: %w", name, err)
	}
	open := l.openURL
	if !IsURL(address) {
		open = openFile
	}
	source, err := open(ctx, name, address, freshness)
	if err != nil {
		return nil, fmt.Errorf("marketplace %q: %w", name, err)
	}
	return source, nil
}

func openFile(_ context.Context, name, path string, _ Freshness) (*Source, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, BuiltFile)
	}
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, atomicfile.Cause(err))
	}
	return Parse(name, path, data)
}

// CachePath is the file that holds the copy of the marketplace at a URL.
func (l Loader) CachePath(address string) string {
	return filepath.Join(l.Dirs.Cache, "marketplaces", "v1", fsys.ShortDigest(address)+".json")
}

func (l Loader) openURL(ctx context.Context, name, address string, freshness Freshness) (*Source, error) {
	target, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	client := l.newClient()
	defer client.CloseIdleConnections()
	path := l.CachePath(address)
	parse := func(data []byte) (*Source, error) {
		if string(data) != onDemandMark {
			return Parse(name, redacted(target), data)
		}
		registry := &onDemand{
			ctx:       ctx,
			api:       newRegistryAPI(client, target),
			name:      name,
			folder:    strings.TrimSuffix(path, ".json"),
			freshness: freshness,
			answers:   map[string]func() (*Source, error){},
		}
		empty := func() *index { return &index{} }
		return &Source{Name: name, Address: redacted(target), index: empty, registry: registry}, nil
	}
	download := func() ([]byte, error) {
		fetcher := client
		if freshness.impatient() {
			fetcher = l.newImpatientClient()
			defer fetcher.CloseIdleConnections()
		}
		data, err := fetch(ctx, fetcher, target)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() && freshness.impatient() {
			return nil, ErrSlow
		}
		if err != nil {
			return nil, fmt.Errorf("cannot fetch %s: %w", redacted(target), err)
		}
		return data, nil
	}
	return cachedCopy{path: path, maxAge: maxAge, parse: parse, fetch: download}.open(ctx, freshness)
}

// A cachedCopy is a file that stands for a document on the network.
type cachedCopy struct {
	path   string
	maxAge time.Duration
	parse  func(data []byte) (*Source, error)
	fetch  func() ([]byte, error)
}

// open reads the copy or replaces it, as the freshness says.
func (c cachedCopy) open(ctx context.Context, freshness Freshness) (*Source, error) {
	var cached *Source
	if freshness != Refresh {
		var err error
		cached, err = c.read()
		freshEnough := err == nil && (freshness == IfMissing || time.Since(cached.Fetched) < c.maxAge)
		if freshness == Offline || freshEnough && freshness != Attempt {
			return cached, err
		}
	}
	data, err := c.fetch()
	var source *Source
	if err == nil {
		source, err = c.parse(data) // before it replaces a copy that works
	}
	if err != nil {
		if cached != nil && ctx.Err() == nil {
			return cached, nil
		}
		return nil, err
	}
	source.Fetched = time.Now()
	return source, atomicfile.WriteCache(c.path, data)
}

func (c cachedCopy) read() (*Source, error) {
	info, err := os.Stat(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotCached
	}
	if err != nil {
		return nil, err
	}
	data, err := textfile.Read(c.path, MaxSize)
	if err != nil {
		return nil, err
	}
	source, err := c.parse(data)
	if err != nil {
		return nil, ErrNotCached // a damaged copy is as good as none
	}
	source.Fetched = info.ModTime()
	return source, nil
}

// redacted is a URL without the parts that may hold a credential.
func redacted(target *url.URL) string {
	return (&url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}).String()
}
