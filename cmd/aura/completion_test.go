package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"aura/testdata/harness"
)

const completionConfig = `{"mcp": {"warehouse": {"command": ["fixture"]}}, "marketplaces": {"teamshelf": "./marketplace.json"}}`

func TestCompletionOffersNames(t *testing.T) {
	user := harness.NewUser(t)
	user.Write("aura.jsonc", completionConfig)
	for line, want := range map[string]string{
		"valid":                  "validate",
		"mcp inst":               "install",
		"mcp disable w":          "warehouse",
		"mcp install sequential": "sequential-thinking",
		"marketplace remove t":   "teamshelf",
		"connect curs":           "cursor",
		"validate --format sa":   "sarif",
		"mcp install --lock":     "--locked",
		"validate x":             ":files",
		"status -C x":            ":folders",
		"hook z":                 "zsh",
		"mcp disable x":          "",
	} {
		got, _, _ := strings.Cut(user.Run(append([]string{"__complete", "--"}, strings.Fields(line)...)...), "\t")
		if strings.TrimSpace(got) != want {
			t.Errorf("aura %s completes to %q, want %q", line, got, want)
		}
	}
}

func TestCompletionOffersToolsOnceTrusted(t *testing.T) {
	user := harness.NewUser(t)
	user.Write("aura.jsonc", `{"mcp": {"warehouse": {"command": ["fixture"]}}}`)
	complete := func() string { return user.Run("__complete", "--", "call", "warehouse__ec") }
	if got := complete(); got != "" {
		t.Errorf("an untrusted server's tools are offered: %s", got)
	}
	user.Run("trust", "--yes")
	harness.Eventually(t, "a tool's name", func() bool { return complete() == "warehouse__echo\tReturns text.\n" })
}

func TestCompletionWorksInRealShells(t *testing.T) {
	for shell, start := range map[string][]string{
		"bash": {"bash --norc", `eval "$(aura completion bash)"`},
		"zsh":  {"zsh -f", `autoload -U compinit; compinit -u; eval "$(aura completion zsh)"`},
		"fish": {"fish --no-config", `aura completion fish | source`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			harness.Program(t, shell)
			program, user := harness.Program(t, "tmux"), harness.NewUser(t)
			user.Write("aura.jsonc", completionConfig)
			tmux := func(args ...string) string {
				cmd := exec.Command(program, append([]string{"-S", filepath.Join(user.Home, "tmux")}, args...)...)
				cmd.Dir, cmd.Env = user.Project, user.Env
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("tmux %s: %v\n%s", args[0], err, out)
				}
				return string(out)
			}
			shows := func(text string) {
				harness.Eventually(t, text, func() bool { return strings.Contains(tmux("capture-pane", "-p"), text) })
			}
			tmux("new-session", "-d", "-x", "200", start[0])
			t.Cleanup(func() { tmux("kill-server") })
			tmux("send-keys", start[1]+"; echo load''ed", "Enter")
			shows("loaded")
			tmux("send-keys", "aura mcp disa", "Tab", "ware", "Tab")
			shows("aura mcp disable warehouse")
		})
	}
}
