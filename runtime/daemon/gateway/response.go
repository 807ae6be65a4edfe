package gateway

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

const (
	// heartbeat is how long a response stays silent at most. Proxies commonly give up after a minute.
	heartbeat = 15 * time.Second
	// unbuffered is the size from which net/http sends a body before it has all of it.
	unbuffered = 2 << 10
)

// response writes an outbox to a client: as one JSON document if an answer is all that comes, and else as events.
type response struct {
	gateway *Gateway
	session *session
	w       http.ResponseWriter
	r       *http.Request

	// expiry says when a stream that waits for no answer must end. It is nil for any other response.
	expiry func() time.Time

	stateless bool            // the HTTP status also shows some errors
	replaced  <-chan struct{} // closed when a newer stream takes over; may be nil
	streaming bool            // the headers of an event stream have been sent
	err       error           // the first failure; nothing is written after it
}

// deliver returns once the last answer is written, or the client or the session has gone.
func (p *response) deliver(box *outbox) {
	beat := time.NewTimer(p.gateway.limits.heartbeat)
	defer beat.Stop()
	expired := p.expired()
	for p.err == nil {
		select {
		case <-box.wake:
			taken := box.take()
			p.write(taken)
			if taken.complete {
				return
			}
		case <-beat.C:
			beat.Reset(p.gateway.limits.heartbeat)
			if takesEvents(p.r) {
				p.events([]byte(": waiting\n\n"), nil)
			}
		case <-p.session.ended:
			p.write(box.close())
			return
		case <-expired:
			if !time.Now().Before(p.expiry()) {
				p.err = errors.New("the token has expired")
			}
			expired = p.expired()
		case <-p.replaced:
			return
		case <-p.r.Context().Done():
			p.err = p.r.Context().Err()
		}
	}
}

// expired returns a channel that gets a value at the response's present expiry, or nil if it has none.
func (p *response) expired() <-chan time.Time {
	if p.expiry == nil || p.expiry().IsZero() {
		return nil
	}
	return time.After(time.Until(p.expiry()))
}

// endWith makes the response end when an identity's token expires.
func (p *response) endWith(who token.Identity) {
	expires := who.Expires
	p.expiry = func() time.Time { return expires }
}

// write sends a backlog, and releases it.
func (p *response) write(taken backlog) {
	defer taken.release()
	onlyAnAnswer := taken.complete && taken.lines != nil && !taken.needsEvents
	switch {
	case taken.overflowed:
		p.fail(os.ErrDeadlineExceeded)
	case onlyAnAnswer && !p.streaming:
		p.document(taken)
	case taken.complete || taken.lines != nil:
		p.events(nil, taken.lines)
	}
}

// document sends an answer as the whole response.
func (p *response) document(answer backlog) {
	header := p.w.Header()
	header.Set("Content-Type", typeJSON)
	if size := len(answer.lines); size >= unbuffered { // net/http counts a smaller one itself
		header.Set("Content-Length", strconv.Itoa(size))
	}
	if answer.failed && p.stateless {
		p.w.WriteHeader(statusOfError(answer.lines))
	}
	p.send(answer.lines)
}

// statusOfError returns the HTTP status that the stateless era gives an error response.
func statusOfError(message []byte) int {
	_, code := wire.Peek(message)
	switch code {
	case mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	case mcp.HEADER_MISMATCH, mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	default:
		return http.StatusOK
	}
}

// events sends text as it is and then each line as an event, starting the stream if need be.
func (p *response) events(text, lines []byte) {
	if !p.streaming {
		p.streaming = true
		header := p.w.Header()
		header.Set("Content-Type", typeEvents)
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no")
	} else if !p.gateway.options.Tokens.Holds(p.session.who) {
		p.err = errors.New("the token was revoked")
		return
	}
	p.send(text)
	for line := range bytes.Lines(lines) {
		p.send([]byte("event: message\ndata: "))
		p.send(line)
		p.send([]byte("\n"))
	}
	if p.err == nil {
		p.fail(http.NewResponseController(p.w).Flush())
	}
}

func (p *response) send(data []byte) {
	if p.err == nil && len(data) > 0 {
		_, err := p.w.Write(data)
		p.fail(err)
	}
}

// fail keeps the first error, and counts it if the client did not read.
func (p *response) fail(err error) {
	if p.err != nil {
		return
	}
	p.err = err
	if errors.Is(err, os.ErrDeadlineExceeded) {
		p.gateway.metrics.slowReaders.Add(1)
		p.gateway.log.Warn("cut a response that its client did not read", "client", p.session.who.Name)
	}
}
