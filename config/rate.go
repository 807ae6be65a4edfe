package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"aura/config/jsonc"
)

// Rate is the value of a rule's "limit": so many calls in a period.
type Rate struct {
	Calls  int
	Period time.Duration
}

const mostCalls = 1_000_000

// ParseRate reads text such as "10/1m". The number of the period may be left out, as in "10/m".
func ParseRate(text string) (Rate, error) {
	calls, period, _ := strings.Cut(text, "/")
	if len(period) == 1 {
		period = "1" + period
	}
	count, err := strconv.ParseUint(calls, 10, 32)
	if err != nil || count == 0 || count > mostCalls {
		return Rate{}, fmt.Errorf("does not begin with a number of calls from 1 to %d", mostCalls)
	}
	length, err := ParseAge(period)
	if err != nil || length == 0 {
		return Rate{}, errors.New("does not end with a period")
	}
	return Rate{Calls: int(count), Period: length}, nil
}

// String gives the rate as ParseRate reads it, in the largest unit that fits.
func (r Rate) String() string {
	units := []struct {
		length time.Duration
		letter string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}}
	for _, unit := range units {
		if r.Period%unit.length == 0 {
			return fmt.Sprintf("%d/%d%s", r.Calls, r.Period/unit.length, unit.letter)
		}
	}
	return fmt.Sprintf("%d/%ds", r.Calls, r.Period/time.Second)
}

// PerSecond is how fast the allowance comes back.
func (r Rate) PerSecond() float64 { return float64(r.Calls) / r.Period.Seconds() }

// Within reports whether r never lets more calls through than other: neither at once, nor over time.
func (r Rate) Within(other Rate) bool {
	return r.Calls <= other.Calls && r.PerSecond() <= other.PerSecond()
}

func (l *Layer) checkLimit(limit *jsonc.Node) {
	if !limit.Is(jsonc.String) {
		return
	}
	if _, err := ParseRate(limit.Text); err != nil {
		l.invalid(limit, err, `write it as "10/1m" or "500/1d"; to allow no call, use "action": "deny"`)
	}
}
