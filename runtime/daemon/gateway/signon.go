package gateway

import (
	"net/http"

	"aura/runtime/daemon/gateway/signon"
)

func (g *Gateway) serveMetadata(w http.ResponseWriter, r *http.Request) *refusal {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return notAllowed(w, "GET, HEAD", "read this path with GET")
	}
	g.options.SignOn.ServeMetadata(w, r)
	return nil
}

// challenger adds the sign-on challenge to the refusals of a page, which knows nothing of the provider.
type challenger struct {
	http.ResponseWriter

	provider *signon.Provider
	request  *http.Request
}

func (c challenger) WriteHeader(status int) {
	c.provider.Challenge(c.Header(), c.request, status)
	c.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] reach the connection.
func (c challenger) Unwrap() http.ResponseWriter { return c.ResponseWriter }
