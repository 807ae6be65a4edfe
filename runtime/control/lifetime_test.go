package control

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/caller"
)

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Service{Daemon: &Daemon{URL: "http://127.0.0.1:1"}}
		newCode := func() string {
			link, err := (dashboardService{s}).DashboardLink(
				t.Context(),
				caller.User("cli", "/project", nil),
				struct{}{},
			)
			if err != nil {
				t.Fatal(err)
			}
			_, code, _ := strings.Cut(link.URL, "#code=")
			return code
		}
		used, late := newCode(), newCode()
		if _, ok := s.SignedIn(used); ok {
			t.Error("a code serves as a session's key")
		}
		key, ok := s.SignIn(used)
		if _, again := s.SignIn(used); !ok || again {
			t.Errorf("a code signs in: %v, and again: %v", ok, again)
		}
		time.Sleep(linkLife + time.Second)
		if _, ok := s.SignIn(late); ok {
			t.Error("an old code signs in")
		}
		for range 3 {
			time.Sleep(sessionLife / 2)
			if user, ok := s.SignedIn(key); !ok || user.Dir != "/project" || !user.Has(Owner) {
				t.Fatalf("a session in use gives %+v, %v", user, ok)
			}
		}
		time.Sleep(sessionLife + time.Second)
		if _, ok := s.SignedIn(key); ok {
			t.Error("an unused session lives on")
		}
	})
}

func TestRunsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all runs
		release := make(chan struct{})
		start := func(owner string) (Run, error) {
			return all.start(t.Context(), owner, "tool", func(context.Context) (jsontext.Value, error) {
				<-release
				return jsontext.Value(`{}`), nil
			})
		}
		first, _ := start("busy")
		for i := 1; i <= mostRunning; i++ {
			if _, err := start("busy"); (err != nil) != (i == mostRunning) {
				t.Fatalf("run %d: %v", i+1, err)
			}
		}
		others, err := start("other")
		if err != nil {
			t.Errorf("one caller's runs keep another's out: %v", err)
		}
		close(release)
		var last Run
		for range mostKept {
			synctest.Wait()
			last, _ = start("busy")
		}
		synctest.Wait()
		if _, err := all.find("busy", first.ID); KindOf(err) != NotFound {
			t.Errorf("the oldest run is kept past the limit: %v", err)
		}
		if _, err := all.find("other", others.ID); err != nil {
			t.Errorf("one caller's runs push another's out: %v", err)
		}
		if found, err := all.find("busy", last.ID); err != nil || found.State != RunDone {
			t.Errorf("the newest run: %+v, %v", found.Run, err)
		}
		time.Sleep(keptFor + time.Second)
		if _, err := all.find("busy", last.ID); KindOf(err) != NotFound {
			t.Errorf("a run is kept past its hour: %v", err)
		}
	})
}
