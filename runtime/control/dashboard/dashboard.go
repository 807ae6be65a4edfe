// Package dashboard serves aura's web page, signs a browser in to it, and mounts the API that it uses.
package dashboard

import (
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"

	"aura/runtime/control"
	"aura/runtime/control/api"
	"aura/runtime/secret/token"
)

//go:embed web/*.html web/*.js web/*.css web/*.svg
var web embed.FS

// The page loads only its own files, cannot be framed, and cannot turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Options say what is served.
type Options struct {
	Service *control.Service
	// Bearer turns a token's identity into a caller.
	Bearer func(token.Identity) control.Caller
}

type dashboard struct{ Options }

// New returns the handler of /api/v1 and, in the daemon, of the page. It belongs behind the gateway, which checks
// Host and Origin and looks tokens up.
func New(options Options) http.Handler {
	d := dashboard{options}
	mux := http.NewServeMux()
	mux.Handle(api.Prefix, api.Handler{Service: d.Service, Caller: d.caller})
	if d.Service.Daemon != nil {
		mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
		mux.HandleFunc(
			"GET /ui/{file}",
			func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) },
		)
		mux.HandleFunc("POST /ui/session", d.signIn)
		mux.HandleFunc("GET /ui/changes", d.changes)
	}
	return mux
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	// The system's table of types is not used, since a wrong one would keep the scripts from running.
	kinds := map[string]string{
		".html": "text/html",
		".js":   "text/javascript",
		".css":  "text/css",
		".svg":  "image/svg+xml",
	}
	content, err := web.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", kinds[path.Ext(name)]+"; charset=utf-8")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(content)
}

func credential(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// caller is the user for a browser that has signed in, and otherwise whoever holds the request's token.
func (d dashboard) caller(r *http.Request) (control.Caller, error) {
	if user, ok := d.Service.SignedIn(credential(r)); ok {
		return user, nil
	}
	who, err := token.From(r.Context())
	if err != nil {
		return control.Caller{}, err
	}
	return d.Bearer(who), nil
}

func (d dashboard) signIn(w http.ResponseWriter, r *http.Request) {
	key, ok := d.Service.SignIn(credential(r))
	if !ok {
		http.Error(w, "this link has been used, or is too old; run `aura ui` for another", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, `{"key":%q}`, key)
}
