package bridge

import (
	"os"

	"golang.org/x/sys/unix"
)

// Unread returns a function that reports whether the far end of a pipe or socket has been closed.
func Unread(out *os.File) func() bool {
	return func() bool {
		state := []unix.PollFd{{Fd: int32(out.Fd()), Events: unix.POLLOUT}}
		_, err := unix.Poll(state, 0)
		return err == nil && state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	}
}
