package router_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"aura/config/home"
	"aura/runtime/host"
	"aura/runtime/router"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a host in this process, with real servers behind it.
type world struct {
	*harness.User

	t    *testing.T
	host *host.Host
}

// newWorld takes the members of "mcp", then any further members of the config.
func newWorld(t *testing.T, servers string, more ...string) *world {
	t.Helper()
	w := &world{User: harness.NewUser(t), t: t}
	w.Write("aura.jsonc", "{}")
	w.configure(servers, more...)
	w.restart()
	t.Cleanup(func() { w.host.Close() })
	return w
}

// configure writes the global file, which needs no trust.
func (w *world) configure(servers string, more ...string) {
	w.Write(filepath.Join(w.Aura, "aura.jsonc"), `{`+strings.Join(append(more, `"mcp":{`+servers+`}`), ",")+`}`)
}

func (w *world) restart() {
	if w.host != nil {
		w.host.Close()
	}
	dirs, err := home.Find(home.ParseEnv(w.Env))
	if err != nil {
		w.t.Fatal(err)
	}
	w.host = host.New(host.Options{Dirs: dirs, Version: "0.1.0"})
}

// fixture returns a member of "mcp". A word that starts with a quote is a further member of the server.
func fixture(t *testing.T, name string, words ...string) string {
	command, more := []string{filepath.Join(harness.Bin(t), "fixture"), "-name", name}, ""
	for _, word := range words {
		if strings.HasPrefix(word, `"`) {
			more += "," + word
		} else {
			command = append(command, word)
		}
	}
	data, _ := json.Marshal(command)
	return fmt.Sprintf(`%q:{"command":%s%s}`, name, data, more)
}

func (w *world) open(caller router.Caller) (*router.Session, error) {
	return w.host.Open(w.t.Context(), host.Client{Dir: w.Project, Env: home.ParseEnv(w.Env), Caller: caller})
}

func (w *world) dial(version, capabilities string, caller router.Caller) *rawclient.Client {
	w.t.Helper()
	session, err := w.open(caller)
	if err != nil {
		w.t.Fatal(err)
	}
	ours, theirs := net.Pipe()
	go session.Serve(theirs)
	return rawclient.Connect(w.t, ours, ours, version, capabilities)
}

func (w *world) client(version, capabilities string) *rawclient.Client {
	w.t.Helper()
	c := w.dial(version, capabilities, router.Caller{})
	c.Greet()
	return c
}

// pairings runs a test for a client of each era with a server of each.
func pairings(t *testing.T, test func(t *testing.T, version, era string)) {
	for _, version := range []string{rawclient.Old, rawclient.New} {
		for _, era := range []string{"old", "new"} {
			t.Run(version+" to "+era, func(t *testing.T) {
				t.Parallel()
				test(t, version, era)
			})
		}
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.1500s\nlacks %s", text, part)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.1500s\nholds %s", text, part)
		}
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %.1500v\nwant %.1500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}
