// Package atomicfile replaces files so that a reader, a crash or a full disk sees the old content or the new, never a mix.
// The exception is a file that only a write in place leaves with its owner and its hard links.
package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"aura/config/fsys"
)

// Write replaces the file at path, or makes it and its folders. A file that exists changes only in its content, and a
// symlink keeps pointing at it; perm is for a new one. Write takes no lock: use Update when the new content depends on the old.
func Write(path string, data []byte, perm fs.FileMode) error {
	return write(path, data, perm, inPlace)
}

// WriteCache is Write for a private file that can be made again. A power cut may undo the write, but leaves no mix.
func WriteCache(path string, data []byte) error {
	return write(path, data, 0o600, disposable)
}

func write(path string, data []byte, perm fs.FileMode, otherwise fallback) error {
	target, err := prepare(path, perm)
	if err != nil {
		return writeError(path, err)
	}
	if err := writeAt(target, data, perm, otherwise); err != nil {
		return writeError(path, err)
	}
	return nil
}

func writeError(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, Cause(err))
}

// Update reads the file, passes it to change and writes the result, all under the file's lock.
// A missing file is passed as nil. Nothing is written if change fails or returns the same bytes.
func Update(path string, perm fs.FileMode, change func(old []byte) ([]byte, error)) error {
	return update(path, perm, inPlace, change)
}

func update(path string, perm fs.FileMode, otherwise fallback, change func(old []byte) ([]byte, error)) error {
	unlock, err := Lock(path, perm)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w", path, Cause(err))
	}
	data, err := change(old)
	if err != nil || bytes.Equal(old, data) {
		return err
	}
	return write(path, data, perm, otherwise)
}

// Cause strips the system call and the path from a file error, for a message that names the file itself.
func Cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err
	}
	return err
}

// prepare follows symlinks to the file that path means, which need not exist, and makes its folder.
// The folder of a private file is private too.
func prepare(path string, perm fs.FileMode) (string, error) {
	folderPerm := fs.FileMode(0o755)
	if perm&0o077 == 0 {
		folderPerm = 0o700
	}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + string(filepath.Separator) + path // Join would drop a ".." that follows a symlink
	}
	route := fsys.Trace(path)
	if route.Loop {
		return "", syscall.ELOOP
	}
	return route.Target, os.MkdirAll(filepath.Dir(route.Target), folderPerm)
}
