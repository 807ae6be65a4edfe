package secret

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"aura/config/fsys/atomicfile"
	"aura/config/home"
)

// MaxSize is the size of the largest secret, in bytes.
const MaxSize = 64 << 10

// ErrNotFound says that a scope has no secret of that name.
var ErrNotFound = errors.New("there is no such secret")

// Scope says whose a secret is.
type Scope string

const (
	// Global secrets serve every project.
	Global Scope = "global"
	// OAuth holds the logins to remote servers, which no placeholder can reach.
	OAuth Scope = "oauth"
)

// Repository is the scope of the secrets that were set in a repository, given its key.
func Repository(path string) Scope { return Scope("repository:" + path) }

// Place says where a secret's value is kept.
type Place string

// The places.
const (
	InKeyring Place = "keyring"
	InFile    Place = "file"
)

// Stored describes a secret without its value.
type Stored struct {
	Name  string
	Place Place
}

// record is one secret in the file. Keyrings cannot be listed, so those kept there have a record too.
type record struct {
	Value   []byte   `json:"value,omitzero"`
	Keyring []string `json:"keyring,omitzero"` // the items that hold its parts
}

func (r record) place() Place {
	if len(r.Keyring) > 0 {
		return InKeyring
	}
	return InFile
}

type records map[Scope]map[string]record

// Store keeps secrets in the OS keyring where there is one, and otherwise in a file that only the user can read.
// It always sees what other processes have stored, unless it is a Snapshot.
type Store struct {
	file    atomicfile.State[records]
	env     home.Env
	keyring bool
	read    func() (records, error) // file.Read, or a snapshot of it
}

// Open returns the store as the caller with that environment sees it. It touches nothing.
func Open(dirs home.Dirs, env home.Env) *Store {
	file := atomicfile.State[records]{Path: filepath.Join(dirs.State, "secrets.json"), Version: 1}
	useKeyring := env["AURA_HOME"] == "" && hasKeyring(env)
	return &Store{file: file, env: env, keyring: useKeyring, read: file.Read}
}

// Snapshot returns a store whose lookups share one reading of the file, for a task that makes many.
func (s *Store) Snapshot() *Store {
	snapshot := *s
	snapshot.read = sync.OnceValues(s.file.Read)
	return &snapshot
}

// Variable names the environment variable that supplies a secret: AURA_SECRET_API_KEY for api-key.
func Variable(name string) string {
	return "AURA_SECRET_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

// Lookup returns what {secret:NAME} stands for: the caller's variable, else the repository's secret, else the global one.
// The repository may be empty.
func (s *Store) Lookup(repository, name string) (value Value, set bool, err error) {
	if text := cmp.Or(s.env["AURA_SECRET_"+name], s.env[Variable(name)]); text != "" {
		return New(text), true, nil
	}
	for _, scope := range []Scope{Repository(repository), Global} {
		value, err := s.Get(scope, name)
		if !errors.Is(err, ErrNotFound) {
			return value, err == nil, err
		}
	}
	return Value{}, false, nil
}

// Get returns one scope's secret, or ErrNotFound.
func (s *Store) Get(scope Scope, name string) (Value, error) {
	var tried []string
	for read := s.read; ; read = s.file.Read {
		all, err := read()
		if err != nil {
			return Value{}, err
		}
		found, ok := all[scope][name]
		if !ok {
			return Value{}, ErrNotFound
		}
		if found.place() == InFile {
			return New(string(found.Value)), nil
		}
		text, err := readKeyring(found.Keyring)
		if err == nil {
			return New(text), nil
		}
		// Another process may have replaced the items since the record was read.
		if slices.Equal(tried, found.Keyring) {
			return Value{}, fmt.Errorf(
				"the secret %q is in the keyring, which cannot be read (%w): unlock it, or set the secret again",
				name, err,
			)
		}
		tried = found.Keyring
	}
}

// Set stores a secret in place of any of the same name, and says where.
func (s *Store) Set(scope Scope, name string, value Value) (Place, error) {
	stored, err := s.put(scope, map[string]Value{name: value})
	if err != nil {
		return "", err
	}
	return stored[name].place(), nil
}

// SetAll stores all the secrets, in one write of the file, or none of them.
func (s *Store) SetAll(scope Scope, values map[string]Value) error {
	if len(values) == 0 {
		return nil
	}
	_, err := s.put(scope, values)
	return err
}

func (s *Store) put(scope Scope, values map[string]Value) (map[string]record, error) {
	for name, value := range values {
		if len(value.Reveal()) > MaxSize {
			return nil, fmt.Errorf(
				"the secret %q is larger than %d KiB; keep it in a file and use {file:PATH}",
				name, MaxSize>>10,
			)
		}
	}
	next := map[string]record{}
	var written, replaced []string // keyring items
	for name, value := range values {
		next[name] = s.keep(name, value)
		written = append(written, next[name].Keyring...)
	}
	err := s.file.Update(func(all *records) error {
		if *all == nil {
			*all = records{}
		}
		if (*all)[scope] == nil {
			(*all)[scope] = map[string]record{}
		}
		for name, r := range next {
			replaced = append(replaced, (*all)[scope][name].Keyring...)
			(*all)[scope][name] = r
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, eraseKeyring(written))
	}
	_ = eraseKeyring(replaced) // the new values are in force whether or not the keyring lets the old ones go
	return next, nil
}

// keep puts a value in the keyring if that works, and else in the record that it returns.
func (s *Store) keep(name string, value Value) record {
	if s.keyring {
		items, err := writeKeyring(name, value.Reveal())
		if err == nil && len(items) > 0 {
			return record{Keyring: items}
		}
	}
	return record{Value: []byte(value.Reveal())}
}

// MissedKeyring returns those of the names that are in the file, although this store would use the keyring.
func (s *Store) MissedKeyring(scope Scope, names []string) []string {
	if !s.keyring || len(names) == 0 {
		return nil
	}
	stored, _ := s.List(scope) // whoever reads them reports a file that cannot be read
	var missed []string
	for _, one := range stored {
		if one.Place == InFile && slices.Contains(names, one.Name) {
			missed = append(missed, one.Name)
		}
	}
	return missed
}

// Remove deletes one scope's secret, or returns ErrNotFound.
func (s *Store) Remove(scope Scope, name string) error {
	return s.file.Update(func(all *records) error {
		found, ok := (*all)[scope][name]
		if !ok {
			return ErrNotFound
		}
		if err := eraseKeyring(found.Keyring); err != nil {
			return fmt.Errorf(
				"the secret %q is in the keyring, which cannot be changed (%w): unlock it and try again",
				name, err,
			)
		}
		delete((*all)[scope], name)
		if len((*all)[scope]) == 0 {
			delete(*all, scope)
		}
		return nil
	})
}

// List returns a scope's secrets, by name.
func (s *Store) List(scope Scope) ([]Stored, error) {
	all, err := s.file.Read()
	var list []Stored
	for _, name := range slices.Sorted(maps.Keys(all[scope])) {
		list = append(list, Stored{Name: name, Place: all[scope][name].place()})
	}
	return list, err
}
