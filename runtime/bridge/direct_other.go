//go:build !linux

package bridge

// Direct returns the stream as it is, since only Linux takes system calls other than through its C library.
func Direct(stream Stream) Stream { return stream }
