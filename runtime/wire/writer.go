package wire

import (
	"errors"
	"io"
	"sync"
	"syscall"

	"aura/runtime/direct"
)

const (
	// maxQueued is how much may wait for a peer that is not reading.
	maxQueued = 4 * MaxMessage
	// congested is how much may wait before what can be dropped, such as progress, should be.
	congested = 1 << 20
	// queueBlock is the size of the blocks that messages wait in.
	queueBlock = 64 << 10
)

// ErrNotReading says that a peer has left too much unread.
var ErrNotReading = errors.New("it has stopped reading, and 256 MiB wait for it")

// Writer writes one message a line, and never makes its caller wait for the peer.
// What the kernel takes at once is written by the caller itself; only the rest needs a goroutine.
type Writer struct {
	to     io.Writer
	raw    syscall.RawConn // nil unless to is a descriptor that does not block
	try    func(fd uintptr) bool
	failed func(error)

	mu      sync.Mutex
	line    []byte
	written int
	queue   [][]byte      // in blocks, so that it grows without being copied
	waiting int           // the size of queue and of what is being written
	drained chan struct{} // nil while nothing waits
	err     error
}

// NewWriter returns a writer that calls failed, once and on a goroutine of its own, if writing fails.
// An *os.File must be one that does not block, as those of os.Pipe are. Closing to ends a write that is stuck.
func NewWriter(to io.Writer, failed func(error)) *Writer {
	w := &Writer{to: to, failed: failed}
	if conn, ok := to.(syscall.Conn); ok {
		w.raw, _ = conn.SyscallConn()
	}
	w.try = func(fd uintptr) bool {
		w.written, _ = direct.Write(fd, w.line) // an error comes again in drain
		return true
	}
	return w
}

// Write sends or queues a message. It does not keep the frame.
func (w *Writer) Write(frame Frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	size := frame.Size() + 1
	if w.err == nil && w.drained != nil && w.waiting+size > maxQueued {
		w.fail(ErrNotReading)
	}
	if w.err != nil {
		return w.err
	}
	if w.drained != nil {
		for _, part := range frame {
			w.enqueue(part)
		}
		w.enqueue([]byte{'\n'})
		w.waiting += size
		return nil
	}
	if size > ownBuffer {
		w.line = Borrow(size)
	}
	w.line, w.written = append(frame.Append(w.line[:0]), '\n'), 0
	if w.raw != nil {
		_ = w.raw.Write(w.try)
	}
	if w.written < len(w.line) {
		w.queue, w.waiting, w.drained, w.line = [][]byte{w.line}, len(w.line), make(chan struct{}), nil
		go w.drain(w.written)
	} else if cap(w.line) > ownBuffer {
		Return(w.line)
		w.line = nil
	}
	return nil
}

func (w *Writer) enqueue(data []byte) {
	for len(data) > 0 {
		if n := len(w.queue); n == 0 || len(w.queue[n-1]) == cap(w.queue[n-1]) {
			w.queue = append(w.queue, make([]byte, 0, queueBlock))
		}
		last := &w.queue[len(w.queue)-1]
		fits := min(len(data), cap(*last)-len(*last))
		*last, data = append(*last, data[:fits]...), data[fits:]
	}
}

// drain writes the queue, of which the first bytes may have been written already.
func (w *Writer) drain(written int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ; len(w.queue) > 0; written = 0 {
		data := w.queue[0]
		w.queue[0], w.queue = nil, w.queue[1:]
		w.mu.Unlock()
		_, err := w.to.Write(data[written:])
		if cap(data) != queueBlock { // in the pool, such a block would only displace a larger buffer
			Return(data)
		}
		w.mu.Lock()
		w.waiting -= len(data)
		if err != nil && w.err == nil {
			w.fail(err)
		}
	}
	close(w.drained)
	w.drained = nil
}

func (w *Writer) fail(err error) {
	w.err, w.queue = err, nil
	go w.failed(err)
}

// Congested reports whether the peer is falling behind.
func (w *Writer) Congested() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waiting > congested
}

// Drained returns a channel that is closed once all that is queued has been written, or has failed to be.
func (w *Writer) Drained() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.drained != nil {
		return w.drained
	}
	done := make(chan struct{})
	close(done)
	return done
}
