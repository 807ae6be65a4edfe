package home

import "testing"

func TestFind(t *testing.T) {
	for _, test := range []struct {
		env           Env
		config, state string
	}{
		{Env{"HOME": "/u"}, "/u/.config/aura", "/u/.local/state/aura"},
		{Env{"HOME": "/u", "XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "relative"}, "/c/aura", "/u/.local/state/aura"},
		{Env{"AURA_HOME": "/a", "XDG_CONFIG_HOME": "/c"}, "/a", "/a/state"},
	} {
		if dirs, err := Find(test.env); err != nil || dirs.Config != test.config || dirs.State != test.state {
			t.Errorf("%v gives %+v, %v", test.env, dirs, err)
		}
	}
	if dirs, err := Find(Env{}); err == nil {
		t.Errorf("no variables give %+v", dirs)
	}
}
