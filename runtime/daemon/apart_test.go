package daemon_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"aura/runtime/control"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
	"aura/testdata/signer"
)

const companyConfig = `{
	"mcp": {
		"db": {"command": ["fixture"]},
		"common": {"command": ["fixture"], "shared": true},
		"payroll": {"command": ["fixture"]}},
	"toolsets": {"guests": ["db", "common"]},
	"permissions": {"mode": "auto", "rules": [{"tool": "payroll__echo", "limit": "%s"}]},
	"roles": {
		"staff": {"groups": ["staff"]},
		"admin": {"groups": ["it"], "can": ["read", "call", "configure"]},
		"guest": {"groups": ["guests"], "toolsets": [%s]}}}`

// company is a gateway with sign-on.
type company struct {
	*rig.Rig

	issuer *signer.Signer
	origin string
}

func newCompany(t *testing.T) company {
	t.Helper()
	harness.SkipIfShort(t, "a gateway and its servers")
	c := company{Rig: rig.Trusted(t, fmt.Sprintf(companyConfig, "1/1h", `"guests"`)), issuer: signer.Start(t)}
	c.origin = c.ServeHTTP("127.0.0.1:0", "--issuer", c.issuer.URL, "--audience", signer.Audience).Origin()
	return c
}

func (c company) signIn(subject, name, group string) rawclient.HTTP {
	claims := signer.Claims{"sub": subject, "email": name, "groups": []string{group}}
	return rawclient.NewHTTP(c.T, c.origin, c.issuer.Sign(claims))
}

// It walks the table, so that it also holds operations that are added later.
func TestNoOperationTellsOfAnotherPersonOrToolset(t *testing.T) {
	c := newCompany(t)
	const ok = http.StatusOK
	ann := c.signIn("1", "ann@acme.example", "staff").Session()
	for _, tool := range []string{"db__echo", "common__echo", "common__log", "common__crash", "no_private_tool"} {
		ann.Call(tool, `"text":"private"`).Is(ok)
	}
	started := operate(ann, "run_start", `{"tool":"db__echo","arguments":{"text":"private"}}`).Is(ok)
	run := fmt.Sprintf(`{"id":%q}`, rawclient.At[string](json.RawMessage(started), "id"))
	operate(c.signIn("1", "renamed@acme.example", "staff"), "run_wait", run).Is(ok, "done")

	others := map[string]rawclient.HTTP{
		"person": c.signIn("2", "bob@acme.example", "guests"),
		"token":  rawclient.NewHTTP(t, c.origin, c.Token("guest", "--toolset", "guests")),
	}
	inputs := []string{`{}`, run, `{"query":"e"}`, `{"kind":"server","name":"common"}`}
	for who, other := range others {
		for _, op := range new(control.Service).Operations() {
			for _, input := range inputs {
				response := operate(other, op.Name, input)
				body, _ := io.ReadAll(response.Body)
				if op.Needs == control.Owner && response.StatusCode != http.StatusForbidden {
					t.Errorf("%s answers a %s with %d", op.Name, who, response.StatusCode)
				}
				isPublic := strings.HasPrefix(op.Name, "marketplace") || op.Name == "search"
				for _, word := range []string{"ann@", "private", "lines of stderr", "payroll"} {
					if strings.Contains(string(body), word) && !isPublic {
						t.Errorf("%s %s tells a %s of %s: %.600s", op.Name, input, who, word, body)
					}
				}
			}
		}
	}
}

func TestAnEditThroughConfigureTrustsNoWiderRoleOrLimit(t *testing.T) {
	c := newCompany(t)
	const ok = http.StatusOK
	admin := c.signIn("1", "ann@acme.example", "it")
	c.Write("aura.jsonc", fmt.Sprintf(companyConfig, "100/1h", `"guests", "payroll"`))
	operate(admin, "manage_server", `{"action":"disable","name":"common"}`).Is(ok)
	operate(admin, "manage_server", `{"action":"remove","name":"db"}`).Is(ok)
	const copied = `{"action":"add","name":"copy","definition":{"command":["fixture"]}}`
	operate(admin, "manage_server", copied).Is(http.StatusForbidden)

	c.signIn("2", "bob@acme.example", "guests").Ask("tools/list", "").Is(ok, "!__")
	admin.Call("payroll__echo", "").Is(ok, "!rate limit")
	admin.Call("payroll__echo", "").Is(ok, "rate limit")
}

func TestOnlyOperatorsLearnWhatTheSandboxRefused(t *testing.T) {
	harness.SkipIfShort(t, "a gateway and a confined server")
	r := rig.Trusted(t, `{"mcp": {"db": {"command": ["sh", "-c", "cat $PLANS"],
		"environment": {"PLANS": "{project}/plans.txt"}, "access": {}}}}`)
	r.Write("plans.txt", "")
	origin := r.ServeHTTP("127.0.0.1:0").Origin()
	reader := rawclient.NewHTTP(t, origin, r.Token("reader"))
	const ok = http.StatusOK

	reader.Call("db__echo", "").Is(ok, "its log says more", "!plans.txt")
	reader.Call("whoami", "").Is(ok, "its log says more", "!plans.txt")
	for _, name := range []string{"status", "overview"} {
		operate(reader, name, `{}`).Is(ok, "db", "!plans.txt")
	}
	operator := rawclient.NewHTTP(t, origin, r.Token("operator", "--can", "read,operate"))
	operate(operator, "status", `{}`).Is(ok, "the sandbox refused reading")
}
