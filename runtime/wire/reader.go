package wire

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// MaxMessage is the size of the largest message, in either direction.
const MaxMessage = 64 << 20

// TooLarge is the error for a line over MaxMessage. The reader can go on after it.
type TooLarge struct {
	ID jsontext.Value // the message's id, if that came before the limit
}

func (TooLarge) Error() string { return "the message is larger than the limit of 64 MiB" }

// Frame answers the message that was too large.
func (t TooLarge) Frame() Frame { return Errorf(mcp.INVALID_REQUEST, "%v", t).Frame(t.ID) }

// Reader reads one message a line.
type Reader struct {
	from        io.Reader
	buffer, own []byte // buffer is own, or a larger one that is borrowed
	start, end  int
	searched    int  // buffer[start:searched] holds no line end
	skipping    bool // the rest of a line that was too large
	err         error
}

// NewReader reads from a pipe or a socket.
func NewReader(from io.Reader) *Reader { return &Reader{from: from, own: make([]byte, ownBuffer)} }

// Next returns the next line that is not blank. It is valid until the next call.
func (r *Reader) Next() ([]byte, error) {
	for {
		at := bytes.IndexByte(r.buffer[r.searched:r.end], '\n')
		if at < 0 && r.err == nil {
			if err := r.fill(); err != nil {
				return nil, err
			}
			continue
		}
		to := r.end
		if at >= 0 {
			to = r.searched + at + 1
		}
		line, skipped := bytes.TrimSpace(bytes.TrimPrefix(r.buffer[r.start:to], []byte("\ufeff"))), r.skipping
		r.start, r.searched, r.skipping = to, to, false
		switch {
		case len(line) > MaxMessage && !skipped:
			return nil, tooLarge(line)
		case len(line) > 0 && !skipped:
			return line, nil
		case at < 0:
			return nil, r.err
		}
	}
}

func (r *Reader) fill() error {
	const longest = MaxMessage + len("\r\n")
	rest := r.buffer[r.start:r.end]
	if len(rest) >= longest {
		r.start, r.searched, r.skipping = r.end, r.end, true
		return tooLarge(rest)
	}
	if r.skipping {
		rest = nil
	}
	switch last := r.buffer; {
	case len(rest) < ownBuffer && len(last) != ownBuffer:
		r.buffer = r.own
		copy(r.buffer, rest)
		Return(last)
	case len(rest) == len(last):
		r.buffer = append(Borrow(min(2*len(last), longest)), rest...)
		r.buffer = r.buffer[:cap(r.buffer)]
	case r.start > 0:
		copy(last, rest)
	}
	n, err := r.from.Read(r.buffer[len(rest):])
	r.start, r.searched, r.end, r.err = 0, len(rest), len(rest)+n, err
	return nil
}

func tooLarge(start []byte) TooLarge {
	var m Message
	_ = m.ParseServer(bytes.Clone(start[:ownBuffer]))
	if len(m.ID) == 0 {
		return TooLarge{}
	}
	return TooLarge{ID: m.ID}
}
