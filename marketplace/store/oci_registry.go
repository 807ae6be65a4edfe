package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"aura/config/home"
	"aura/config/network"
)

const (
	maxImageDocument = 4 << 20 // the size up to which the distribution specification has registries take a manifest
	maxTagPages      = 100
	imageTimeout     = time.Minute

	manifestTypes = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)

var errNoImage = errors.New("the registry has no such image or tag")

// An imageRegistry reads one repository, as the OCI distribution specification lays it out.
type imageRegistry struct {
	host          string // as the image names it
	base          url.URL
	env           home.Env
	authorization string
}

func newImageRegistry(image string, env home.Env) *imageRegistry {
	host, repository := splitHost(image)
	base := url.URL{Scheme: "https", Host: host, Path: "/v2/" + repository + "/"}
	if host == dockerHub {
		base.Host = "registry-1.docker.io"
	}
	return &imageRegistry{host: host, base: base, env: env}
}

// An imageManifest is one image, or the index of an image for each platform.
type imageManifest struct {
	Config    descriptor   `json:"config"`
	Manifests []descriptor `json:"manifests"`
}

type descriptor struct {
	Digest string `json:"digest"`
}

// manifest returns what a tag or a digest stands for. The digest is worked out here, not taken on the registry's word.
func (r *imageRegistry) manifest(ctx context.Context, reference string) (m imageManifest, digest string, err error) {
	data, _, err := r.get(ctx, "manifests/"+reference)
	if err != nil {
		return m, "", err
	}
	digest = fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(data))
	if isDigest(reference) && digest != reference {
		return m, "", ErrIntegrity
	}
	if json.Unmarshal(data, &m) != nil || m.Config.Digest == "" && len(m.Manifests) == 0 {
		return m, "", fmt.Errorf("%s did not answer with an image's manifest", r.host)
	}
	return m, digest, nil
}

// created returns when an image was built, or the zero time if it does not say.
func (r *imageRegistry) created(ctx context.Context, tag string) (time.Time, error) {
	m, _, err := r.manifest(ctx, tag)
	if err == nil && len(m.Manifests) > 0 {
		m, _, err = r.manifest(ctx, m.Manifests[0].Digest)
	}
	if err != nil {
		return time.Time{}, err
	}
	data, _, err := r.get(ctx, "blobs/"+m.Config.Digest)
	if err != nil {
		return time.Time{}, err
	}
	var config struct {
		Created time.Time `json:"created"`
	}
	_ = json.Unmarshal(data, &config)  // a date that cannot be read is none
	if config.Created.Year() <= 1980 { // reproducible builds state 1970 or 1980
		return time.Time{}, nil
	}
	return config.Created, nil
}

func (r *imageRegistry) tags(ctx context.Context) ([]string, error) {
	var tags []string
	query := "n=1000"
	for range maxTagPages {
		data, header, err := r.get(ctx, "tags/list?"+query)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tags []string `json:"tags"`
		}
		if err := json.Unmarshal(data, &page); err != nil {
			return nil, fmt.Errorf("%s did not answer with a list of tags", r.host)
		}
		tags = append(tags, page.Tags...)
		next, _, _ := strings.Cut(header.Get("Link"), ">")
		if _, query, _ = strings.Cut(next, "?"); query == "" {
			return tags, nil
		}
	}
	return nil, errors.New("it has too many tags to search; name one")
}

// get reads a document of the repository, and signs in if the registry asks for that.
func (r *imageRegistry) get(ctx context.Context, document string) ([]byte, http.Header, error) {
	answer, err := fetchDocument(ctx, r.base.String()+document, r.authorization)
	if errors.Is(err, http.ErrSchemeMismatch) && network.OnLoopback(&r.base) { // engines allow plain HTTP there too
		r.base.Scheme = "http"
		answer, err = fetchDocument(ctx, r.base.String()+document, r.authorization)
	}
	if err == nil && answer.status == http.StatusUnauthorized {
		if err := r.signIn(ctx, answer.header.Get("WWW-Authenticate")); err != nil {
			return nil, nil, err
		}
		answer, err = fetchDocument(ctx, r.base.String()+document, r.authorization)
	}
	if err != nil {
		return nil, nil, err
	}
	return answer.body, answer.header, r.explain(answer.status)
}

func (r *imageRegistry) explain(status int) error {
	switch status {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errNoImage
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the image is private, or there is none of that name; run `docker login %s`", r.host)
	}
	return fmt.Errorf("%s answered %d %s", r.host, status, http.StatusText(status))
}

type registryAnswer struct {
	status int
	header http.Header
	body   []byte
}

func fetchDocument(ctx context.Context, address, authorization string) (registryAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return registryAnswer{}, err
	}
	request.Header.Set("Accept", manifestTypes+", application/json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization) // net/http drops it on a redirect to another domain
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return registryAnswer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxImageDocument))
	if err != nil {
		return registryAnswer{}, fmt.Errorf("cannot read the answer of %s: %w", request.URL.Host, err)
	}
	return registryAnswer{response.StatusCode, response.Header, body}, nil
}
