package config

import (
	"math/big"
	"testing"
)

func FuzzAnAgeIsItsNumberTimesItsUnit(f *testing.F) {
	for _, seed := range []string{"3d", "4294967295w", "+1h", "5214w"} {
		f.Add(seed)
	}
	seconds := map[byte]int64{'s': 1, 'm': 60, 'h': 3600, 'd': 86_400, 'w': 604_800}
	f.Fuzz(func(t *testing.T, text string) {
		age, err := ParseAge(text)
		if err != nil || text == "0" {
			return
		}
		want, isNumber := new(big.Int).SetString(text[:len(text)-1], 10)
		if !isNumber || want.Mul(want, big.NewInt(seconds[text[len(text)-1]]*1e9)).Cmp(big.NewInt(int64(age))) != 0 {
			t.Errorf("it reads as %v", age)
		}
	})
}

// A role whose toolsets are nil reaches every server.
func FuzzARoleWithToolsetsIsHeldToThem(f *testing.F) {
	f.Add(`"groups": ["sre"], "can": ["read"], "toolsets": []`)
	f.Add(`"groups": ["sre"], "toolsets": ["a", 1]`)
	f.Fuzz(func(t *testing.T, members string) {
		text := `{"mcp": {"a": {"command": "a"}}, "roles": {"r": {` + members + `}}}`
		c := merged(text)
		role, made := c.Roles["r"]
		stated := ParseLayer("/aura.jsonc", Project, []byte(text)).root.Get("roles", "r", "toolsets").Set()
		if made && stated && role.Toolsets == nil {
			t.Errorf("the role is %+v", role)
		}
	})
}
