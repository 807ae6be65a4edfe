package control

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

const (
	linkLife    = 2 * time.Minute
	sessionLife = 12 * time.Hour // since its last request
)

// passes are what makes a browser the owner: a link's code, good once, is exchanged for a session's key.
// Both live in memory only, so they end with the daemon.
type passes struct {
	mu     sync.Mutex
	issued map[[sha256.Size]byte]pass // by hash, so that a look-up's timing says nothing of a key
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
	if session {
		p.issued[hash] = pass{found.caller, true, now.Add(sessionLife)}
	} else {
		delete(p.issued, hash)
	}
	return found.caller, true
}
