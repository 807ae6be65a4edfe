package router

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/wire"
)

const (
	statePrefix = "aura."
	// parkLimit is how long a request waits for a stateless client to come back with its input.
	parkLimit = 10 * time.Minute
)

// input is what a stateless client has been asked. Such a client cannot be sent a request, so it is answered with
// input_required, and its exchange is parked until it makes the same request again. Guarded by exchange.mu.
type input struct {
	wanted []*inputRequest
	last   int // the number in the latest key
	timer  *time.Timer
	answer *wire.Message // if that came while the exchange was parked
	over   chan struct{} // closed once that answer has been fetched, or no longer can be
}

var errEnded = errors.New("the client's request has ended")

// inputRequest is one thing that a stateless client is asked.
type inputRequest struct {
	key      string
	request  jsontext.Value
	response chan jsontext.Value
}

// deliver hands each of the client's responses to the request that waits for it, which is then no longer wanted.
func (in *input) deliver(responses wire.Object) {
	var unanswered []*inputRequest
	for _, w := range in.wanted {
		if response := responses.Get(w.key); response != nil {
			w.response <- response.Clone()
		} else {
			unanswered = append(unanswered, w)
		}
	}
	in.wanted = unanswered
}

// requests returns what is wanted, by key.
func (in *input) requests() wire.Object {
	var requests wire.Object
	for _, w := range in.wanted {
		requests = requests.With(w.key, w.request)
	}
	return requests
}

// inputRequests returns what the stateless client of a task is being asked.
func (e *exchange) inputRequests() wire.Object {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.input == nil {
		return nil
	}
	return e.input.requests()
}

// deliver takes that client's responses.
func (e *exchange) deliver(responses wire.Object) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.input != nil {
		e.input.deliver(responses)
	}
}

// keep stores an answer that came while the exchange was parked.
func (in *input) keep(answer wire.Frame) {
	in.answer = new(wire.Message)
	_ = in.answer.ParseServer(answer.Bytes()) // aura has made it
}

// isOurState reports whether this process has issued a request state.
func isOurState(state string) bool {
	return strings.HasPrefix(state, statePrefix) && !isServersState(state)
}

// isServersState reports whether a request state comes from a server that is itself an aura. The prefix of such a
// state is doubled on its way to the client, and restored on its way back.
func isServersState(state string) bool { return strings.HasPrefix(state, statePrefix+statePrefix) }

// requireInput asks a stateless client for input, and waits for its retry.
func (e *exchange) requireInput(ctx context.Context, method string, params jsontext.Value) (jsontext.Value, error) {
	if params == nil {
		params = jsontext.Value(wire.Empty)
	}
	w := &inputRequest{
		request:  wire.Object{}.With("method", wire.Quote(method)).With("params", params).Value(),
		response: make(chan jsontext.Value, 1),
	}
	e.mu.Lock()
	if e.input == nil {
		e.input = &input{over: make(chan struct{})}
	}
	in := e.input
	in.last++
	w.key = strconv.Itoa(in.last)
	in.wanted = append(in.wanted, w)
	e.mu.Unlock()
	if t := e.task.Load(); t != nil {
		t.announce()
	} else {
		e.park()
	}
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		in.wanted = slices.DeleteFunc(in.wanted, func(other *inputRequest) bool { return other == w })
	}()
	select {
	case response := <-w.response:
		return response, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.ctx.Done():
	}
	if in.answer != nil { // the call was answered while it was parked, and the client will still come back
		select {
		case <-in.over:
		case <-e.session.ctx.Done():
		case <-ctx.Done():
		}
	}
	select {
	case response := <-w.response:
		return response, nil
	default:
		return nil, errEnded
	}
}

// park answers input_required with all that is wanted. It does nothing if nothing is, or the client is not waiting.
func (e *exchange) park() {
	s, r := e.session, e.session.router
	nonce := rand.Text()
	state := statePrefix + nonce + "." + s.sign(nonce, e.method, wire.Members(e.params))
	e.mu.Lock()
	out, id := e.out, e.id
	if out == nil || len(e.input.wanted) == 0 {
		e.mu.Unlock()
		return
	}
	requests := e.input.requests()
	e.out = nil
	e.input.timer = time.AfterFunc(parkLimit, func() {
		expired := r.unpark(state) != nil
		if expired {
			e.cancel(nil)
			close(e.input.over)
		}
	})
	r.mu.Lock()
	r.parked[state] = e
	r.mu.Unlock()
	e.mu.Unlock()
	result := wire.Object{}.With("inputRequests", requests.Value()).With("requestState", wire.Quote(state))
	out.Reply(wire.ResultOf(id, s.stamp(result, inputRequired)))
}

// unpark takes out the exchange that is parked under a state, or returns nil.
func (r *Router) unpark(state string) *exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.parked[state]
	delete(r.parked, state)
	return e
}

// sign binds a state to the identity and to what was asked for.
func (s *Session) sign(nonce, method string, params wire.Object) string {
	holder := s.id
	if s.options.Sessionless {
		holder = s.identity() + "\x00" + s.Plan().Project
	}
	// Numbers are left as they are, since the canonical form would round large ones together.
	arguments := params.Get("arguments").Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	mac := hmac.New(sha256.New, s.router.stateKey)
	fmt.Fprintf(mac, "%q %q %q %q %q %q", nonce, holder, method, params.Text("name"), params.Text("uri"), arguments)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// resume joins a retry to its parked exchange. A state works once.
func (s *Session) resume(state string, m *wire.Message, out Stream) *exchange {
	nonce, signature, _ := strings.Cut(strings.TrimPrefix(state, statePrefix), ".")
	var e *exchange
	if hmac.Equal([]byte(signature), []byte(s.sign(nonce, m.Method, m.Body))) {
		e = s.router.unpark(state)
	}
	if e == nil {
		const text = "this requestState has been used, has expired, or belongs to another request; " +
			"make the request afresh"
		out.Reply(wire.Errorf(invalidParams, text).Frame(m.ID))
		return nil
	}
	e.mu.Lock()
	in := e.input
	in.timer.Stop()
	in.deliver(m.Body.Object("inputResponses"))
	if e.done {
		e.mu.Unlock()
		close(in.over)
		if in.answer != nil {
			out.Reply(in.answer.Readdressed(m.ID))
		} else {
			out.Reply(wire.Errorf(internalError, "the request was cancelled while it waited for input").Frame(m.ID))
		}
		return nil
	}
	e.out = out
	e.id = m.ID.Clone()
	e.token = m.Meta.Get("progressToken").Clone()
	e.mu.Unlock()
	e.park() // again, if the client has not given all that is wanted
	return e
}
