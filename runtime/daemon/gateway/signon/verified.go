package signon

import (
	"maps"
	"sync"
	"time"
)

const maxVerified = 10_000

// verified remembers who tokens speak for, by their hashes, since checking a signature costs more than a whole call.
type verified struct {
	mu     sync.RWMutex
	people map[string]*person
}

func newVerified() *verified { return &verified{people: map[string]*person{}} }

func (v *verified) get(hash string) *person {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.people[hash]
}

// add remembers a token. At the limit it forgets any other, which is verified again if it is still in use.
func (v *verified) add(hash string, p *person) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for other := range v.people {
		if len(v.people) < maxVerified {
			break
		}
		delete(v.people, other)
	}
	v.people[hash] = p
}

func (v *verified) forgetExpired(now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.people, func(_ string, p *person) bool { return p.Expired(now) })
}
