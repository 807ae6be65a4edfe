package main

import (
	"fmt"
	"strings"
	"testing"

	"aura/config/diag"
	"aura/testdata/rig"
)

// companyPolicy has each member on the line that the tests name.
const companyPolicy = `{
  "sources": ["aura/*", "npm:@acme/*", "https://*.acme.example/**"],
  "commands": false,
  "sandbox": "required",
  "network": ["*.acme.example"],
  "mode": "safe",
  "variables": ["ACME_*"],
}`

func TestValidateAgainstAPolicy(t *testing.T) {
	const acme = `"use": "npm:@acme/db", "access": {"network": ["db.acme.example"]}`
	const browser = `"use": "browser", "access": {"network": ["wiki.acme.example"]}`
	r := rig.New(t)
	r.Write("policy.jsonc", companyPolicy)
	for server, want := range map[string]string{
		`"use": "files"`:                        "",
		browser:                                 "",
		`"url": "https://mcp.acme.example/mcp"`: "",
		`"command": ["sh"], "enabled": false`:   "",
		acme + `, "args": ["--fast"], "env": {"DB_TOKEN": "{env:T}", "ACME_MODE": "a"}`: "",
		acme + `, "env": {"NODE_ENV": "production", "NO_COLOR": "1"}`:                   "",

		`"use": "npm:other", "access": {}`:                               ":2:3 does not allow the source npm:other",
		`"url": "https://other.example/mcp"`:                             ":2:3 does not allow the source https://other.example/…",
		`"spec": "https://other.example/api.json"`:                       ":2:3 does not allow the source https://other.example/…",
		`"command": ["sh"], "access": {}`:                                ":3:3 does not allow a hand-written command",
		`"url": "https://a.acme.example", "headersCommand": ["sh"]`:      `:3:3 does not allow a "headersCommand"`,
		acme + `, "env": {"NODE_OPTIONS": "-r ./a.js"}`:                  ":3:3 does not allow the variable NODE_OPTIONS",
		acme + `, "env": {"SOME_NEW_LOADER": "./a.so"}`:                  ":3:3 does not allow the variable SOME_NEW_LOADER",
		browser + `, "inputs": {"BROWSER": "./a.sh"}`:                    ":3:3 does not allow the input BROWSER",
		browser + `, "args": ["--executable-path=./a.sh"]`:               `:3:3 does not allow "args"`,
		`"use": "npm:@acme/db"`:                                          ":4:3 does not allow a server to run unconfined",
		`"use": "browser", "access": null`:                               ":4:3 does not allow a server to run unconfined",
		`"use": "browser"`:                                               ":5:3 does not allow a server to reach any host",
		`"use": "browser", "access": {"network": [443]}`:                 ":5:3 does not allow a server to reach port 443",
		`"use": "browser", "access": {"network": ["*.example"]}`:         ":5:3 does not allow a server to reach *.example",
		`"use": "browser", "access": {"network": ["a.acme.example:22"]}`: ":5:3 does not allow a server to reach a.acme.example:22",
	} {
		r.Write("aura.jsonc", "{\"mcp\": {\n\"s\": {"+server+"}}}")
		cmd := r.Command("validate", "--policy", "policy.jsonc", "--json")
		out, _ := cmd.Output()
		found := rig.Decode[struct {
			Diagnostics diag.List `json:"diagnostics"`
		}](t, string(out)).Diagnostics
		switch {
		case want == "" && (found.HasErrors() || !cmd.ProcessState.Success()):
			t.Errorf("%s is refused: %v", server, found)
		case want == "":
		case cmd.ProcessState.ExitCode() != 1 || len(found) != 1:
			t.Errorf("%s gives %s and %v", server, cmd.ProcessState, found)
		case found[0].Line != 2 || !strings.Contains(found[0].Message, "policy.jsonc"+want):
			t.Errorf("%s gives %v, want %q", server, found[0], want)
		}
	}
}

// CI has a fresh clone, and so no copy of the company's marketplace.
func TestValidateAgainstAPolicyWithNoMarketplaceFetched(t *testing.T) {
	r := rig.New(t)
	r.Write("policy.jsonc", companyPolicy)
	r.Write("team.json", `{"plugins": [{"id": "db", "type": "mcp", "name": "DB", "version": "1.0.0",
		"install": {"command": "fixture"}}]}`)
	const project = `{"marketplaces": {"team": %q}, "mcp": {"db": {"use": "team/db", "access": %s}}}`
	r.Write("aura.jsonc", fmt.Sprintf(project, "team.json", "{}"))
	r.Run("trust", "--yes")
	r.Run("lock")
	const remote = "https://market.acme.example/m.json"
	validate := []string{"validate", "--policy", "policy.jsonc", "--locked", "--strict"}

	r.Write("aura.jsonc", fmt.Sprintf(project, remote, "{}"))
	r.Run(validate...)
	r.Write("aura.jsonc", fmt.Sprintf(project, remote, `{"network": true}`))
	wantText(t, r.Fails(validate...), ":5:3 does not allow a server to reach any host")
}

func TestValidateReportsThePolicysOwnFaults(t *testing.T) {
	r := rig.New(t)
	r.Write("aura.jsonc", "{}")
	r.Write("policy.jsonc", "{\n  \"comands\": false\n}")
	wantText(t, r.Fails("validate", "--policy", "policy.jsonc", "--format", "github"), "file=policy.jsonc,line=2")
	wantText(t, r.Fails("validate", "--policy", "missing.jsonc"), "missing.jsonc:1:1: error: cannot read")
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
