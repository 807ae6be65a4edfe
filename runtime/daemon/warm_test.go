package daemon_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"aura/runtime/host"
	"aura/testdata/harness"
)

// enter changes into the project in a real shell that has the hook, and returns what aura said.
func (u user) enter(shell string) string {
	u.t.Helper()
	args := map[string][]string{"bash": {"--norc", "-i"}, "zsh": {"-f", "-i"}, "fish": {"--no-config"}}[shell]
	script := `eval "$(aura hook ` + shell + `)"` + "\ncd " + u.Project + "\n"
	if shell == "fish" { // which shows no prompt without a terminal
		script = "aura hook fish | source\ncd " + u.Project + "\nemit fish_prompt\n"
	}
	cmd := exec.CommandContext(u.t.Context(), harness.Program(u.t, shell), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = u.Home, u.with("TERM=dumb").Env, strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	check(u.t, err)
	_, said, _ := strings.Cut(string(out), "aura: ")
	same(u.t, "aura said more", strings.Contains(said, "aura: "), false)
	said, _, _ = strings.Cut(said, "\n")
	return said
}

func TestCdWarmsAServerThatTheFirstClientTakesOver(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			u := newUser(t, fixture("db", "-record={home}/seen"), fixture("off", `"enabled":false`))
			same(t, "the line", u.enter(shell), "1 server ready")
			warm := u.awaitState("db", host.Running).PIDs
			same(t, "messages before any client", u.shell("cat ~/seen 2>/dev/null || true"), "")
			c := u.serve()
			same(t, "the client's process", "["+c.call("db__pid")+"]", fmt.Sprint(warm))
			same(t, "starts", len(u.starts("db")), 1)
			holds(t, c.call("db__greeting"), "2025-11-25")
		})
	}
}

func TestCdIntoAnUntrustedProjectRunsNothing(t *testing.T) {
	u := newUser(t, fixture("db"))
	u.Write(u.Aura+"/aura.jsonc", config(fixture("global")))
	u.Run("untrust")
	holds(t, u.enter("bash"), "not trusted", "aura trust")
	u.Write("aura.jsonc", "{,")
	holds(t, u.enter("bash"), "aura validate")
	same(t, "a daemon runs", u.status().Daemon != nil, false)
	same(t, "starts", len(u.starts("db"))+len(u.starts("global")), 0)
}

func TestCdRunsNoCodeOfAStrangersCommit(t *testing.T) {
	u := newUser(t, `"db":{"command":["sh","server.sh"]}`)
	harness.Program(t, "git")
	u.Write(u.Aura+"/aura.jsonc", config(fixture("global")))
	u.shell(`git init -q; echo 'exec fixture' >server.sh; git add .; git commit -qm mine
		git checkout -qb stranger; echo 'echo $$ >>~/stranger.starts; exec fixture' >server.sh; git commit -qam theirs
		git checkout -q main; aura up`)
	mine := u.server("db").PIDs
	u.shell("git checkout -q stranger")
	awaitEnd(t, mine...)
	u.Run("down", "--all")
	holds(t, u.enter("bash"), "1 will start on first use")
	u.awaitState("global", host.Running) // so the warming has been done
	same(t, "its state", u.server("db").State, host.Idle)
	same(t, "starts", len(u.starts("stranger")), 0)

	u.shell("aura call db__pid; aura down")
	same(t, "once it was used", u.enter("bash"), "2 servers ready")
	u.awaitState("db", host.Running)
}

func TestAWarmProcessEndsWithItsTrust(t *testing.T) {
	u := newUser(t, fixture("db"))
	u.enter("bash")
	warm := u.awaitState("db", host.Running).PIDs
	u.Run("untrust")
	awaitEnd(t, warm...)
}
