package gateway

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"aura/runtime/secret/token"
	"aura/runtime/wire"
)

// refusal is why a request was turned away. Its body is a JSON-RPC error, which is what clients show their users.
type refusal struct {
	status int
	err    *wire.Error
	id     jsontext.Value
}

func refusef(status int, format string, arguments ...any) *refusal {
	return &refusal{status: status, err: wire.Errorf(mcp.INVALID_REQUEST, format, arguments...)}
}

// malformed refuses a message with an error of the protocol's own.
func malformed(m *wire.Message, err *wire.Error) *refusal {
	return &refusal{http.StatusBadRequest, err, m.ID.Clone()}
}

// answering returns a copy of the refusal that carries the message's id, if the message is a request.
func (r *refusal) answering(m *wire.Message) *refusal {
	if !m.IsRequest() {
		return r
	}
	return &refusal{r.status, r.err, m.ID.Clone()}
}

func lacks(who token.Identity, needed token.Capability) *refusal {
	if who.SignedIn {
		return refusef(http.StatusForbidden, "no role of %s gives the capability %q", who.Name, needed)
	}
	return refusef(
		http.StatusForbidden,
		"the token %q lacks the capability %q; `aura token create NAME --can read,call` makes one that can use tools",
		who.Name,
		needed,
	)
}

func notAllowed(w http.ResponseWriter, allowed, advice string) *refusal {
	w.Header().Set("Allow", allowed)
	return refusef(http.StatusMethodNotAllowed, "%s", advice)
}

func (g *Gateway) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) {
	g.metrics.refused[refused.status-http.StatusBadRequest].Add(1)
	path := fmt.Sprintf("%.100s", r.URL.Path)
	reason := fmt.Sprintf("%.300s", refused.err.Message)
	g.log.Info("refused a request", "status", refused.status, "path", path, "from", r.RemoteAddr, "reason", reason)
	w.Header().Set("Content-Type", typeJSON)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(refused.status)
	_, _ = w.Write(append(refused.err.Frame(refused.id).Bytes(), '\n'))
}
