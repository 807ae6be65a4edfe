package wire

import "sync"

const (
	// ownBuffer is the size of the buffer that a reader has to itself, and the most that a writer keeps.
	ownBuffer = 16 << 10
	// sharedBuffer is the largest buffer that is used again.
	sharedBuffer = 4 << 20
)

// shared holds the buffers of large messages, so that a connection at rest holds none.
var shared sync.Pool

// Borrow returns an empty buffer with room for size bytes.
func Borrow(size int) []byte {
	if kept, _ := shared.Get().(*[]byte); kept != nil && cap(*kept) >= size {
		return (*kept)[:0]
	}
	return make([]byte, 0, size)
}

// Return gives up a buffer, wherever it came from.
func Return(buffer []byte) {
	if cap(buffer) > ownBuffer && cap(buffer) <= sharedBuffer {
		shared.Put(&buffer)
	}
}
