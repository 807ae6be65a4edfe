package main

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

var _ = section("startup", "What every command pays to start", func(b *bench) {
	u := b.newUser()
	rounds := b.size(100, 3)
	b.info("`true`, the cost of any process", show(median(rounds, func() { output(u.program("true")) })))
	b.info("`aura --version`", show(median(rounds, func() { u.expect("aura", "--version") })))

	// These packages are linked only for the built-in servers and OpenAPI.
	builtin := regexp.MustCompile(`builtin|openapi|blevesearch|Roaring|bitset|bbolt|json-iterator|ledongthuc|yaml|x/net/html|jsonschema/v6`)
	line := regexp.MustCompile(`(?m)^init (\S+) @\S+ ms, (\S+) ms clock`)
	var all, theirs []time.Duration
	for range rounds {
		cmd := u.command("--version")
		cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
		var sum, part time.Duration
		for _, match := range line.FindAllStringSubmatch(string(must(cmd.CombinedOutput())), -1) {
			took := time.Duration(must(strconv.ParseFloat(match[2], 64)) * float64(time.Millisecond))
			sum += took
			if builtin.MatchString(match[1]) {
				part += took
			}
		}
		all, theirs = append(all, sum), append(theirs, part)
	}
	b.info("initialising packages", fmt.Sprintf("%s, of which the built-in servers and OpenAPI %s", show(middle(all)), show(middle(theirs))))
})
