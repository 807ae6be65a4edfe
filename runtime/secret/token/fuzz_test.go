package token

import (
	"strings"
	"testing"

	"aura/runtime/secret"
)

func FuzzALineKeepsItsTokenAndItsLimits(f *testing.F) {
	f.Add("ci read,call toolset=a,b expires=2030-01-31")
	f.Add("ci expires=2030-01-31T18:00:00+01:00 toolset=")
	f.Fuzz(func(t *testing.T, terms string) {
		const token = "0123456789-secret"
		known, err := parseGiven("tokens", token+" "+terms, "/project", secret.NewMasker())
		if err != nil {
			if strings.Contains(err.Error(), token) {
				t.Errorf("the error shows the token: %v", err)
			}
			return
		}
		who := known[hash(token)]
		line, _, _ := strings.Cut(strings.ReplaceAll(terms, "\r", "\n"), "\n")
		lostExpiry := strings.Contains(line, "expires=") && !strings.Contains(line, "toolset=") && who.Expires.IsZero()
		lostHold := strings.Contains(line, "toolset=") && len(who.Held) != len(who.Can)
		if who.Name == "" || lostExpiry || lostHold {
			t.Errorf("it gives %+v", who)
		}
	})
}
