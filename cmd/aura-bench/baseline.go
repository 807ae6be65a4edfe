package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

var baselineFlag = flag.String("baseline", "", "an earlier aura `program`, for the section baseline")

// A feature must cost nothing to those who leave it off, which only a build without it can show.
var _ = sectionOnRequest("baseline", "Default settings, against an earlier build", func(b *bench) {
	if *baselineFlag == "" {
		failf("name the earlier build with -baseline")
	}
	earlier := b.newUserOf(must(filepath.Abs(*baselineFlag)))
	current := b.newUser()
	compareStarts(b, earlier, current)
	compareCalls(b, earlier, current)
})

func compareStarts(b *bench, earlier, current *user) {
	var before, now []time.Duration
	for range b.size(300, 3) {
		before = append(before, timed(func() { earlier.expect("aura", "--version") }))
		now = append(now, timed(func() { current.expect("aura", "--version") }))
	}
	measured := show(middle(now)) + " against " + show(middle(before))
	b.target("`aura --version`", "under 3 ms more", measured, middle(now)-middle(before) < 3*time.Millisecond)
}

func compareCalls(b *bench, earlier, current *user) {
	serve := func(name string, u *user) (endpoint, *contender) {
		server := toJSON(b.role("server", strconv.Itoa(usualTools)))
		u.configure(`{"mcp":{"bench":{"command":` + server + `,"shared":true}}}`)
		at, pid := u.gateway()
		return at, b.overHTTP(name, at, pid)
	}
	earlierAt, before := serve("the earlier build", earlier)
	currentAt, now := serve("this build", current)

	// The 5% is for noise.
	times := callsInTurn(b, earlierAt, currentAt)
	b.within("a small call over HTTP", times[1], 1.05, "the earlier build's", times[0])

	r := &race{b: b, contenders: []*contender{before, now}}
	rate := r.throughput()
	share := rate[now] / rate[before]
	work := fmt.Sprintf("calls a second over HTTP, %d clients", concurrentClients)
	measured := fmt.Sprintf("%.0f, %.2fx of %.0f", rate[now], share, rate[before])
	b.target(work, "at least 0.95x the earlier build's", measured, share >= 0.95)
}
