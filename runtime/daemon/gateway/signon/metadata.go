package signon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// metadataPath comes before a resource's own path in the address of its metadata (RFC 9728).
const metadataPath = "/.well-known/oauth-protected-resource"

// resourcePaths are the paths that a client may ask a token for. All are one resource, and so is the site itself.
func resourcePaths() []string {
	return []string{"/gateway/mcp", "/gateway/sse", "/internal/mcp", "/api/v1"}
}

// siteOf returns the address under which an audience says that aura is served, or nil if it is no such URL.
func siteOf(audience string) *url.URL {
	site := strings.TrimSuffix(audience, "/")
	for _, path := range resourcePaths() {
		site = strings.TrimSuffix(site, path)
	}
	u, err := url.Parse(site)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return nil
	}
	return u
}

// canonical returns an audience with its scheme and host in lower case, if it is a URL.
func canonical(audience string) string {
	scheme, rest, isURL := strings.Cut(audience, "://")
	if !isURL {
		return audience
	}
	host, _, _ := strings.Cut(rest, "/")
	return strings.ToLower(scheme+"://"+host) + rest[len(host):]
}

// audiencesOf returns the audiences that mean this gateway. A provider may write the very resource that a client asked
// for, so each path of the audience's site counts. No header of a request has a say in this.
func audiencesOf(audience string) []string {
	audience = canonical(audience)
	audiences := []string{audience}
	site := siteOf(audience)
	if site == nil {
		return audiences
	}
	for _, path := range resourcePaths() {
		audiences = append(audiences, site.String()+path)
	}
	if namesSite(audience, site.String()) {
		audiences = append(audiences, site.String(), site.String()+"/")
	}
	return audiences
}

func namesSite(audience, site string) bool { return strings.TrimSuffix(audience, "/") == site }

// site returns the address by which a request's client reached aura, which a proxy may have changed.
func (p *Provider) site(r *http.Request) string {
	if site := siteOf(p.options.Audience); site != nil && strings.EqualFold(site.Host, r.Host) {
		return site.String()
	}
	if strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// metadata is what a client needs to get a token.
type metadata struct {
	Resource string   `json:"resource"`
	Name     string   `json:"resource_name"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported,omitempty"`
	Methods  []string `json:"bearer_methods_supported"`
}

// IsMetadata reports whether a path is that of protected resource metadata.
func IsMetadata(path string) bool {
	resource, found := strings.CutPrefix(path, metadataPath)
	return found && (resource == "" || slices.Contains(resourcePaths(), resource))
}

// ServeMetadata answers a request for which [IsMetadata] holds. It needs no token.
func (p *Provider) ServeMetadata(w http.ResponseWriter, r *http.Request) {
	resource := p.site(r) + strings.TrimPrefix(r.URL.Path, metadataPath)
	if namesSite(p.options.Audience, resource) {
		resource = p.options.Audience // a provider compares it letter for letter, final slash and all
	}
	document := metadata{
		Resource: resource,
		Name:     "aura",
		Issuers:  []string{p.keys.current().issuer},
		Scopes:   p.options.Scopes,
		Methods:  []string{"header"},
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store") // it repeats headers of the request
	_ = json.NewEncoder(w).Encode(document)     // a client that has left needs no answer
}

// Challenge adds to a response of that status the header that tells a client where to sign in, or when to try again.
func (p *Provider) Challenge(header http.Header, r *http.Request, status int) {
	challenge := header.Get("WWW-Authenticate") // a 401 has one, which says whether a token was sent
	switch status {
	case http.StatusUnauthorized:
	case http.StatusForbidden:
		challenge = `Bearer realm="aura", error="insufficient_scope"`
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", strconv.Itoa(int(fetchEvery.Seconds())))
		return
	default:
		return
	}
	challenge += fmt.Sprintf(", resource_metadata=%q", p.metadataURL(r))
	if len(p.options.Scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(p.options.Scopes, " "))
	}
	header.Set("WWW-Authenticate", challenge)
}

// metadataURL returns where the metadata of a request's resource is. If the audience is the whole site, that is the
// resource which the provider knows.
func (p *Provider) metadataURL(r *http.Request) string {
	site := p.site(r)
	for _, path := range resourcePaths() {
		if strings.HasPrefix(r.URL.Path, path) && !namesSite(p.options.Audience, site) {
			return site + metadataPath + path
		}
	}
	return site + metadataPath
}
