package token

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"aura/config/diag"
	"aura/config/identity"
	"aura/runtime/secret"
)

const (
	formatVersion = 2
	longestName   = 64
	// prefix lets secret scanners, and people, recognise a token.
	prefix = "aura_"
)

// Record is what is known of a token, which does not include the token.
type Record struct {
	Identity `json:",inline"`

	Toolsets   []string  `json:"toolsets,omitempty"` // all that it reaches, as in [Held]; empty for everything
	Created    time.Time `json:"created"`
	ProjectKey string    `json:"projectKey,omitzero"` // where the project's key was not its path
}

// StoredUnder returns the key of the token's project.
func (r Record) StoredUnder() string { return cmp.Or(r.ProjectKey, r.Project) }

// relocated returns the record with its project's present path, and whether that project is still there.
func (set *Set) relocated(r Record) (Record, bool) {
	key := r.StoredUnder()
	project, found := identity.Locate(set.dirs, key, r.Project)
	if found && project != r.Project {
		r.Project = project
		r.ProjectKey = key
	}
	return r, found
}

// belongs reports whether a token is that of the project at a path, which is any if the path is empty.
func (set *Set) belongs(r Record, project string) bool {
	if project == "" {
		return true
	}
	r, found := set.relocated(r)
	return found && r.Project == project
}

// records are stored by the hash of their token.
type records map[string]Record

// format returns the lowest that can hold the records. A reader of format 1 would ignore an expiry and toolsets.
func (all records) format() int {
	for _, r := range all {
		if !r.Expires.IsZero() || len(r.Toolsets) > 0 {
			return formatVersion
		}
	}
	return 1
}

// hash needs no salt or stretching, because a token is random and long.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r)
	}
	if name == "" || utf8.RuneCountInString(name) > longestName || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.80q cannot name a token; use up to %d letters, digits and . _ - @", name, longestName)
	}
	return nil
}

// Create makes a token for an identity, held to the toolsets if any are named, and returns the only copy of it.
// It takes the place of an expired token of the same name.
func (set *Set) Create(who Identity, now time.Time, toolsets ...string) (secret.Value, error) {
	if err := checkName(who.Name); err != nil {
		return secret.Value{}, err
	}
	if who.Allows(Owner) {
		return secret.Value{}, errOwner
	}
	made := Record{Identity: who, Toolsets: toolsets, Created: now.UTC().Truncate(time.Second)}
	if key := identity.At(set.dirs, who.Project).KeyOf(who.Project); key != who.Project {
		made.ProjectKey = key
	}
	token := prefix + rand.Text() + rand.Text()
	err := set.update(func(all *records) error {
		for key, r := range *all {
			if r.Name != who.Name || !set.belongs(r, who.Project) {
				continue
			}
			if !r.Expired(now) {
				const format = `this project already has a token %q; pick another name, or run "aura token revoke %[1]s" first`
				return fmt.Errorf(format, who.Name)
			}
			delete(*all, key)
		}
		if *all == nil {
			*all = records{}
		}
		(*all)[hash(token)] = made
		return nil
	})
	if err != nil {
		return secret.Value{}, err
	}
	return secret.New(token), nil
}

// List returns a project's tokens by name, or those of all projects if project is empty.
func (set *Set) List(project string) ([]Record, error) {
	all, err := set.file.Read()
	list := []Record{}
	for _, r := range all {
		if set.belongs(r, project) {
			r, _ = set.relocated(r)
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Project, b.Project))
	})
	return list, err
}

// Revoke removes the token of that name from a project, or from all projects if project is empty.
// The next request that carries it is refused, in every process.
func (set *Set) Revoke(project, name string) error {
	return set.update(func(all *records) error {
		var others []string
		before := len(*all)
		for key, r := range *all {
			if !set.belongs(r, project) {
				continue
			}
			if r.Name == name {
				delete(*all, key)
			} else {
				others = append(others, r.Name)
			}
		}
		if len(*all) < before {
			return nil
		}
		hint := cmp.Or(diag.DidYouMean(name, others), `"aura token list --all" shows those of every project`)
		return fmt.Errorf("there is no token %q here; %s", name, hint)
	})
}

// RevokeAll removes the tokens of the projects whose keys pick chooses.
func (set *Set) RevokeAll(pick func(key string) bool) error {
	return set.update(func(all *records) error {
		maps.DeleteFunc(*all, func(_ string, r Record) bool { return pick(r.StoredUnder()) })
		return nil
	})
}
