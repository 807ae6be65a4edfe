package token

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"aura/config/fsys/atomicfile"
	"aura/config/home"
	"aura/runtime/secret"
)

func TestEachCapabilityKeepsToTheToolsetsThatCameWithIt(t *testing.T) {
	var who Identity
	who.Grant([]Capability{Call, Read}, []string{"ops"})
	who.Grant([]Capability{Read}, nil)
	who.Grant([]Capability{Read, Call, Operate}, []string{"docs"})
	if got := fmt.Sprint(who.Can, who.Held); got != "[read call operate] map[call:[docs ops] operate:[docs]]" {
		t.Errorf("got %s", got)
	}
}

func TestAGivenTokensLimits(t *testing.T) {
	const start = "0123456789abcdef ci "
	known, err := parseGiven("file", start+"read toolset=b,a expires=2030-01-31", "/project", secret.NewMasker())
	who := known[hash("0123456789abcdef")]
	if got := fmt.Sprint(who.Held, who.Expires); err != nil || got != "map[read:[a b]] 2030-01-31 00:00:00 +0000 UTC" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{"toolset=", "toolset=a, b", "toolsets=a", "expires=30d", "expires="} {
		if _, err := parseGiven("file", start+bad, "/project", secret.NewMasker()); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func TestAnExpiredTokenLetsNobodyInNorIsReadAsFormatOne(t *testing.T) {
	set := Open(home.Dirs{State: t.TempDir()})
	made, err := set.Create(Identity{Name: "old", Project: t.TempDir(), Expires: time.Unix(1, 0)}, time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	_, err = set.find(hash(made.Reveal()))
	if _, expired := errors.AsType[*ExpiredError](err); !expired || set.Any() {
		t.Errorf("got %v; some token holds: %v", err, set.Any())
	}
	_, err = atomicfile.State[records]{Path: set.file.Path, Version: 1}.Read()
	if _, refused := errors.AsType[*atomicfile.NewerError](err); !refused {
		t.Errorf("a reader of format 1 gets %v", err)
	}
}

func TestTokensAreInFormatOneUnlessOneIsLimited(t *testing.T) {
	set := Open(home.Dirs{State: t.TempDir()})
	project := t.TempDir()
	expect := func(want bool, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		_, err = atomicfile.State[records]{Path: set.file.Path, Version: 1}.Read()
		if (err == nil) != want {
			t.Errorf("a reader of format 1 gets %v", err)
		}
	}
	_, err := set.Create(Identity{Name: "plain", Project: project}, time.Now())
	expect(true, err)
	_, err = set.Create(Identity{Name: "held", Project: project}, time.Now(), "docs")
	expect(false, err)
	expect(true, set.Revoke(project, "held"))
}
