package config

import "testing"

func FuzzParseRate(f *testing.F) {
	for _, seed := range []string{"10/1m", "1/s", "500/2w", "90/90s", "0/1m", "1/0", "1/", "/m", "-1/m", "often"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := ParseRate(text)
		if err != nil {
			return
		}
		again, err := ParseRate(rate.String())
		if err != nil || again != rate || rate.PerSecond() <= 0 {
			t.Errorf("%q is %v, which reads as %v, %v", text, rate, again, err)
		}
	})
}
