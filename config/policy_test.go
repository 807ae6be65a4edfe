package config

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func policyFrom(text string) *Policy {
	return policyOf(ParseLayer("/policy.jsonc", Administrator, []byte(text)))
}

func TestPolicyFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "1:1: error: the policy is empty",
		"// to be written\n":          "the policy is empty",
		"[]":                          "1:1: error",
		`{"sources": [`:               "error",
		`{"comands": false}`:          `1:2: error: unknown field "comands"`,
		`{"sources": ["acme/*"]}`:     "1:14: error",
		`{"sandbox": "off"}`:          "1:13: error",
		`{"minimumAge": "soon"}`:      "is not a length of time",
		`{"network": ["a b"]}`:        "is not a host",
		`{"network": ["{env:HOST}"]}`: "cannot use {env:HOST}",
		`{"permissions": {"tools": {"*": "allow"}}}`: "can only tighten",
		`{"permissions": {"mode": "ask"}}`:           `no "mode" under`,
		`{"permissions": {"rules": [{"tool": "*", "action": "deny", "when": {"path": {"outside": "{env:X}"}}}]}}`: "cannot use {env:X}",
	} {
		p := policyFrom(text)
		if !p.Broken() || !strings.Contains(p.Diagnostics[0].String(), want) {
			t.Errorf("%q gives %v, want %q", text, p.Diagnostics, want)
		}
		if p.CheckSound() == nil {
			t.Errorf("%q lets servers run", text)
		}
	}
	for _, text := range []string{
		"{}",
		"\ufeff{\r\n// ours\r\n\"commands\": false,\r\n}",
		`{"permissions": {"rules": [{"tool": "*", "action": "deny", "when": {"path": {"outside": "{project}"}}}]}}`,
	} {
		if p := policyFrom(text); len(p.Diagnostics) > 0 {
			t.Errorf("%q gives %v", text, p.Diagnostics)
		}
	}
}

func TestPolicyMatchesAddresses(t *testing.T) {
	p := policyFrom(`{"sources": ["https://*.acme.example/**", "https://api.example/v1/**", "http://localhost:*"]}`)
	for address, allowed := range map[string]bool{
		"https://mcp.acme.example":                    true,
		"https://A.b.ACME.example:443/mcp?key=1":      true,
		"https://api.example/v1/mcp":                  true,
		"http://localhost:8080/mcp":                   true,
		"http://mcp.acme.example/":                    false,
		"https://mcp.acme.example:8443/":              false,
		"https://acme.example/":                       false,
		"https://mcp.acme.example.other.example/":     false,
		"https://other.example/.acme.example/":        false,
		"https://other.example?.acme.example/":        false,
		"https://mcp.acme.example@other.example/":     false,
		"https://api.example/v1/../v2/mcp":            false,
		"https://api.example/v1/%2e%2e/v2/mcp":        false,
		"http://localhost:secret@other.example:8080/": false,
	} {
		target, _ := url.Parse(address)
		if err := p.CheckURL(target, false); (err == nil) != allowed {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestPolicyMustBeRoots(t *testing.T) {
	if os.Getuid() != 0 {
		path := filepath.Join(t.TempDir(), "policy.jsonc")
		if err := os.WriteFile(path, []byte("{}"), 0o644); err != nil || !ReadPolicy(path).Broken() {
			t.Fatalf("a user's own file is taken for a policy: %v", err)
		}
		t.Skip("the other cases need root")
	}
	const nobody = 65534
	changes := map[string]func(top string) error{
		"":                  func(string) error { return nil },
		"file's owner":      func(top string) error { return os.Chown(top+"/real/policy", nobody, 0) },
		"file's group":      func(top string) error { return os.Chmod(top+"/real/policy", 0o664) },
		"target's folder":   func(top string) error { return os.Chmod(top+"/real", 0o777) },
		"link's folder":     func(top string) error { return os.Chown(top+"/etc", nobody, 0) },
		"sticky folder":     func(top string) error { return os.Chmod(top+"/etc", 0o777|os.ModeSticky) },
		"folder further up": func(top string) error { return os.Chmod(top, 0o777) },
		"dangling link":     func(top string) error { return os.Remove(top + "/real/policy") },
	}
	for name, change := range changes {
		top := t.TempDir()
		path := top + "/etc/policy.jsonc"
		for _, err := range []error{
			os.Mkdir(top+"/etc", 0o755),
			os.Mkdir(top+"/real", 0o755),
			os.WriteFile(top+"/real/policy", []byte("{}"), 0o644),
			os.Symlink("../real/policy", path),
			change(top),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if p := ReadPolicy(path); p.Broken() != (name != "") {
			t.Errorf("%q gives %+v", name, p)
		}
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add(`{"sources": ["aura/*", "https://*.a.example/**"], "network": ["*.a.example", 22], "mode": "safe"}`)
	f.Add(`{"permissions": {"tools": {"*": "allow"}, "rules": [{"tool": "*", "action": "ask"}, 1]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		p := policyFrom(text)
		_ = p.CheckURL(&url.URL{Scheme: "https", Host: "a.example"}, false)
		tightened := p.Tighten(Permissions{})
		for _, rule := range tightened.Rules {
			if rule.Action == Allow {
				t.Errorf("the policy allows %s", rule.Tool)
			}
		}
		if tightened.Mode == ModeAuto {
			t.Error("the policy loosens the mode")
		}
	})
}
