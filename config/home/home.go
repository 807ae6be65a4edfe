// Package home says where aura keeps a user's files, given that user's environment.
package home

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Env is the environment of one shell or client. The daemon serves many, so it is always passed in.
type Env map[string]string

// ParseEnv reads KEY=VALUE pairs, as os.Environ returns them.
func ParseEnv(pairs []string) Env {
	env := make(Env, len(pairs))
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			env[name] = value
		}
	}
	return env
}

// Pairs returns the environment as sorted KEY=VALUE pairs. It is never nil, which exec would take as "inherit".
func (e Env) Pairs() []string {
	pairs := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		pairs = append(pairs, name+"="+e[name])
	}
	return pairs
}

// Dirs are aura's folders. None is created until something is stored in it.
type Dirs struct {
	User   string // the user's home folder; empty when only AURA_HOME is set
	Config string // the global aura.jsonc and its lock
	State  string // trust, secrets, tokens, approvals, audit, logs, servers' data, the socket
	Cache  string // what can be fetched or worked out again: packages, catalogues, marketplaces
	Policy string // the administrator's file, which need not exist
}

// Find works the folders out from AURA_HOME, the XDG variables and HOME.
func Find(env Env) (Dirs, error) {
	user := env["HOME"]
	if dir := env["AURA_HOME"]; dir != "" {
		dir, err := filepath.Abs(dir)
		return Dirs{
			User:   user,
			Config: dir,
			State:  filepath.Join(dir, "state"),
			Cache:  filepath.Join(dir, "cache"),
			Policy: PolicyFile(),
		}, err
	}
	if !filepath.IsAbs(user) {
		return Dirs{}, errors.New("HOME is not set to a folder; set it, or set AURA_HOME")
	}
	under := func(variable, fallback string) string {
		base := env[variable]
		if !filepath.IsAbs(base) {
			base = "" // the XDG specification says to ignore a relative path
		}
		return filepath.Join(cmp.Or(base, filepath.Join(user, fallback)), "aura")
	}
	return Dirs{
		User:   user,
		Config: under("XDG_CONFIG_HOME", ".config"),
		State:  under("XDG_STATE_HOME", ".local/state"),
		Cache:  under("XDG_CACHE_HOME", ".cache"),
		Policy: PolicyFile(),
	}, nil
}
