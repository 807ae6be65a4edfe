package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A fallback says what to do with a file that a rename would change in more than its content.
type fallback int

const (
	inPlace    fallback = iota // keep its owner and its hard links
	renaming                   // replace it all the same
	disposable                 // likewise, and do not wait for the rename to reach the disk
)

// WriteIn is Write for a name in an open folder, which it never leaves. A new file gets exactly perm.
// The temporary file has a random name, since any other name in a user's folder may be taken.
func WriteIn(folder *os.Root, name string, data []byte, perm fs.FileMode) error {
	r := newReplacement(folder, name, inPlace)
	defer r.close()
	temporary, err := folder.OpenFile(".aura-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if r.old != nil && errors.Is(err, fs.ErrPermission) {
		return r.overwrite(data)
	}
	if err != nil {
		return err
	}
	defer temporary.Close()
	if r.old == nil {
		_ = temporary.Chmod(perm) // some file systems have no modes
	}
	return r.commit(temporary, data)
}

// writeAt writes to a path with no symlinks. The temporary file has a fixed name, so that the next write clears away
// what a killed one has left.
func writeAt(target string, data []byte, perm fs.FileMode, otherwise fallback) error {
	folder, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer folder.Close()
	r := newReplacement(folder, filepath.Base(target), otherwise)
	defer r.close()
	if info, err := r.old.Stat(); err == nil {
		perm = info.Mode().Perm()
	}
	temporary, err := hold(neighbour(target, ".new"), perm|0o600)
	if err != nil {
		return err
	}
	defer temporary.Close() // only after the rename, since closing ends the lock
	return r.commit(temporary, data)
}

// A replacement is one write to one file.
type replacement struct {
	folder    *os.Root
	name      string
	old       *os.File // nil if there is no file yet
	otherwise fallback
}

func newReplacement(folder *os.Root, name string, otherwise fallback) replacement {
	old, _ := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return replacement{folder: folder, name: name, old: old, otherwise: otherwise}
}

func (r replacement) close() {
	if r.old != nil {
		_ = r.old.Close()
	}
}

// commit writes data to a temporary file in the folder, and puts that in the old file's place.
func (r replacement) commit(temporary *os.File, data []byte) error {
	temporaryName := filepath.Base(temporary.Name())
	renamed := false
	defer func() {
		if !renamed { // after a rename, the name may be the next writer's
			_ = r.folder.Remove(temporaryName)
		}
	}()
	if err := fill(temporary, data); err != nil {
		return err
	}
	alike := r.copyMetadata(temporary)
	if !alike && r.otherwise == inPlace {
		return r.overwrite(data)
	}
	err := r.folder.Rename(temporaryName, r.name)
	isMountPoint := errors.Is(err, syscall.EBUSY) // as a single file in a container is
	if isMountPoint && r.otherwise == inPlace {
		return r.overwrite(data)
	}
	if err != nil {
		return err
	}
	renamed = true
	if r.otherwise != disposable {
		r.syncFolder()
	}
	return nil
}

func fill(file *os.File, data []byte) error {
	if err := file.Truncate(0); err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Sync()
}

// copyMetadata makes the temporary file like the old one, and reports whether a rename then changes only the content.
func (r replacement) copyMetadata(temporary *os.File) bool {
	if r.old == nil {
		return true
	}
	info, err := r.old.Stat()
	if err != nil {
		return false
	}
	inherited := inherit(temporary, r.old)
	return inherited && !Linked(info)
}

// syncFolder makes a rename outlast a power cut, where the file system can.
func (r replacement) syncFolder() {
	if folder, err := r.folder.Open("."); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// overwrite changes the file's content in place. It claims the room that the file grows by first, so a full disk
// leaves the old content whole.
func (r replacement) overwrite(data []byte) error {
	file, err := r.folder.OpenFile(r.name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	kept := min(info.Size(), int64(len(data)))
	if _, err := file.WriteAt(data[kept:], kept); err != nil {
		_ = file.Truncate(info.Size())
		return err
	}
	if _, err := file.WriteAt(data[:kept], 0); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(data))); err != nil {
		return err
	}
	return file.Sync()
}
