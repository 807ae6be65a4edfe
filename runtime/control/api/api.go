// Package api serves aura's operations as JSON over HTTP, and describes them in an OpenAPI document.
package api

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/control"
	"aura/runtime/gate/telemetry"
	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

// Prefix is the path under which each operation is served by its name.
const Prefix = "/api/v1/"

const documentName = "openapi.json"

// Handler is the HTTP face of the table.
type Handler struct {
	Service *control.Service
	// Caller says who made a request. Its errors are those of package token.
	Caller func(*http.Request) (control.Caller, error)
}

// Failure is the body of every answer but 200.
type Failure struct {
	Error struct {
		Kind    control.Kind     `json:"kind"`
		Message string           `json:"message"`
		Details *control.Details `json:"details,omitzero"`
	} `json:"error"`
}

// The kinds that only this face has.
const (
	unauthenticated control.Kind = "unauthenticated"
	failed          control.Kind = "failed"
)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, err := h.Caller(r)
	if err != nil {
		Challenge(w, err)
		return
	}
	name := strings.TrimPrefix(r.URL.Path, Prefix)
	if name == documentName {
		if allows(w, r, http.MethodGet, http.MethodHead) {
			document, err := Document(h.Service)
			answer(w, document, err)
		}
		return
	}
	op, err := h.Service.Operation(name)
	if err != nil {
		answer(w, nil, err)
		return
	}
	if !allows(w, r, methodsOf(op)...) {
		return
	}
	input, err := readInput(w, r, op)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		fail(w, http.StatusRequestEntityTooLarge, control.Invalid, "the body is over the limit of 64 MiB")
		return
	}
	var output jsontext.Value
	if err == nil {
		output, err = h.Service.Invoke(telemetry.WithHeader(r.Context(), r.Header), caller, name, input)
	}
	answer(w, output, err)
}

func methodsOf(op control.Operation) []string {
	if op.ReadOnly {
		return []string{http.MethodGet, http.MethodPost}
	}
	return []string{http.MethodPost}
}

func allows(w http.ResponseWriter, r *http.Request, methods ...string) bool {
	if slices.Contains(methods, r.Method) {
		return true
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	fail(w, http.StatusMethodNotAllowed, control.Invalid, "use "+strings.Join(methods, " or ")+" here")
	return false
}

func readInput(w http.ResponseWriter, r *http.Request, op control.Operation) (jsontext.Value, error) {
	if r.Method == http.MethodGet {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return nil, control.Errorf(control.Invalid, "the query cannot be read: %w", err)
		}
		return op.InputFromQuery(query)
	}
	if r.URL.RawQuery != "" {
		return nil, control.Errorf(control.Invalid, "a POST takes its arguments as a JSON body, not in the query")
	}
	if r.ContentLength > wire.MaxMessage {
		return nil, &http.MaxBytesError{Limit: wire.MaxMessage}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxMessage))
	if err != nil {
		return nil, control.Errorf(control.Invalid, "the body cannot be read: %w", err)
	}
	// No page of another site can send this type unasked, which matters where no token is needed.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); len(body) > 0 && kind != "application/json" {
		return nil, control.Errorf(control.Invalid, `send the header "Content-Type: application/json"`)
	}
	return body, nil
}

// Challenge answers a request that has no caller.
func Challenge(w http.ResponseWriter, err error) {
	status := token.Challenge(w, err)
	if status == http.StatusInternalServerError { // the cause names files, and this is a stranger
		fail(w, status, failed, "aura cannot read its tokens; `aura token list` says why")
		return
	}
	kinds := map[int]control.Kind{http.StatusUnauthorized: unauthenticated, http.StatusForbidden: control.Forbidden}
	fail(w, status, cmp.Or(kinds[status], failed), err.Error())
}

func answer(w http.ResponseWriter, output jsontext.Value, err error) {
	if err == nil {
		write(w, http.StatusOK, output)
		return
	}
	kind := control.KindOf(err)
	if kind == control.Limited {
		w.Header().Set("Retry-After", strconv.Itoa(int(control.RetryAfter(err).Seconds())))
	}
	code := http.StatusUnprocessableEntity
	var failure Failure
	failure.Error.Kind = failed
	for _, known := range statuses() {
		if known.kind == kind {
			code = known.code
			failure.Error.Kind = kind
		}
	}
	failure.Error.Message = err.Error()
	failure.Error.Details = control.DetailsOf(err)
	failure.send(w, code)
}

type status struct {
	code    int
	kind    control.Kind
	meaning string
}

func statuses() []status {
	return []status{
		{http.StatusBadRequest, control.Invalid, "The arguments are wrong."},
		{http.StatusUnauthorized, unauthenticated, "The token is missing, unknown, expired or revoked."},
		{http.StatusForbidden, control.Forbidden, "The token lacks the capability, or the gate or a person refused."},
		{http.StatusNotFound, control.NotFound, "What the arguments name does not exist."},
		{http.StatusUnprocessableEntity, failed, "It could not be done; the message says why."},
		{http.StatusTooManyRequests, control.Limited, "The operation is over a rate limit; see Retry-After."},
	}
}

func fail(w http.ResponseWriter, code int, kind control.Kind, message string) {
	var failure Failure
	failure.Error.Kind, failure.Error.Message = kind, message
	failure.send(w, code)
}

func (f Failure) send(w http.ResponseWriter, code int) {
	body, _ := json.Marshal(f, jsontext.AllowInvalidUTF8(true)) // text always encodes
	write(w, code, body)
}

func write(w http.ResponseWriter, code int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = w.Write(body) // a caller that has left needs no answer
	_, _ = io.WriteString(w, "\n")
}
