package watch

import (
	"sync"
	"time"
)

const (
	// settled is how old a change must be before the file's times can vouch that no other has followed.
	settled       = 2 * time.Second
	maxRemembered = 5 * MaxEntries
)

// Memo keeps what has been worked out from each file, until the file may have changed.
// The zero value is ready for concurrent use, and a nil one remembers nothing.
type Memo[T any] struct {
	mu    sync.Mutex
	known map[string]remembered[T]
}

// status is what the file system tells of a file without its being read.
type status struct {
	inode             uint64
	size              int64
	modified, changed int64 // in nanoseconds
}

// remembered is the value that a file gave while it had a status.
type remembered[T any] struct {
	status status
	value  T
}

// Of returns what read gives for a file. Errors are not remembered.
func (m *Memo[T]) Of(path string, read func(path string) (T, error)) (T, error) {
	if m == nil {
		return read(path)
	}
	now, found := statusOf(path)
	if last, known := m.recall(path); found && known && last.status == now {
		return last.value, nil
	}
	isSettled := found && time.Since(time.Unix(0, now.changed)) > settled
	value, err := read(path)
	if err == nil && isSettled {
		m.remember(path, remembered[T]{status: now, value: value})
	}
	return value, err
}

func (m *Memo[T]) recall(path string) (remembered[T], bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	last, known := m.known[path]
	return last, known
}

func (m *Memo[T]) remember(path string, latest remembered[T]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) >= maxRemembered {
		m.known = map[string]remembered[T]{}
	}
	m.known[path] = latest
}
