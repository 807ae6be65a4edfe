package token_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"aura/config/home"
	"aura/runtime/secret"
	"aura/runtime/secret/token"
)

func create(t *testing.T, k *token.Set, name, project string) string {
	t.Helper()
	made, err := k.Create(token.Identity{Name: name, Project: project, Can: []token.Capability{token.Read}}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return made.Reveal()
}

func present(k *token.Set, bearer string) (token.Identity, error) {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "bearer "+bearer)
	return k.Authenticate(r)
}

func TestOnlyAHashIsStoredAndRevocationHoldsAtOnce(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	cli, daemon := token.Open(dirs), token.Open(dirs)
	for range 20 {
		bearer := create(t, cli, "ci", "/a")
		stored, _ := os.ReadFile(filepath.Join(dirs.State, "tokens.json"))
		if len(stored) == 0 || strings.Contains(string(stored), bearer[5:]) {
			t.Fatalf("stored: %s", stored)
		}
		who, err := present(daemon, bearer)
		if err != nil || who.Name != "ci" || who.Project != "/a" || who.Allows(token.Call) {
			t.Fatalf("got %+v, %v", who, err)
		}
		if _, err := present(daemon, who.Key); !errors.Is(err, token.ErrUnknown) {
			t.Fatalf("the hash passed as a token: %v", err)
		}
		if err := cli.Revoke("/a", "ci"); err != nil {
			t.Fatal(err)
		}
		if _, err := present(daemon, bearer); !errors.Is(err, token.ErrUnknown) || daemon.Holds(who) || daemon.Any() {
			t.Fatalf("after revocation: %v", err)
		}
	}
}

func TestATokenBelongsToOneProject(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	all := token.Open(dirs)
	a, b := create(t, all, "ci", "/a"), create(t, all, "ci", "/b")
	create(t, all, "other", "/c")
	who, _ := present(all, a)
	if got := all.Projects(who); !slices.Equal(got, []string{"/a", "/b"}) {
		t.Errorf("projects: %v", got)
	}
	one, err := token.ForProject(dirs, "/a", nil, secret.NewMasker())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := present(one, a); err != nil {
		t.Errorf("its own token: %v", err)
	}
	if _, err := present(one, b); !errors.Is(err, token.ErrUnknown) {
		t.Errorf("another project's token: %v", err)
	}
}

func TestNoTokenIsAnOwner(t *testing.T) {
	if _, err := token.ParseCapabilities("read,owner"); err == nil {
		t.Error("owner was parsed")
	}
	k := token.Open(home.Dirs{State: t.TempDir()})
	if _, err := k.Create(token.Identity{Name: "x", Can: []token.Capability{token.Owner}}, time.Now()); err == nil {
		t.Error("owner was granted")
	}
}

func TestTokensFile(t *testing.T) {
	const bearer = "0123456789abcdef0123"
	plain := "# for the build\n\n" + bearer + "\tci  read, operate\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{"plain": plain, "windows": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "utf-16": wide} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "tokens")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			env := home.Env{"AURA_TOKENS_FILE": path}
			k, err := token.ForProject(home.Dirs{State: t.TempDir()}, "/a", env, secret.NewMasker())
			if err != nil {
				t.Fatal(err)
			}
			who, err := present(k, bearer)
			if err != nil || who.Name != "ci" || !slices.Equal(who.Can, []token.Capability{token.Read, token.Operate}) {
				t.Fatalf("got %+v, %v", who, err)
			}
			if err := os.WriteFile(path, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			if k.Holds(who) {
				t.Error("a token that left the file still holds")
			}
		})
	}
}

func TestABadLineIsNamedButNotQuoted(t *testing.T) {
	const bearer = "0123456789abcdef/123"
	for _, line := range []string{"ci " + bearer, bearer + " " + bearer, bearer + " ci " + bearer, bearer + " ci owner", `"` + bearer + `"`} {
		_, err := token.ForProject(
			home.Dirs{State: t.TempDir()},
			"/a",
			home.Env{"AURA_TOKENS": "fedcba9876543210;" + line},
			secret.NewMasker(),
		)
		if err == nil || !strings.HasPrefix(err.Error(), "AURA_TOKENS:2: ") || strings.Contains(err.Error(), bearer) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestTheLongestNameAndTheLargestFile(t *testing.T) {
	dirs, path := home.Dirs{State: t.TempDir()}, filepath.Join(t.TempDir(), "tokens")
	for _, c := range []struct {
		name string
		size int
		want string
	}{
		{strings.Repeat("é", 64), 1 << 20, "<nil>"},
		{strings.Repeat("e", 65), 1 << 10, "up to 64"},
		{"e", 1<<20 + 1, "limit of 1 MiB"},
	} {
		line := "0123456789abcdef " + c.name
		if err := os.WriteFile(path, []byte(line+strings.Repeat(" ", c.size-len(line))), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := token.ForProject(
			dirs,
			"/a",
			home.Env{"AURA_TOKENS_FILE": path},
			secret.NewMasker(),
		); !strings.Contains(
			fmt.Sprint(err),
			c.want,
		) {
			t.Errorf("%s in %d bytes: got %v, want %s", c.name, c.size, err, c.want)
		}
	}
}
