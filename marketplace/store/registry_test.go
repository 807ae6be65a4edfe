package store

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"aura/config/home"
	"aura/testdata/npmregistry"
)

// storeWith returns a store whose only npm settings are a user's file.
func storeWith(t *testing.T, npmrc string) *Store {
	t.Helper()
	env := home.Env{"HOME": t.TempDir(), "TOKEN": "secret"}
	put(t, npmrc, env["HOME"], ".npmrc")
	return Open(home.Dirs{Cache: t.TempDir(), State: t.TempDir()}, env)
}

func TestATokenGoesOnlyToItsRegistry(t *testing.T) {
	t.Parallel()
	packages := npmregistry.New(t)
	private := serverAt("1.0.0")
	private[1].Name = "@team/server"
	tree := lock(packages, private...)
	public := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("Authorization"); token != "" {
			t.Errorf("%s got %q", r.URL, token)
		}
		packages.Config.Handler.ServeHTTP(w, r)
	}))
	defer public.Close()
	var asked atomic.Int32
	team := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case asked.Add(1) == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			http.Redirect(w, r, public.URL+strings.TrimPrefix(r.URL.Path, "/npm"), http.StatusFound)
		}
	}))
	defer team.Close()
	npmrc := "\ufeff; a comment\r\nregistry = \"" + public.URL + "\"\r\n@team:registry=" + team.URL + "/npm # ours\r\n"
	if _, err := storeWith(
		t,
		npmrc,
	).Ensure(t.Context(), tree); err == nil ||
		!strings.Contains(err.Error(), "npm login") {
		t.Errorf("with no token: %v", err)
	}
	repaired(
		t,
		storeWith(t, npmrc+strings.TrimPrefix(team.URL, "http:")+"/npm/:_authToken=${TOKEN}\r\n"),
		tree,
		Owner{},
	)
}

func TestTheUsersProxyAndCertificatesApply(t *testing.T) {
	t.Parallel()
	packages := npmregistry.New(t)
	tree := lock(packages, serverAt("1.0.0")...)
	secure := httptest.NewTLSServer(packages.Config.Handler)
	defer secure.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	put(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})), authority)
	if _, err := storeWith(t, "fetch-retries=0\nregistry="+secure.URL).Ensure(t.Context(), tree); err == nil {
		t.Error("an unknown certificate was accepted")
	}
	repaired(t, storeWith(t, "cafile="+authority+"\nregistry="+secure.URL), tree, Owner{})

	empty := npmregistry.New(t)
	repaired(t, storeWith(t, "registry="+empty.URL+"\nproxy="+packages.URL), tree, Owner{})
	repaired(t, storeWith(t, "registry="+packages.URL+"\nproxy="+empty.URL+"\nnoproxy=127.0.0.1"), tree, Owner{})
}

func TestAnArchiveAtAnotherAddressIsFound(t *testing.T) {
	t.Parallel()
	packages := npmregistry.New(t)
	tree := lock(packages, serverAt("1.0.0")...)
	listing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			http.NotFound(w, r)
			return
		}
		packages.Config.Handler.ServeHTTP(w, r)
	}))
	defer listing.Close()
	repaired(t, storeWith(t, "registry="+listing.URL), tree, Owner{})
}

// archive packs empty entries. One that claims a size ends it.
func archive(headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	entries := tar.NewWriter(zipped)
	for _, header := range headers {
		_ = entries.WriteHeader(&header)
	}
	_ = entries.Close()
	_ = zipped.Close()
	return out.Bytes()
}

