package control

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fault"
)

type run struct {
	Run

	owner  string
	result jsontext.Value
	cancel context.CancelFunc
	done   chan struct{}
}

// runs holds the background calls of all callers, in memory. Each is visible only to the caller that started it.
type runs struct {
	mu  sync.Mutex
	all []*run // oldest first
}

func (r *runs) start(
	ctx context.Context,
	owner, tool string,
	call func(context.Context) (jsontext.Value, error),
) (Run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	running := 0
	for _, other := range r.all {
		if other.owner == owner && other.State == RunRunning {
			running++
		}
	}
	if running >= mostRunning {
		return Run{}, Errorf(
			Invalid,
			"%d runs are going on already; wait for one with run_wait, or end one with run_cancel",
			running,
		)
	}
	// The call outlives the request that started it. It ends by its server's timeout, run_cancel, or the host's closing.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	started := &run{
		Run:   Run{ID: strings.ToLower(rand.Text()[:12]), Tool: tool, State: RunRunning, Started: time.Now().UTC()},
		owner: owner, cancel: cancel, done: make(chan struct{}),
	}
	r.all = append(r.all, started)
	go func() {
		defer cancel()
		defer fault.Catch(func(err error) { r.end(started, nil, err, false) })
		result, err := call(ctx)
		r.end(started, result, err, ctx.Err() != nil)
	}()
	return started.Run, nil
}

func (r *runs) end(ended *run, result jsontext.Value, err error, cancelled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ended.Ended = time.Now().UTC()
	switch {
	case err == nil:
		ended.State, ended.result, ended.Bytes = RunDone, result, len(result)
	case cancelled:
		ended.State = RunCancelled
	default:
		ended.State, ended.Error = RunFailed, err.Error()
	}
	close(ended.done)
	// Ended runs are kept in the order of their ending, so that a long one's result is not the first to go.
	r.all = append(slices.DeleteFunc(r.all, func(other *run) bool { return other == ended }), ended)
	r.prune()
}

// prune drops the ended runs that are too old. Past a limit on the rest, whoever holds the most loses their oldest.
func (r *runs) prune() {
	r.all = slices.DeleteFunc(r.all, func(old *run) bool {
		return old.State != RunRunning && time.Since(old.Ended) > keptFor
	})
	r.keepWithin(mostKept, func(*run) int { return 1 })
	r.keepWithin(mostKeptSize, func(ended *run) int { return ended.Bytes })
}

// keepWithin drops ended runs until their weights add up to no more than the limit.
func (r *runs) keepWithin(limit int, weigh func(*run) int) {
	for {
		held := map[string]int{}
		total, heaviest := 0, ""
		for _, ended := range r.all {
			if ended.State == RunRunning {
				continue
			}
			total += weigh(ended)
			held[ended.owner] += weigh(ended)
			if held[ended.owner] > held[heaviest] {
				heaviest = ended.owner
			}
		}
		if total <= limit {
			return
		}
		mayGo := func(old *run) bool { return old.owner == heaviest && old.State != RunRunning }
		oldest := slices.IndexFunc(r.all, mayGo)
		r.all = slices.Delete(r.all, oldest, oldest+1)
	}
}

// find returns a copy of a run as it stands.
func (r *runs) find(owner, id string) (run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prune()
	for _, found := range r.all {
		if found.ID == id && found.owner == owner {
			return *found, nil
		}
	}
	return run{}, Errorf(
		NotFound,
		"there is no run %.40q; up to %d that have ended are kept for an hour, with up to %d MiB of results, and not across a restart of aura",
		id,
		mostKept,
		mostKeptSize>>20,
	)
}

// wait returns a run once it has ended, or as it stands when the time is up.
func (r *runs) wait(ctx context.Context, owner, id string, limit time.Duration) (run, error) {
	found, err := r.find(owner, id)
	if err != nil {
		return run{}, err
	}
	select {
	case <-found.done:
	case <-time.After(limit):
	case <-ctx.Done():
		return run{}, ctx.Err()
	}
	return r.find(owner, id)
}
