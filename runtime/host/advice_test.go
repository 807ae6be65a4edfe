package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aura/config/home"
	"aura/runtime/server/sandbox"
)

func TestAdviceOffersNoCredentialsStateOrHome(t *testing.T) {
	user := filepath.Join(t.TempDir(), "home")
	at := func(name string) string { return filepath.Join(user, name) }
	for _, name := range []string{".ssh/id_rsa", ".docker/config.json", "notes/a.md", "app/.env", "app/.git/config"} {
		if err := os.MkdirAll(filepath.Dir(at(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(at(name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(at(".ssh/id_rsa"), at("plain.txt")); err != nil {
		t.Fatal(err)
	}
	dirs := home.Dirs{User: user, Config: at(".config/aura"), State: at(".local/state/aura"), Cache: at(".cache/aura")}
	for want, denials := range map[bool][]string{
		true: {"read notes", "write notes/a.md", "read app", "write app/out", "write .tool", "read .bashrc"},
		false: {
			"read .ssh/id_rsa", "read .ssh", "read plain.txt", "read .docker", "read app/.env", "read app/.git",
			"read .", "read ..", "read .config", "write .local", "write .cache", "write .bashrc", "write .aws",
		},
	} {
		for _, text := range denials {
			kind, name, _ := strings.Cut(text, " ")
			if got := mayAdvise(
				sandbox.Denial{Kind: sandbox.Kind(kind), Item: at(name)},
				at("app"),
				dirs,
			); got != want {
				t.Errorf("%s: got %v", text, got)
			}
		}
	}
}

// A server picks the names that it is refused, and some would mean more than one host or path in a config file.
func TestAdviceOffersOnlyWhatWasRefused(t *testing.T) {
	for want, items := range map[bool][]string{
		true:  {"", "api.test", "api.test:8080", "192.0.2.1:5432", "[2001:db8::1]:80"},
		false: {"any", "any:443", "8080", "*.test", "0.0.0.0/0", "{env:HOST}"},
	} {
		for _, item := range items {
			if got := mayAdvise(sandbox.Denial{Kind: sandbox.Network, Item: item}, "", home.Dirs{}); got != want {
				t.Errorf("%q: got %v", item, got)
			}
		}
	}
	project := t.TempDir()
	if mayAdvise(sandbox.Denial{Kind: sandbox.Read, Item: project + "/{env:UP}"}, project, home.Dirs{}) {
		t.Error("a path with a placeholder is offered")
	}
}
