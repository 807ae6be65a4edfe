package gate

import (
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"aura/config"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/policy"
)

const (
	// mostAllowances bounds how many are partly used at once. Each takes about 200 bytes.
	mostAllowances = 100_000
	// sweepAllowances is how often those that have filled up again are forgotten.
	sweepAllowances = time.Minute
)

// allowances hold how many calls each user has left under each limit. They outlive sessions and reloads.
type allowances struct {
	mu    sync.Mutex
	left  map[allowanceKey]*rate.Limiter // one that is absent is full
	swept time.Time
}

// allowanceKey has no client's name in it, which a client chooses itself.
type allowanceKey struct{ user, limit string }

// shortfall is a limit that has no call left, and how long that lasts. Its zero value says that there is none.
type shortfall struct {
	limit *policy.Rule
	wait  time.Duration
}

// check returns the limit that a user would wait longest for, and uses nothing up.
func (a *allowances) check(user string, limits []*policy.Rule, now time.Time) shortfall {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.longestWait(user, limits, now)
}

// take uses up one call under every limit, or under none if one is short.
func (a *allowances) take(user string, limits []*policy.Rule, now time.Time) shortfall {
	a.mu.Lock()
	defer a.mu.Unlock()
	if short := a.longestWait(user, limits, now); short.limit != nil {
		return short
	}
	if a.left == nil {
		a.left = map[allowanceKey]*rate.Limiter{}
	}
	for _, limit := range limits {
		key := allowanceKey{user, limit.Key}
		if a.left[key] == nil {
			a.left[key] = rate.NewLimiter(rate.Limit(limit.Rate.PerSecond()), limit.Rate.Calls)
		}
		a.left[key].ReserveN(now, 1)
	}
	return shortfall{}
}

// giveBack undoes take.
func (a *allowances) giveBack(user string, limits []*policy.Rule, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, limit := range limits {
		if left := a.left[allowanceKey{user, limit.Key}]; left != nil {
			left.ReserveN(now, -1) // to cancel the reservation would do nothing, once its moment has passed
		}
	}
}

// longestWait is check for a caller that holds a.mu.
func (a *allowances) longestWait(user string, limits []*policy.Rule, now time.Time) shortfall {
	if now.Sub(a.swept) >= sweepAllowances {
		a.swept = now
		maps.DeleteFunc(a.left, func(_ allowanceKey, left *rate.Limiter) bool {
			return left.TokensAt(now) >= float64(left.Burst())
		})
	}
	var longest shortfall
	for _, limit := range limits {
		var wait time.Duration
		if left := a.left[allowanceKey{user, limit.Key}]; left != nil {
			seconds := (1 - left.TokensAt(now)) / limit.Rate.PerSecond()
			wait = time.Duration(math.Ceil(max(0, seconds))) * time.Second
		} else if len(a.left) >= mostAllowances { // to forget another would lift its limit
			wait = sweepAllowances
		}
		if wait > longest.wait {
			longest = shortfall{limit, wait}
		}
	}
	return longest
}

// beginWithin is begin for a call that counts against limits. It counts only if it runs.
func (c *Checkpoint) beginWithin(limits []*policy.Rule, record *audit.Call) Admission {
	if len(limits) == 0 {
		return c.begin(record)
	}
	short := c.gate.allowances.take(c.user.key, limits, time.Now())
	if short.limit != nil {
		return c.refuseOver(short, record)
	}
	giveBack := func() { c.gate.allowances.giveBack(c.user.key, limits, time.Now()) }
	admission := c.begin(record)
	if admission.Refusal != nil {
		giveBack()
		return admission
	}
	admission.Ticket.giveBack = giveBack
	return admission
}

// shortOf returns the limit that would refuse a call now.
func (c *Checkpoint) shortOf(limits []*policy.Rule) shortfall {
	if len(limits) == 0 {
		return shortfall{}
	}
	return c.gate.allowances.check(c.user.key, limits, time.Now())
}

// refuseOver refuses a call that is over a limit, and says when to try again.
func (c *Checkpoint) refuseOver(short shortfall, record *audit.Call) Admission {
	record.Rule = short.limit.Label
	message := fmt.Sprintf("This call to %s is over a rate limit", record.Tool)
	if short.limit.Scope == config.Administrator {
		message += fmt.Sprintf(" of the administrator's policy at %s:%d", short.limit.At.File, short.limit.At.Line)
	}
	if short.limit.Reason != "" {
		message += ": " + short.limit.Reason
	}
	message += fmt.Sprintf(". It did not run. Try again in %v.", short.wait)
	admission := c.refuse(record, message, 0)
	admission.Refusal.RetryAfter = short.wait
	return admission
}
