//go:build !linux

package direct

import "syscall"

// Write makes one write in the usual way, since only Linux takes system calls other than through its C library.
func Write(fd uintptr, data []byte) (int, error) {
	n, err := syscall.Write(int(fd), data)
	return max(n, 0), err
}

// Wrap returns the stream as it is.
func Wrap(stream Stream) Stream { return stream }
