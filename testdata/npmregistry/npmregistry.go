// Package npmregistry is an npm registry on loopback, so that tests run the real npm on packages of their own.
package npmregistry

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Package is one version to publish.
type Package struct {
	Name                 string              `json:"name"`
	Version              string              `json:"version"`
	Description          string              `json:"description,omitzero"`
	Bin                  map[string]string   `json:"bin,omitempty"`
	Scripts              map[string]string   `json:"scripts,omitempty"`
	Dependencies         map[string]string   `json:"dependencies,omitempty"`
	OptionalDependencies map[string]string   `json:"optionalDependencies,omitempty"`
	PeerDependencies     map[string]string   `json:"peerDependencies,omitempty"`
	PeerDependenciesMeta map[string]PeerMeta `json:"peerDependenciesMeta,omitempty"`
	OS                   []string            `json:"os,omitempty"`
	Files                map[string]string   `json:"-"`
	Engines              map[string]string   `json:"engines,omitempty"`
	Published            time.Time           `json:"-"` // zero means long ago
	Undated              bool                `json:"-"` // the registry gives no date
	Archive              []byte              `json:"-"` // served in place of one made from Files
}

// PeerMeta says whether a package can do without a peer.
type PeerMeta struct {
	Optional bool `json:"optional"`
}

type version struct {
	Package `json:",inline"`

	HasInstallScript bool `json:"hasInstallScript,omitzero"`
	Dist             struct {
		Tarball   string `json:"tarball"`
		Integrity string `json:"integrity"`
	} `json:"dist"`
}

type packument struct {
	Name     string               `json:"name"`
	Tags     map[string]string    `json:"dist-tags"`
	Versions map[string]version   `json:"versions"`
	Time     map[string]time.Time `json:"time"`
}

// Registry serves what has been published to it, until it is closed or the test ends.
type Registry struct {
	*httptest.Server

	t         Owner
	mutex     sync.Mutex
	packages  map[string]packument
	tarballs  map[string][]byte
	downloads int
}

// Owner is the test or the benchmark that a registry ends with.
type Owner interface {
	Cleanup(f func())
	TempDir() string
	Fatal(args ...any)
}

// New starts a registry that holds the packages.
func New(t Owner, packages ...Package) *Registry {
	r := &Registry{t: t, packages: map[string]packument{}, tarballs: map[string][]byte{}}
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(r.Close)
	r.Publish(packages...)
	return r
}

// Env returns the KEY=VALUE pairs that point npm at the registry, with an empty cache.
func (r *Registry) Env() []string {
	return []string{"NPM_CONFIG_REGISTRY=" + r.URL, "NPM_CONFIG_CACHE=" + r.t.TempDir(), "NPM_CONFIG_FETCH_RETRIES=0"}
}

// Publish adds versions, each as the latest. Publishing a version again replaces its content.
func (r *Registry) Publish(packages ...Package) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range packages {
		if r.packages[p.Name].Name == "" {
			r.packages[p.Name] = packument{
				Name:     p.Name,
				Tags:     map[string]string{},
				Versions: map[string]version{},
				Time:     map[string]time.Time{},
			}
		}
		if !p.Undated {
			r.packages[p.Name].Time[p.Version] = cmp.Or(p.Published, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
		}
		file := tarballName(p.Name, p.Version)
		r.tarballs[file] = r.pack(p)
		sum := sha512.Sum512(r.tarballs[file])
		v := version{Package: p, HasInstallScript: len(p.Scripts) > 0}
		v.Dist.Tarball, v.Dist.Integrity = r.URL+"/"+file, "sha512-"+base64.StdEncoding.EncodeToString(sum[:])
		r.packages[p.Name].Versions[p.Version], r.packages[p.Name].Tags["latest"] = v, p.Version
	}
}

// Withhold makes a version's download fail, while the registry still lists it.
func (r *Registry) Withhold(name, version string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.tarballs, tarballName(name, version))
}

// Downloads counts the tarballs that have been served.
func (r *Registry) Downloads() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.downloads
}

func tarballName(name, version string) string {
	return name + "/-/" + path.Base(name) + "-" + version + ".tgz"
}

func (r *Registry) pack(p Package) []byte {
	if p.Archive != nil {
		return p.Archive
	}
	manifest, err := json.Marshal(p, json.Deterministic(true))
	r.must(err)
	files := map[string]string{"package.json": string(manifest)}
	maps.Copy(files, p.Files)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		r.must(archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		r.must(err)
	}
	r.must(archive.Close())
	r.must(zipped.Close())
	return out.Bytes()
}

func (r *Registry) must(err error) {
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	name := strings.TrimPrefix(request.URL.Path, "/")
	body, found := r.tarballs[name]
	if found {
		r.downloads++
	} else if listed, ok := r.packages[name]; ok {
		body, _ = json.Marshal(listed)
		w.Header().Set("Content-Type", "application/json")
	}
	r.mutex.Unlock()
	if body == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = w.Write(body)
}

// Integrity returns a published version's hash, as a lock holds it.
func (r *Registry) Integrity(name, version string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.packages[name].Versions[version].Dist.Integrity
}
