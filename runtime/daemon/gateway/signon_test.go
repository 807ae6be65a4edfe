package gateway_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
	"aura/testdata/signer"
)

const withRoles = `{
	"permissions": {"mode": "auto"},
	"mcp": {
		"old": {"command": ["fixture", "-record", "old.jsonl"], "shared": false},
		"new": {"command": ["fixture", "-era", "new", "-name", "new"]},
		"spare": {"command": ["fixture"], "enabled": false}
	},
	"toolsets": {"ops": ["old"]},
	"roles": {
		"staff": {"groups": ["staff"], "can": ["read"]},
		"oncall": {"groups": ["sre"], "toolsets": ["ops"]},
		"admin": {"groups": ["it"], "can": ["read", "call", "configure"]}
	}
}`

// company is a run of aura serve --http that takes the tokens of a signer.
type company struct {
	*rig.Rig

	replica *replica
	signer  *signer.Signer
}

func newCompany(t *testing.T) company {
	t.Helper()
	harness.SkipIfShort(t, "a run of aura serve --http")
	t.Parallel()
	c := company{Rig: trustedWithToken(t, withRoles), signer: signer.Start(t)}
	c.replica = startReplica(c.Rig, "0", "--issuer", c.signer.URL, "--audience", signer.Audience, "--scope", "mcp")
	return c
}

// as returns a client with a new token.
func (c company) as(client rawclient.HTTP, claims signer.Claims) rawclient.HTTP {
	return client.With("Authorization", "Bearer "+c.signer.Sign(claims))
}

func (c company) memberOf(groups ...string) rawclient.HTTP {
	return c.as(c.replica.HTTP, signer.Claims{"sub": groups[0], "groups": groups})
}

func TestEveryFaceChallengesAStranger(t *testing.T) {
	c := newCompany(t)
	for path, resource := range map[string]string{
		"/gateway/mcp": "/gateway/mcp", "/gateway/sse": "/gateway/sse",
		"/internal/mcp": "/internal/mcp", "/api/v1/status": "/api/v1", "/metrics": "",
	} {
		metadata := "/.well-known/oauth-protected-resource" + resource
		expect := func(client rawclient.HTTP, status int, code, reason string) {
			t.Helper()
			response := client.At(path).Get()
			response.Is(status, reason)
			want := `Bearer realm="aura", ` + code + `resource_metadata="` + client.Base + metadata + `", scope="mcp"`
			if got := response.Header.Get("WWW-Authenticate"); got != want {
				t.Errorf("%s: the challenge is %s, not %s", path, got, want)
			}
		}
		stranger := c.replica.With("Authorization", "")
		expect(stranger, http.StatusUnauthorized, "", "sign in")
		expect(
			c.as(stranger, signer.Claims{"aud": "x"}),
			http.StatusUnauthorized,
			`error="invalid_token", `,
			"audience",
		)
		expect(c.memberOf("sales"), http.StatusForbidden, `error="insufficient_scope", `, "no role")
		stranger.At(metadata).Get().Is(http.StatusOK, `"resource":"`+stranger.Base+resource+`"`, c.signer.URL)
	}
	c.replica.Call("whoami", "").Is(http.StatusOK, `"identity":"ci"`)
}

func TestARulesRefusalAsksForNoOtherSignIn(t *testing.T) {
	c := newCompany(t)
	c.Write("aura.local.jsonc", `{"permissions": {"tools": {"aura__manage_server": "deny"}}}`)
	response := c.memberOf("it").At("/api/v1/manage_server").Post(`{"action":"remove","name":"spare"}`)
	response.Is(http.StatusForbidden, "denie")
	if challenge := response.Header.Get("WWW-Authenticate"); challenge != "" {
		t.Errorf("it comes with the challenge %s", challenge)
	}
}

