package control

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

const (
	linkLife    = 2 * time.Minute
	sessionLife = 12 * time.Hour // since its last request
)

// DashboardOps let a browser in to the dashboard.
type DashboardOps struct {
	Link Op[struct{}, Link]
}

type dashboardService struct{ *Service }

func (s dashboardService) operations(t *Table) DashboardOps {
	return DashboardOps{
		Link: add(t, s.DashboardLink, Operation{
			Name:    "ui",
			Summary: "Make a link that opens the dashboard, once.",
			Needs:   Owner,
			Runs:    InDaemon,
		}),
	}
}

// Link is an address that signs one browser in.
type Link struct {
	URL string `json:"url"`
}

// DashboardLink makes a link with which a browser acts as the caller, in the caller's folder and with its variables.
func (s dashboardService) DashboardLink(_ context.Context, caller Caller, _ struct{}) (Link, error) {
	if s.Daemon == nil {
		return Link{}, errors.New("the daemon cannot serve the dashboard: none runs")
	}
	if s.Daemon.URL == "" {
		return Link{}, fmt.Errorf("the daemon cannot serve the dashboard: %s", s.Daemon.Problem)
	}
	caller.Name = "dashboard"
	caller.OnPage = true
	code := s.passes.issue(caller, false, linkLife)
	// A fragment is sent to no server, so the code is in no log.
	return Link{s.Daemon.URL + "/#code=" + code}, nil
}

// SignIn spends a link's code, and returns the key of a session.
func (s *Service) SignIn(code string) (key string, ok bool) {
	caller, ok := s.passes.use(code, false)
	if !ok {
		return "", false
	}
	return s.passes.issue(caller, true, sessionLife), true
}

// SignedIn returns who holds a session's key.
func (s *Service) SignedIn(key string) (Caller, bool) { return s.passes.use(key, true) }

// LastVisit returns when a dashboard was last open.
func (s *Service) LastVisit() time.Time {
	s.passes.mu.Lock()
	defer s.passes.mu.Unlock()
	return s.passes.used
}

// passes are what makes a browser the owner: a link's code, good once, is exchanged for a session's key.
// Both live in memory only, so they end with the daemon.
type passes struct {
	mu     sync.Mutex
	issued map[[sha256.Size]byte]pass // by hash, so that a look-up's timing says nothing of a key
	used   time.Time
}

type pass struct {
	caller  Caller
	session bool
	expires time.Time
}

func (p *passes) issue(caller Caller, session bool, life time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.issued == nil {
		p.issued = map[[sha256.Size]byte]pass{}
	}
	now := time.Now()
	maps.DeleteFunc(p.issued, func(_ [sha256.Size]byte, old pass) bool { return now.After(old.expires) })
	key := rand.Text()
	p.issued[sha256.Sum256([]byte(key))] = pass{caller, session, now.Add(life)}
	return key
}

// use spends a code, or renews a session.
func (p *passes) use(key string, session bool) (Caller, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hash, now := sha256.Sum256([]byte(key)), time.Now()
	found, ok := p.issued[hash]
	if !ok || found.session != session || now.After(found.expires) {
		return Caller{}, false
	}
	p.used = now
	if session {
		p.issued[hash] = pass{found.caller, true, now.Add(sessionLife)}
	} else {
		delete(p.issued, hash)
	}
	return found.caller, true
}
