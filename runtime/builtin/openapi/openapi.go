// Package openapi serves each operation of an HTTP API as a tool, from the API's OpenAPI document.
package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"

	"github.com/mark3labs/mcp-go/server"

	"aura/runtime/builtin/internal/tool"
	"aura/runtime/secret"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream/remote"
)

// api is what all operations of one document share.
type api struct {
	client   *http.Client
	base     *url.URL // the config's url; nil when the document's servers decide
	source   *url.URL // where the document was fetched from; nil for a file
	headers  http.Header
	masker   *secret.Masker
	kept     keptReplies
	checkURL func(*url.URL) error // refuses what the policy keeps the server from
}

// New reads the document that spec names, and returns its server and a function that closes its connections.
// ctx bounds only the fetching of the document.
func New(ctx context.Context, spec *launch.Spec) (*server.MCPServer, func(), error) {
	client, err := remote.NewClient(spec.Env)
	if err != nil {
		return nil, nil, err
	}
	a := &api{client: client, headers: http.Header{}, masker: secret.NewMasker(spec.Secrets...)}
	a.checkURL = spec.CheckURL
	client.CheckRedirect = remote.CheckRedirectFor(spec)
	s, err := a.serve(ctx, spec)
	debug.FreeOSMemory() // an idle daemon would keep what parsing took for minutes
	if err != nil {
		client.CloseIdleConnections()
		return nil, nil, a.masker.Error(err)
	}
	return s, client.CloseIdleConnections, nil
}

func (a *api) serve(ctx context.Context, spec *launch.Spec) (*server.MCPServer, error) {
	for name, value := range spec.Headers {
		a.headers.Set(name, value.Reveal())
	}
	if text := spec.URL.Reveal(); text != "" {
		a.base = webAddress(text)
		if a.base == nil {
			return nil, errors.New(`"url" must be the API's address, starting with http:// or https://`)
		}
	}
	a.source = webAddress(spec.Document)
	name := spec.Document
	if a.source != nil {
		name = remote.Origin(a.source) + a.source.Path
	}
	document, err := a.load(ctx, spec.Document)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	a.client.CheckRedirect = a.stayOnOrigin
	tools, err := a.tools(document)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := tool.NewServer(spec.Server.Name)
	s.AddTools(tools...)
	return s, nil
}

// webAddress parses an absolute http or https URL, and returns nil for anything else.
func webAddress(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return nil
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}

// stayOnOrigin hands back, unfollowed, a redirect to another origin, since an argument may have chosen its target,
// and one that would quietly turn a write into a GET.
func (a *api) stayOnOrigin(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	changesMethod := next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther
	if changesMethod || len(via) > maxRedirects || remote.Origin(next.URL) != remote.Origin(via[0].URL) {
		return http.ErrUseLastResponse
	}
	return a.checkURL(next.URL)
}

// send makes a request. Its error leaves out the URL, which may hold a key.
func (a *api) send(request *http.Request) (*http.Response, error) {
	if err := a.checkURL(request.URL); err != nil {
		return nil, err
	}
	response, err := a.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from %s: %w", remote.Origin(request.URL), failed.Err)
	}
	return response, err
}
