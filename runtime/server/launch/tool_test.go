package launch_test

import (
	"maps"
	"slices"
	"testing"

	"aura/config"
	"aura/config/home"
	"aura/marketplace"
)

func TestAToolGetsItsOwnSettingsAndNoOthers(t *testing.T) {
	settings := home.Env{
		"DOCKER_HOST": "unix:///d", "XDG_RUNTIME_DIR": "/run/user/1", "UV_INDEX": "https://index.example",
		"UV_PUBLISH_TOKEN": "token", "PYENV_VERSION": "3.12", "MISE_GITHUB_TOKEN": "token",
	}
	for program, want := range map[string]map[string]bool{
		"docker":   {"DOCKER_HOST": true, "XDG_RUNTIME_DIR": true, "PYENV_VERSION": true},
		"/bin/uvx": {"UV_INDEX": true, "PYENV_VERSION": true},
		"node":     {"PYENV_VERSION": true},
	} {
		s := newSetup(t, program)
		maps.Copy(s.env, settings)
		env := s.expand().Environment()
		for name := range settings {
			if _, got := env[name]; got != want[name] {
				t.Errorf("%s has %s: %v", program, name, got)
			}
		}
	}
}

func TestChromesSandboxIsOnWhereAurasIsOff(t *testing.T) {
	const puppeteer = "PUPPETEER_LAUNCH_OPTIONS"
	const optionsOff, optionsOn = `{"args":["--no-sandbox"]}`, `{"args":[]}`
	commandOff := []string{"browser", "--no-sandbox", "--chromeArg=--no-sandbox"}
	commandOn := []string{"browser", "--sandbox"}
	entry := &marketplace.Manifest{Access: &marketplace.Access{}}
	for name, c := range map[string]struct {
		entry   *marketplace.Manifest
		access  *config.Access
		command []string
		options string
	}{
		"a confined entry":       {entry, &config.Access{}, commandOff, optionsOff},
		"an unconfined entry":    {entry, nil, commandOn, optionsOn},
		"a hand-written command": {nil, nil, commandOff, optionsOff},
	} {
		s := newSetup(t, commandOff...)
		s.server.Manifest, s.server.Access = c.entry, c.access
		s.server.Environment = map[string]config.Text{puppeteer: s.text(optionsOff)}
		spec := s.expand()
		if got := spec.Arguments(); !slices.Equal(got, c.command) {
			t.Errorf("%s runs %q, want %q", name, got, c.command)
		}
		if got := spec.Environment()[puppeteer]; got != c.options {
			t.Errorf("%s has the options %s, want %s", name, got, c.options)
		}
	}
}
