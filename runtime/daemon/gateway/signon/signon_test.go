package signon

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/secret/token"
	"aura/testdata/signer"
)

// inMemory serves a client's requests with no network, so that a test can use a fake clock.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, r)
	return w.Result(), nil
}

func providerOf(s *signer.Signer, options Options) *Provider {
	plan := &resolver.Plan{Roles: map[string]config.Role{
		"staff":  {Groups: []string{"staff"}, Can: []string{"read"}},
		"oncall": {Groups: []string{"sre"}, Can: []string{"call"}, Toolsets: []string{"ops"}},
	}}
	plan.Toolsets = map[string][]string{"ops": {"pager"}}
	options.Issuer = s.URL + "/"
	if options.Audience == "" {
		options.Audience = signer.Audience
	}
	options.Plan = func() *resolver.Plan { return plan }
	options.Client = &http.Client{Transport: inMemory{s}}
	options.Log = slog.New(slog.DiscardHandler)
	return New(options)
}

// expect checks the start of what a token gets: a name with its access, or a status with its reason.
func expect(t *testing.T, p *Provider, text, want string) {
	t.Helper()
	who, err := p.Identify(t.Context(), text, text)
	got := fmt.Sprint(who.Name, " ", who.Can, " ", who.Held)
	if refusal, ok := errors.AsType[*token.Refusal](err); ok {
		got = fmt.Sprint(refusal.Status, " ", strings.TrimPrefix(refusal.Reason, "the token is refused: "))
	}
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const issuer, accepted = "https://login.example", "1 [read]"

func staff() signer.Claims { return signer.Claims{"groups": []string{"staff"}} }

func TestOnlyAnAccessTokenForThisGatewayIsAccepted(t *testing.T) {
	s := signer.New(issuer)
	p := providerOf(s, Options{})
	const other = "401 it is not an access token"
	now := time.Now().Unix()
	for _, c := range []struct {
		kind   string
		claims signer.Claims
		want   string
	}{
		{"at+jwt", signer.Claims{"scope": nil}, accepted},
		{"JWT", signer.Claims{"scope": nil, "scp": []string{"mcp"}}, accepted},
		{"JWT", signer.Claims{"scope": nil, "typ": "Bearer", "nonce": "n"}, accepted},
		{"JWT", signer.Claims{"aud": []string{"account", "https://aura.example/internal/mcp"}}, accepted},
		{"JWT", signer.Claims{"aud": "HTTPS://Aura.Example/gateway/mcp"}, accepted},
		{"JWT", signer.Claims{"aud": "https://aura.example/Gateway/MCP"}, "401 its audience"},
		{"JWT", signer.Claims{"nbf": now + 30, "iat": now + 30}, accepted},
		{"JWT", signer.Claims{"scope": nil, "azp": "client"}, other},
		{"JWT", signer.Claims{"at_hash": "x"}, other},
		{"JWT", signer.Claims{"typ": "Refresh"}, other},
		{"JWT", signer.Claims{"token_use": "id"}, other},
		{"logout+jwt", signer.Claims{}, other},
		{"at+jwt", signer.Claims{"cnf": map[string]string{"jkt": "x"}}, "401 it is bound to a key"},
		{"JWT", signer.Claims{"aud": nil}, "401 its audience"},
		{"JWT", signer.Claims{"aud": "https://aura.example"}, "401 its audience"},
		{"JWT", signer.Claims{"aud": "https://aura.example/other/mcp"}, "401 its audience"},
		{"JWT", signer.Claims{"iss": issuer + "/tenant"}, "401 its issuer"},
		{"JWT", signer.Claims{"exp": now - 1}, "401 it has expired"},
		{"JWT", signer.Claims{"exp": nil}, "401 it never expires"},
		{"JWT", signer.Claims{"nbf": now + 600}, "401 it is not valid yet"},
		{"JWT", signer.Claims{"sub": nil}, "401 it has no subject"},
		{"JWT", signer.Claims{"pad": strings.Repeat("x", largestToken)}, "401 it is over the limit"},
	} {
		c.claims["groups"] = "staff"
		expect(t, p, s.SignAs(c.kind, c.claims), c.want)
	}

	good, wider := strings.Split(s.Sign(staff()), "."), strings.Split(s.Sign(signer.Claims{"groups": "sre"}), ".")
	expect(t, p, good[0]+"."+wider[1]+"."+good[2], "401 none of the provider's keys")
	for _, algorithm := range []string{"none", "HS256"} {
		header := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"` + algorithm + `"}`))
		expect(t, p, header+"."+good[1]+"."+good[2], "401 it is not a JWT")
	}
}

func TestGroupsAndNamesAreFoundWhereProvidersPutThem(t *testing.T) {
	s := signer.New(issuer)
	type object = signer.Claims
	list := []string{"staff"}
	from := func(claim string) Options { return Options{GroupClaims: []string{claim}} }
	const noRole = "403 1 has signed in, but has no role here: "
	for _, c := range []struct {
		options Options
		claims  signer.Claims
		want    string
	}{
		{Options{}, object{"groups": list, "roles": "sre"}, "1 [read call] map[call:[ops]]"},
		{Options{}, object{"realm_access": object{"roles": list}}, accepted},
		{Options{}, object{"groups": "not staff"}, noRole + "ask an administrator"},
		{Options{}, object{"groups": 7}, noRole + "your token names no groups"},
		{Options{}, object{"_claim_names": object{"groups": "src1"}}, noRole + "you are in too many groups"},
		{from("https://acme.example/groups"), object{"https://acme.example/groups": list, "groups": "sre"}, accepted},
		{from("access.a.b.roles"), object{"access": object{"a.b": object{"roles": list}}}, accepted},
		{from("urn:roles"), object{"urn:roles": object{"staff": object{}}}, accepted},
		{Options{}, object{"groups": list, "email": "a@b", "preferred_username": "al"}, "a@b ["},
		{Options{}, object{"groups": list, "email": "a@b", "email_verified": false, "upn": "al"}, "al ["},
		{Options{NameClaim: "name"}, object{"groups": list, "email": "a@b", "name": "Zoë\x1b\nB"}, `Zoë\x1b\nB [`},
	} {
		expect(t, providerOf(s, c.options), s.Sign(c.claims), c.want)
	}
}

func TestKeysRotateThroughOutagesWithoutAFloodOfFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, stranger := signer.New(issuer), signer.New(issuer)
		s.Down.Store(true)
		p := providerOf(s, Options{})
		go p.Run(t.Context())
		first := s.Sign(staff())
		expect(t, p, first, "503")
		s.Down.Store(false)
		expect(t, p, first, accepted)

		time.Sleep(time.Minute)
		s.Rotate()
		second := s.Sign(staff())
		expect(t, p, second, accepted)
		before := s.Fetches.Load()
		for range 100 {
			expect(t, p, first, "401 none of the provider's keys")
		}
		if fetches := s.Fetches.Load() - before; fetches >= fetchBurst {
			t.Errorf("tokens with an unknown key caused %d fetches", fetches)
		}

		s.Down.Store(true)
		time.Sleep(2 * renewEvery)
		expect(t, p, second, accepted)
		expect(t, p, s.Sign(staff()), accepted)
		expect(t, p, stranger.Sign(staff()), "503")

		s.Rotate()
		s.Down.Store(false)
		time.Sleep(renewEvery)
		expect(t, p, second, "401 none of the provider's keys")

		third := s.Sign(staff())
		expect(t, p, third, accepted)
		time.Sleep(time.Hour)
		expect(t, p, third, "401 it has expired")
	})
}

func TestOnlySoManyTokensAreRemembered(t *testing.T) {
	v := newVerified()
	for i := range 2 * maxVerified {
		v.add(strconv.Itoa(i), &person{})
	}
	if len(v.people) != maxVerified {
		t.Errorf("%d tokens are remembered", len(v.people))
	}
}

func TestAChallengeLeadsToTheAddressThatTheClientUsed(t *testing.T) {
	s := signer.New(issuer)
	for _, c := range []struct{ audience, path, scheme, site, resource string }{
		{signer.Audience, "/gateway/mcp?search=1", "", "https://aura.example", "/gateway/mcp"},
		{signer.Audience, "/api/v1/status", "", "https://aura.example", "/api/v1"},
		{"https://aura.example", "/gateway/mcp", "", "https://aura.example", ""},
		{"https://aura.example/team/gateway/mcp", "/gateway/sse", "", "https://aura.example/team", "/gateway/sse"},
		{"api://aura", "/internal/mcp", "https", "https://aura.example", "/internal/mcp"},
		{"https://elsewhere.example", "/gateway/mcp", "", "http://aura.example", "/gateway/mcp"},
	} {
		p := providerOf(s, Options{Audience: c.audience})
		request := func(path string) *http.Request {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://aura.example"+path, nil)
			r.Header.Set("X-Forwarded-Proto", c.scheme)
			return r
		}
		w := httptest.NewRecorder()
		p.Challenge(w.Header(), request(c.path), http.StatusForbidden)
		p.ServeMetadata(w, request(metadataPath+c.resource))
		challenge := w.Header().Get("WWW-Authenticate")
		if !strings.HasSuffix(challenge, `resource_metadata="`+c.site+metadataPath+c.resource+`"`) ||
			!strings.Contains(w.Body.String(), `"resource":"`+c.site+c.resource+`"`) {
			t.Errorf("%v: %s\n%s", c, challenge, w.Body)
		}
	}
}

func FuzzClaims(f *testing.F) {
	f.Add(`{"a.b":{"c":["x",""]},"sub":"\u001b"}`, "a.b.c")
	f.Add(`{"":{"":{"":1}},"email":" "}`, "..")
	f.Fuzz(func(t *testing.T, document, path string) {
		c := decode[claims]([]byte(document))
		if name := c.name(path); name == "" || strings.ContainsAny(name, "\x1b\n") {
			t.Errorf("the name is %q", name)
		}
		if groups := c.groups([]string{path}); len(groups) > 0 && groups[0] == "" {
			t.Errorf("the groups are %q", groups)
		}
	})
}

// A token that has been verified must cost a few microseconds, beside a call's hundred or more.
func BenchmarkAuthenticate(b *testing.B) {
	s := signer.New(issuer)
	set := token.Open(home.Dirs{State: b.TempDir()})
	set.Admit(providerOf(s, Options{}))
	for _, groups := range []int{5, 200} {
		claims := signer.Claims{"groups": append(slices.Repeat([]string{strings.Repeat("g", 36)}, groups-1), "staff")}
		r := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil)
		r.Header.Set("Authorization", "Bearer "+s.Sign(claims))
		b.Run(fmt.Sprint(groups, " groups"), func(b *testing.B) {
			for b.Loop() {
				if _, err := set.Authenticate(r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
