package network_test

import (
	"slices"
	"testing"

	"aura/config/network"
)

// A rule is shown to users and written to configs as its String, which must allow just what the rule does.
func FuzzARuleReadsBackAsItself(f *testing.F) {
	for _, seed := range []string{
		"API.example.com.", "*.bücher.example:8443", "10.1.2.3/8:5432", "[::ffff:10.0.0.1]:80", "fe80::1%eth0",
		"mongodb://user:password@a.example,b.example:1/db?x=@", "[2001:db8::/32]:22", "::ffff:10.0.0.1/128",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, item string) {
		rules, _ := network.Parse(item)
		for _, rule := range rules {
			again, err := network.Parse(rule.String())
			if !slices.Equal(again, []network.Rule{rule}) || !rule.Covers(rule) {
				t.Errorf("%+v reads back as %+v, %v", rule, again, err)
			}
		}
	})
}
