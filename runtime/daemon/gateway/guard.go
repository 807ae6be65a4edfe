package gateway

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"aura/config/network"
)

// admit turns away a request that a web page may have made, and answers a preflight.
// It reports whether the request is still to be served.
//
// A page can make a browser reach any address, under a name that the page controls, but cannot set Host or Origin.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if !g.answersTo(name, r.Host) {
		const format = "aura does not answer to the host %.100q; " +
			"use 127.0.0.1, or pass that name to `aura serve --http` with --allow-host"
		g.refuse(w, r, refusef(http.StatusForbidden, format, name))
		return false
	}
	origins := r.Header["Origin"]
	if len(origins) == 0 {
		return true
	}
	origin := origins[0]
	if isOwnOrigin(origin, r.Host) {
		return true
	}
	if !containsFold(g.options.Origins, origin) {
		const format = "pages of %.100q may not use aura; " +
			"to let them, pass that origin to `aura serve --http` with --allow-origin"
		g.refuse(w, r, refusef(http.StatusForbidden, format, origin))
		return false
	}
	header := w.Header()
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return false
}

// answersTo reports whether the gateway serves a host, which is given without its port and with it.
func (g *Gateway) answersTo(name, withPort string) bool {
	if network.IsLoopback(name) || g.anyHost.Load() {
		return true
	}
	return containsFold(g.options.Hosts, name) || containsFold(g.options.Hosts, withPort)
}

// isOwnOrigin reports whether a page was served by the host that it now makes a request of.
func isOwnOrigin(origin, host string) bool {
	scheme, originHost, _ := strings.Cut(origin, "://")
	return (scheme == "http" || scheme == "https") && strings.EqualFold(originHost, host)
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}
