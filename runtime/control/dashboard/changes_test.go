package dashboard_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"aura/testdata/harness"
)

// rest is longer than the stream's poll, so a stream that is silent for this long has nothing left to tell.
const rest = 1500 * time.Millisecond

// A stream is /ui/changes, read as the page reads it.
type stream struct {
	t    *testing.T
	told atomic.Int64
}

func openStream(t *testing.T, user *harness.User) *stream {
	t.Helper()
	origin, code, _ := strings.Cut(strings.TrimSpace(user.Run("ui", "--print")), "/#code=")
	send := func(method, path, credential string) io.Reader {
		request, err := http.NewRequestWithContext(t.Context(), method, origin+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+credential)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { response.Body.Close() })
		return response.Body
	}
	var session struct {
		Key string `json:"key"`
	}
	if err := json.UnmarshalRead(send(http.MethodPost, "/ui/session", code), &session); err != nil {
		t.Fatal(err)
	}
	s := &stream{t: t}
	lines := bufio.NewScanner(send(http.MethodGet, "/ui/changes", session.Key))
	go func() {
		for lines.Scan() {
			s.told.Add(1)
		}
	}()
	return s
}

// settle waits for the stream to fall silent, and returns how many lines it has sent.
func (s *stream) settle() (lines int64) {
	s.t.Helper()
	harness.Eventually(s.t, "the stream to fall silent", func() bool {
		lines = s.told.Load()
		time.Sleep(rest)
		return lines > 0 && lines == s.told.Load()
	})
	return lines
}

// The page may load while a change holds, so it must be told even of one that is undone at once.
func TestAChangeThatIsUndoneIsTold(t *testing.T) {
	harness.SkipIfShort(t, "seconds of silence")
	t.Parallel()
	const config = `{"mcp": {"demo": {"command": ["fixture"]}}}`
	for name, changeAndUndo := range map[string]func(*testing.T, *harness.User){
		"a file is broken and mended": func(_ *testing.T, user *harness.User) {
			user.Write("aura.jsonc", "{ broken")
			user.Write("aura.jsonc", config)
		},
		"a file comes and goes": func(t *testing.T, user *harness.User) {
			t.Helper()
			user.Write("aura.local.jsonc", "{ broken")
			if err := os.Remove(filepath.Join(user.Project, "aura.local.jsonc")); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user := userWith(t, config)
			changes := openStream(t, user)
			before := changes.settle()
			changeAndUndo(t, user)
			harness.Eventually(t, "the page to be told", func() bool { return changes.told.Load() > before })
		})
	}
}

// What the page loads at a change must not count as another.
func TestAnOpenPageComesToRest(t *testing.T) {
	t.Parallel()
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(locked.Close)
	user := userWith(t, `{"mcp": {
		"demo": {"command": ["fixture"]},
		"eager": {"command": ["fixture"], "start": "eager", "shared": false},
		"failing": {"command": ["fixture", "-fail", "no licence"]},
		"keyed": {"command": ["fixture", "-name", "{secret:key}"]},
		"locked": {"url": "`+locked.URL+`"},
		"own": {"command": ["fixture"], "shared": false}}}`)
	p := openServers(t, user)
	changes := openStream(t, user)
	for _, name := range []string{"demo", "eager", "own"} {
		p.open(name)
		p.see(".tool", "echo")
		changes.settle()
	}
	for _, name := range []string{"failing", "keyed", "locked"} {
		p.open(name)
		p.see(".server header .badge", "")
		changes.settle()
	}
	for _, page := range []string{"Marketplace", "Permissions", "Activity"} {
		p.click("nav a", page)
		p.see("h1", page)
		changes.settle()
	}
}
