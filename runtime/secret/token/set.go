package token

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"aura/config/fsys/atomicfile"
	"aura/config/home"
	"aura/config/identity"
)

// Set holds the tokens that a process accepts. It is safe for concurrent use.
type Set struct {
	file      atomicfile.State[records]
	dirs      home.Dirs
	sources   []source
	anonymous *Identity
	people    People // nil without single sign-on
}

// source returns its tokens' identities as they are now, by hash.
type source func() (map[string]Identity, error)

// Open returns the user's stored tokens, of all projects.
func Open(dirs home.Dirs) *Set { return stored(dirs, "") }

// stored returns the set of one project's stored tokens, or of all if project is empty.
func stored(dirs home.Dirs, project string) *Set {
	path := filepath.Join(dirs.State, "tokens.json")
	set := &Set{
		dirs: dirs,
		file: atomicfile.State[records]{Path: path, Version: formatVersion, Needs: records.format},
	}
	files := []string{set.file.Path, identity.RegisterFile(dirs)}
	load := func() (map[string]Identity, error) { return set.load(project) }
	set.sources = []source{cached(files, statInterval, load)}
	return set
}

func (set *Set) load(project string) (map[string]Identity, error) {
	all, err := set.file.Read()
	if err != nil {
		return nil, err
	}
	known := map[string]Identity{}
	for key, r := range all {
		r, found := set.relocated(r)
		if !found || project != "" && r.Project != project {
			continue
		}
		r.Key = key
		can := r.Can
		r.Can = nil
		r.Grant(can, r.Toolsets) // which leaves out Owner, whatever the file says
		known[key] = r.Identity
	}
	return known, nil
}

// Anonymous returns a set that takes every request to come from one caller, who may read and call.
func Anonymous(project string) *Set {
	const name = "anonymous"
	return &Set{anonymous: &Identity{Name: name, Key: name, Project: project, Can: []Capability{Read, Call}}}
}

// statInterval is how long the stored tokens are used without checking their file, which spares a busy gateway a stat
// for each request. update waits that long, so that a change holds in every process once it returns.
const statInterval = 5 * time.Millisecond

func (set *Set) update(change func(*records) error) error {
	defer time.Sleep(statInterval)
	return set.file.Update(change)
}

// cached returns a source that loads again once one of paths has changed. It checks them at most once per interval.
// Checking on use makes a revocation hold with no signal that could be missed.
func cached(paths []string, interval time.Duration, load source) source {
	type snapshot struct {
		infos []fs.FileInfo // nil where there is no file
		known map[string]Identity
		at    time.Time
	}
	var last atomic.Pointer[snapshot]
	return func() (map[string]Identity, error) {
		s := last.Load()
		if s != nil && time.Since(s.at) < interval {
			return s.known, nil
		}
		next := &snapshot{at: time.Now()}
		for _, path := range paths {
			info, _ := os.Stat(path)
			next.infos = append(next.infos, info)
		}
		var err error
		if s != nil && slices.EqualFunc(s.infos, next.infos, unchanged) {
			next.known = s.known
		} else if next.known, err = load(); err != nil {
			return nil, err
		}
		last.Store(next)
		return next.known, nil
	}
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Authenticate returns the identity of a request's bearer token.
func (set *Set) Authenticate(r *http.Request) (Identity, error) {
	if set.anonymous != nil {
		return *set.anonymous, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	isBearer := strings.EqualFold(scheme, "Bearer")
	switch {
	case !isBearer && set.people != nil:
		return Identity{}, errNotSignedIn
	case !isBearer:
		return Identity{}, ErrMissing
	}
	token = strings.TrimSpace(token)
	key := hash(token)
	who, err := set.find(key)
	isJWT := strings.Count(token, ".") == 2
	if err != nil && set.people != nil && isJWT {
		return set.people.Identify(r.Context(), token, key)
	}
	_, expired := errors.AsType[*ExpiredError](err)
	if set.people != nil && errors.Is(err, ErrUnknown) && !expired {
		return Identity{}, fmt.Errorf("%w; a token from the sign-on provider must be a JWT", err)
	}
	return who, err
}

func (set *Set) find(key string) (Identity, error) {
	failure := ErrUnknown
	for _, load := range set.sources {
		known, err := load()
		who, ok := known[key]
		if ok && who.Expired(time.Now()) {
			return Identity{}, &ExpiredError{At: who.Expires}
		}
		if ok {
			return who, nil
		}
		if err != nil {
			failure = err
		}
	}
	return Identity{}, failure
}

// Holds reports whether the token that gave an identity still stands for it.
func (set *Set) Holds(who Identity) bool {
	if set.anonymous != nil {
		return true
	}
	if who.SignedIn {
		return set.people.Holds(who)
	}
	now, err := set.find(who.Key)
	return err == nil && now.SameAccess(who)
}

// Any reports whether some request could be let in.
func (set *Set) Any() bool {
	return set.anonymous != nil || set.people != nil || len(set.Current()) > 0
}

// Current returns the identities of the tokens that have not expired.
func (set *Set) Current() []Identity {
	now := time.Now()
	var all []Identity
	for _, load := range set.sources {
		known, _ := load()
		for _, who := range known {
			if !who.Expired(now) {
				all = append(all, who)
			}
		}
	}
	return all
}

// Projects returns the projects for which an identity's name has a token.
func (set *Set) Projects(who Identity) []string {
	projects := []string{who.Project}
	if who.SignedIn { // a token of the same name is somebody else's
		return projects
	}
	for _, other := range set.Current() {
		if other.Name == who.Name {
			projects = append(projects, other.Project)
		}
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}
