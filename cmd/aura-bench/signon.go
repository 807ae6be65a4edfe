package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"aura/testdata/signer"
)

var _ = section("signon", "A call by a person who has signed in", func(b *bench) {
	provider := httptest.NewUnstartedServer(nil)
	tokens := signer.New("http://" + provider.Listener.Addr().String())
	provider.Config.Handler = tokens
	provider.Start()
	b.cleanup(provider.Close)

	u := b.newUser()
	const config = `{"mcp":{"bench":{"command":%s,"shared":true}},"roles":{"staff":{"groups":["staff"]}}}`
	u.configure(fmt.Sprintf(config, toJSON(b.role("server", "50"))))
	static := strings.TrimSpace(u.run("token", "create", "bench"))
	memberOf := func(count int) string {
		groups := []string{"staff"}
		for i := range count - 1 {
			groups = append(groups, fmt.Sprintf("%036d", i)) // as long as Entra ID's
		}
		return tokens.Sign(signer.Claims{"email": "someone@example.com", "groups": groups})
	}
	large := memberOf(200)
	asLarge := strings.Repeat("x", len(large))
	u.env = append(u.env, "AURA_TOKENS="+asLarge)
	serve := func(flags ...string) (url string) {
		address := freeAddress()
		url = "http://" + address + "/gateway/mcp"
		b.start(u.command(append([]string{"serve", "--http", address}, flags...)...))
		b.await("aura to listen", func() bool {
			return attempt(func() { b.dial(endpoint{url: url, token: static}) }) == nil
		})
		return url
	}
	on, off := serve("--issuer", tokens.URL, "--audience", signer.Audience), serve()

	times := callsInTurn(b,
		endpoint{url: off, token: static},
		endpoint{url: on, token: static},
		endpoint{url: on, token: memberOf(5)},
		endpoint{url: on, token: large},
		endpoint{url: on, token: asLarge},
	)
	b.within("a signed-in call, 5 groups", times[2], 1.1, "one with a static token", times[1])
	b.within("a signed-in call, 200 groups", times[3], 1.1, "one with a static token", times[1])
	b.info(fmt.Sprintf("a call with a static token as long as that one, %d bytes", len(large)), show(times[4]))
	b.within("a call with a static token, sign-on on", times[1], 1.05, "sign-on off", times[0])
})

// callsInTurn returns the median time of a call at each endpoint. They take turns, so that noise falls on all alike.
func callsInTurn(b *bench, endpoints ...endpoint) []time.Duration {
	var clients []*client
	for _, at := range endpoints {
		clients = append(clients, b.dial(at))
	}
	samples := make([][]time.Duration, len(clients))
	for range b.size(101, 21) {
		for i, c := range clients {
			samples[i] = append(samples[i], c.timeCall(21, "bench__echo", `{"text":"hello"}`, "hello"))
		}
	}
	var medians []time.Duration
	for _, times := range samples {
		medians = append(medians, middle(times))
	}
	return medians
}