func TestAnArchiveStaysInItsFolder(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	for want, headers := range map[string][]tar.Header{
		"no path within": {{Name: "package/../../../../../../../../../.." + outside + "/file"}},
		"over the limit": {{Name: "package/large", Size: maxUnpackedBytes + 1}},
		"": {
			{Name: "package/link", Typeflag: tar.TypeSymlink, Linkname: outside},
			{Name: "package/link/file"},
			{Name: "package/" + outside + "/file"},
			{Name: "package/main.js"},
		},
	} {
		registry := npmregistry.New(t)
		tree := lock(registry, pkg{Name: "server", Version: "1.0.0", Archive: archive(headers...)})
		_, err := newStore(t, registry).Ensure(t.Context(), tree)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) ||
			exists(outside, "file") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATreeEqualsThatOfNpmCI(t *testing.T) {
	t.Parallel()
	packages := demo()
	packages[0].Files[".gitignore"] = "renamed"
	packages[0].Files["windows.js"] = "#!/usr/bin/env node\r\n1\r\n"
	packages[0].Bin = map[string]string{"words": "./windows.js", "absent": "absent.js"}
	packages[1].Files[".gitignore"], packages[1].Files[".npmignore"] = "dropped", "kept"
	packages[1].Dependencies = map[string]string{"words": "2"}
	elsewhere := onlyOn("aix")
	elsewhere.Dependencies = map[string]string{"for-aix": "1"}
	packages[4].OptionalDependencies[elsewhere.Name] = "1"
	nested := library("words", "2.0.0", "nested")
	nested.Bin = map[string]string{"words": "index.js"}
	registry := npmregistry.New(t, append(packages, elsewhere, library("for-aix", "1.0.0", ""), nested)...)
	s := newStore(t, registry)
	tree := resolveDemo(t, s)
	npmregistry.Compare(
		t,
		npmregistry.CI(t, s.env.Pairs(), tree.Name, tree.Version, tree.Packages),
		runDemo(t, s, tree).Dir,
	)
}

func TestYoungReleasesAreSkippedAtAnyDepth(t *testing.T) {
	t.Parallel()
	packages := demo()
	packages[1].Undated = true
	words, server, brandNew := library("words", "1.1.0", "young"), packages[4], library("new", "1.0.0", "")
	server.Version = "2.1.0"
	words.Published, server.Published, brandNew.Published = time.Now(), time.Now(), time.Now()
	s := newStore(t, npmregistry.New(t, append(packages, words, server, brandNew)...))
	var lines []string
	s.Progress = func(line string) { lines = append(lines, line) }
	yesterday := time.Now().Add(-24 * time.Hour)

	var failures sync.WaitGroup
	for name, want := range map[string]error{"new": ErrTooYoung, "absent": ErrNotFound} {
		failures.Go(func() {
			_, err := s.Resolve(t.Context(), Request{Name: name, Before: yesterday})
			if !errors.Is(err, want) || !strings.Contains(err.Error(), ": "+name+"@") {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
	tree, err := s.Resolve(t.Context(), Request{Name: "@team/demo", Before: yesterday})
	failures.Wait()
	must(t, err)
	if tree.Version != "2.0.0" || tree.Packages["node_modules/words"].Version != "1.0.0" {
		t.Errorf("pinned %+v", tree)
	}
	for _, want := range []string{"Skipped words@1.1.0", "Skipped @team/demo@2.1.0", "no date for peer@1.0.0, so"} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("no %q in %q", want, lines)
		}
	}
}

func TestANodeThatFitsIsFound(t *testing.T) {
	user := t.TempDir()
	node := func(version string, dir ...string) string {
		program := filepath.Join(append(dir, "node")...)
		put(t, "#!/bin/sh\necho "+version, program)
		must(t, os.Chmod(program, 0o755))
		return program
	}
	env := home.Env{"HOME": user, "PATH": filepath.Dir(node("v20.1.0", user, "bin"))}
	newer := node("v922.3.0", user, ".nvm/versions/node/v922.3.0/bin")
	for engine, want := range map[string]string{">= 18": "", "": "", "^18 || >=922": newer, ">=999": "this is 20.1.0"} {
		dir := t.TempDir()
		put(t, `{"engines":{"node":"`+engine+`"}}`, dir, "node_modules/a/package.json")
		got, err := Node(t.Context(), Installed{Dir: dir}, smallTree("1.0.0"), "", env, env["PATH"])
		if err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v", engine, got, err)
		}
	}
}
