package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// State is a private JSON file of aura's own that holds one T, stored as {"version": N, "data": T}.
// It is read without a lock, so it is never written in place: a hard link to it is a backup's.
type State[T any] struct {
	Path    string
	Version int // the format that this build writes; a file with a higher one is refused
	// Needs, if set, gives the lowest format that can hold a value. That one is written, so that an older release
	// goes on reading the file until it holds something that the release would misread.
	Needs func(T) int
}

// NewerError says that a file was written by a later release.
type NewerError struct {
	Path         string
	Found, Known int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this aura reads up to %d; upgrade aura", e.Path, e.Found, e.Known)
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Read returns what is stored, or the zero T when there is no file.
func (s State[T]) Read() (T, error) {
	data, err := os.ReadFile(s.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		var none T
		return none, fmt.Errorf("cannot read %s: %w", s.Path, Cause(err))
	}
	return s.decode(data)
}

// Write stores value without looking at what is there, as suits a cache.
func (s State[T]) Write(value T) error {
	data, err := s.encode(value)
	if err != nil {
		return err
	}
	return write(s.Path, data, 0o600, renaming)
}

// Update reads, changes and stores the value under the file's lock. Nothing is written if change fails.
func (s State[T]) Update(change func(*T) error) error {
	return update(s.Path, 0o600, renaming, func(old []byte) ([]byte, error) {
		value, err := s.decode(old)
		if err != nil {
			return nil, err
		}
		if err := change(&value); err != nil {
			return nil, err
		}
		return s.encode(value)
	})
}

func (s State[T]) encode(value T) ([]byte, error) {
	version := s.Version
	if s.Needs != nil {
		version = s.Needs(value)
	}
	data, err := json.Marshal(
		envelope[T]{version, value},
		json.Deterministic(true),
		jsontext.PreserveRawStrings(true),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", s.Path, err)
	}
	return append(data, '\n'), nil
}

func (s State[T]) decode(data []byte) (T, error) {
	var (
		stored envelope[T]
		none   T
	)
	if data == nil {
		return none, nil
	}
	err := json.Unmarshal(data, &stored)
	if err != nil {
		// A later format may not fit T, and then its version is the thing to report.
		var head envelope[jsontext.Value]
		_ = json.Unmarshal(data, &head)
		stored.Version = head.Version
	}
	switch {
	case stored.Version > s.Version:
		return none, &NewerError{Path: s.Path, Found: stored.Version, Known: s.Version}
	case err != nil || stored.Version < 1:
		return none, fmt.Errorf("%s is damaged; restore it from a backup, or remove it to start afresh", s.Path)
	}
	return stored.Data, nil
}
