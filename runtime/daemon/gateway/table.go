package gateway

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"aura/runtime/secret/token"
)

const (
	maxSessions  = 4096
	maxForAToken = 256
	// maxIdle is how long a session lasts with no request and no open stream.
	maxIdle = 30 * time.Minute
	// sweepEvery is how soon a revoked token's sessions end. Nothing is served on them meanwhile.
	sweepEvery = time.Second
)

// table owns the sessions.
type table struct {
	tokens *token.Set
	limits *limits
	log    *slog.Logger
	ending sync.WaitGroup

	mu       sync.Mutex
	sessions map[key]*session
	sweeper  *time.Timer // nil while there are no sessions
	closed   bool
}

func (t *table) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.sessions)
}

// find returns a session, which must be released, or nil.
func (t *table) find(k key, who token.Identity) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.use(k, who)
}

// use is find for a caller that holds t.mu.
func (t *table) use(k key, who token.Identity) *session {
	s := t.sessions[k]
	if s == nil {
		return nil
	}
	if !s.who.SameAccess(who) {
		t.drop(s, "its token changed")
		return nil
	}
	if who.Expires.After(s.expires) {
		s.expires = who.Expires
	}
	s.users++
	return s
}

// add returns s, or the session that took its key first. Either must be released.
func (t *table) add(s *session) (*session, *refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := t.use(s.key, s.who); first != nil {
		return first, nil
	}
	if t.closed {
		return nil, refusef(http.StatusServiceUnavailable, "aura is stopping; try again")
	}
	if refused := t.makeRoom(s.token); refused != nil {
		return nil, refused
	}
	t.sessions[s.key] = s
	s.users = 1
	s.expires = s.who.Expires
	if t.sweeper == nil {
		t.sweeper = time.AfterFunc(t.limits.sweep, t.sweep)
	}
	return s, nil
}

// makeRoom ends a token's own stalest session when it is at a limit. Most clients never end theirs.
func (t *table) makeRoom(token string) *refusal {
	var stalest *session
	own := 0
	for _, s := range t.sessions {
		if s.token != token {
			continue
		}
		own++
		if s.users > 0 {
			continue
		}
		if stalest == nil || s.idleSince.Before(stalest.idleSince) {
			stalest = s
		}
	}
	if own < t.limits.forAToken && len(t.sessions) < maxSessions {
		return nil
	}
	if stalest == nil {
		const format = "too many sessions are in use (the limits are %d for a token and %d in all); close some"
		return refusef(http.StatusTooManyRequests, format, t.limits.forAToken, maxSessions)
	}
	t.drop(stalest, "a newer one needed its place")
	return nil
}

func (t *table) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users--
	if s.users == 0 {
		s.idleSince = time.Now()
	}
}

// expiry returns when the last of the tokens that were shown to a session expires.
func (t *table) expiry(s *session) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return s.expires
}

func (t *table) end(s *session, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(s, reason)
}

// drop ends a session unless it has ended. The caller holds t.mu.
func (t *table) drop(s *session, reason string) {
	if t.sessions[s.key] != s {
		return
	}
	delete(t.sessions, s.key)
	s.ending.Store(true)
	t.ending.Go(func() {
		defer close(s.ended)
		<-s.ready
		if s.router != nil {
			s.router.Close()
			t.log.Info("ended a session", "client", s.who.Name, "reason", reason)
		}
	})
}

// sweep ends the sessions that are idle or whose token no longer holds. It runs again for as long as any are left.
func (t *table) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	valid := map[string]bool{} // by token
	for _, s := range t.sessions {
		// One person's sessions may have been opened with different groups.
		if _, known := valid[s.token]; !known || s.who.SignedIn {
			valid[s.token] = t.tokens.Holds(s.who)
		}
		if !valid[s.token] {
			t.drop(s, "its token was revoked or has expired, or its roles changed")
		} else if s.users == 0 && time.Since(s.idleSince) > t.limits.idle && !s.hasTasks() {
			t.drop(s, "it was idle")
		}
	}
	if len(t.sessions) == 0 {
		t.sweeper = nil
	} else {
		t.sweeper.Reset(t.limits.sweep)
	}
}

// close ends every session, and waits for them.
func (t *table) close() {
	t.mu.Lock()
	t.closed = true
	for _, s := range t.sessions {
		t.drop(s, "aura is stopping")
	}
	t.mu.Unlock()
	t.ending.Wait()
}
