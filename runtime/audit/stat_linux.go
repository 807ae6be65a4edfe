package audit

import "golang.org/x/sys/unix"

// sizeIfLinked returns an open file's size, and whether it still has a name. It does not ask for the file's times:
// once they have been read, the next write must put new ones in the journal, which costs a microsecond.
func sizeIfLinked(fd int) (int64, bool) {
	var stat unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_NLINK|unix.STATX_SIZE, &stat)
	return int64(stat.Size), err == nil && stat.Nlink > 0 //nolint:gosec // a size fits
}
