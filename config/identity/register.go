package identity

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"aura/config/fsys/atomicfile"
	"aura/config/git"
	"aura/config/home"
)

// Record says which repository has a key. Records are never removed, so that no key is given twice: the audit
// outlasts all else that is stored under one.
type Record struct {
	Key    string `json:"key"`
	Path   string `json:"path"`            // where it was last seen
	ID     string `json:"id,omitzero"`     // empty outside git
	IDFile string `json:"idFile,omitzero"` // where ID was last seen
	Left   bool   `json:"left,omitzero"`   // no repository has the key, whatever is at Path

	Projects []string `json:"projects,omitempty"` // what follows Key in the keys of its projects
}

// isIn reports whether a stored record says all that r does.
func (r Record) isIn(stored Record) bool {
	samePlace := r.Path == stored.Path && r.ID == stored.ID && r.IDFile == stored.IDFile
	isNew := func(project string) bool { return !slices.Contains(stored.Projects, project) }
	newProject := slices.ContainsFunc(r.Projects, isNew)
	return r.Key == stored.Key && !stored.Left && samePlace && !newProject
}

// Gone reports whether the repository is no longer where it was last seen. One that cannot be looked at is not gone.
func (r Record) Gone() bool {
	if r.Left {
		return true
	}
	if r.ID == "" {
		_, err := os.Stat(r.Path)
		return errors.Is(err, fs.ErrNotExist)
	}
	_, err := os.Stat(r.IDFile)
	return !errors.Is(err, fs.ErrPermission) && git.ReadID(r.IDFile) != r.ID
}

type records []Record

func (all records) index(key string) int {
	return slices.IndexFunc(all, func(r Record) bool { return r.Key == key })
}

// put stores a record in place of any with its key. A folder outside git has lost its path to the newcomer.
func (all *records) put(record Record) {
	for at, other := range *all {
		if other.Path == record.Path && other.ID == "" && !record.Left {
			(*all)[at].Left = true
		}
	}
	if at := all.index(record.Key); at >= 0 {
		projects := slices.Concat(record.Projects, (*all)[at].Projects)
		slices.Sort(projects)
		record.Projects = slices.Compact(projects)
		(*all)[at] = record
	} else {
		*all = append(*all, record)
	}
}

// RegisterFile is the file that changes when a repository is first seen, moves or adopts a key.
func RegisterFile(dirs home.Dirs) string { return filepath.Join(dirs.State, "repositories.json") }

func register(dirs home.Dirs) atomicfile.State[records] {
	return atomicfile.State[records]{Path: RegisterFile(dirs), Version: 1}
}

// Records returns the register.
func Records(dirs home.Dirs) ([]Record, error) { return register(dirs).Read() }

// Adopt gives the repository another key, and with it all that is stored under that. Its present key is left.
func (i Identity) Adopt(key string) error {
	if i.Err != nil {
		return i.Err
	}
	return register(i.dirs).Update(func(all *records) error {
		id, ok := i.makeID()
		if !ok {
			return errors.New("cannot write " + i.idFile + ", by which aura knows the repository")
		}
		all.put(Record{Key: i.Key, Path: i.Path, Left: true})
		i.Key = key
		all.put(i.record(id))
		return nil
	})
}

// Retire takes keys out of use for good.
func Retire(dirs home.Dirs, gone []Record) error {
	return register(dirs).Update(func(all *records) error {
		for _, record := range gone {
			all.put(Record{Key: record.Key, Path: record.Path, Left: true})
		}
		return nil
	})
}