func TestRolesAddUpWithoutLendingEachOtherToolsets(t *testing.T) {
	c := newCompany(t)
	c.memberOf("staff").Call("old__echo", "").Is(http.StatusForbidden, "no role of staff gives")
	c.memberOf("sre").Ask("tools/list", "").Is(http.StatusOK, "old__echo", "!new__echo")
	c.memberOf("sre").At("/api/v1/tools").Get().Is(http.StatusOK, "old__echo", "!new__echo")

	both := c.memberOf("sre", "staff")
	both.Ask("tools/list", "").Is(http.StatusOK, "old__echo", "new__echo")
	both.Call("old__pid", "").Is(http.StatusOK, "content", "!isError")
	for _, answer := range []*rawclient.Response{
		both.Call("new__count", ""),
		both.At("/api/v1/call").Post(`{"tool":"new__count"}`),
	} {
		if body := answer.Is(answer.StatusCode); !strings.Contains(body, "toolset") {
			t.Errorf("a call outside the role's toolset got %s", body)
		}
	}
}

func TestANarrowedRoleHoldsAtOnceAndAWidenedOneWaitsForTrust(t *testing.T) {
	c := newCompany(t)
	oncall := c.memberOf("sre")
	session := oncall.Session()
	stream := session.Get()

	wider := strings.Replace(withRoles, `"ops": ["old"]`, `"ops": ["old", "new"]`, 1)
	c.Write("aura.jsonc", wider)
	harness.Eventually(t, "the edit to be seen", func() bool {
		return strings.Contains(c.replica.Call("whoami", "").Is(http.StatusOK), "gives more than you have trusted")
	})
	// Someone who may configure can edit that file, which accepts nothing else that it holds.
	c.memberOf("it").At("/api/v1/manage_server").Post(`{"action":"remove","name":"spare"}`).Is(http.StatusOK)
	c.memberOf("it").At("/api/v1/trust_accept").Post(`{}`).Is(http.StatusForbidden)
	session.Ask("tools/list", "").Is(http.StatusOK, "!new__echo")
	c.Run("trust", "--yes")
	harness.Eventually(t, "the trust to be seen", func() bool {
		return strings.Contains(session.Ask("tools/list", "").Is(http.StatusOK), "new__echo")
	})

	c.Write("aura.jsonc", strings.Replace(wider, `["sre"]`, `["sre"], "can": ["read"]`, 1))
	stream.Is(http.StatusOK) // which reads to its end
	session.Call("old__echo", "").Is(http.StatusNotFound)
	oncall.Call("old__echo", "").Is(http.StatusForbidden)
}

func TestAnExpiredTokenEndsItsStreamsAndARefreshedOneKeepsTheSession(t *testing.T) {
	c := newCompany(t)
	brief := c.as(c.replica.HTTP, signer.Claims{"groups": "sre", "email": "a@b", "exp": time.Now().Unix() + 4})
	refreshed := signer.Claims{"groups": "sre", "email": "renamed@b"}
	session := brief.Session()
	streams := []*rawclient.Response{
		session.Get(),
		brief.Ask("subscriptions/listen", `"notifications":{"toolsListChanged":true}`),
		brief.At("/gateway/sse").Get(),
	}
	kept := brief.At("/gateway/sse").Get()
	poster := c.as(brief, refreshed).At(kept.Until("?session="))
	poster.Post(rawclient.Initialize).Is(http.StatusAccepted)
	process := member(session.Call("old__pid", "").Is(http.StatusOK), "result", "content")

	for _, stream := range streams {
		stream.Is(http.StatusOK) // which reads to its end
	}
	session.Call("old__pid", "").Is(http.StatusUnauthorized, "expired")
	c.as(session, refreshed).Call("old__pid", "").Is(http.StatusOK, process)
	poster.Post(rawclient.Request("tools/list", "")).Is(http.StatusAccepted)
	kept.Until("old__echo")
	_ = kept.Body.Close()

	namesake := signer.Claims{"groups": "sre", "email": "a@b", "sub": "2"}
	c.as(session, namesake).Call("old__pid", "").Is(http.StatusNotFound)
}
