package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

// A user is a throwaway HOME and AURA_HOME with one project, and a daemon that ends with the section.
type user struct {
	aura    string   // the program that they run
	project string   // an empty git repository, in which commands run
	home    string   // AURA_HOME; aura.jsonc in it is the global file
	env     []string // the whole environment of each command; append to it

	b *bench
}

func (b *bench) newUser() *user { return b.newUserOf(b.aura) }

func (b *bench) newUserOf(aura string) *user {
	top := b.tempDir()
	u := &user{aura: aura, project: filepath.Join(top, "project"), home: filepath.Join(top, "aura"), b: b}
	u.env = []string{"HOME=" + filepath.Join(top, "home"), "AURA_HOME=" + u.home, "AURA_PORT=0", "SHELL=/bin/sh",
		"PATH=" + filepath.Dir(aura) + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, dir := range []string{"home", "aura", "project/.git/objects", "project/.git/refs/heads"} {
		check(os.MkdirAll(filepath.Join(top, dir), 0o700))
	}
	u.write(".git/HEAD", "ref: refs/heads/main\n")
	b.cleanup(func() {
		down := exec.CommandContext(context.WithoutCancel(b.ctx), aura, "down", "--all")
		down.Dir, down.Env = "/", u.env
		_ = down.Run()
	})
	return u
}

// write saves a file, given its path from the project or an absolute one.
func (u *user) write(path, content string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.project, path)
	}
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o644))
}

// configure writes the project's aura.jsonc and trusts it.
func (u *user) configure(config string) {
	u.write("aura.jsonc", config)
	u.run("trust", "--yes")
}

// program prepares a run of any program in the project.
func (u *user) program(line ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.b.ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = u.project, u.env
	return cmd
}

// command prepares a run of aura in the project.
func (u *user) command(args ...string) *exec.Cmd {
	return u.program(append([]string{u.aura}, args...)...)
}

// run runs aura, which must succeed, and returns its stdout.
func (u *user) run(args ...string) string { return output(u.command(args...)) }

// expect runs aura, whose stdout must hold want.
func (u *user) expect(want string, args ...string) {
	if out := u.run(args...); !strings.Contains(out, want) {
		failf("aura %s printed no %q:\n%.2000s", strings.Join(args, " "), want, out)
	}
}

// time returns the median time of a command, whose stdout must hold want.
func (u *user) time(work string, rounds int, want string, args ...string) timing {
	return timing{work: work, took: median(rounds, func() { u.expect(want, args...) })}
}

// serve starts aura serve and returns its client.
func (u *user) serve(args ...string) *client {
	return u.b.stdio(u.command(append([]string{"serve"}, args...)...))
}

// output runs a program, which must succeed, and returns its stdout.
func output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		failf("%s: %w\n%.2000s%.2000s", cmd, err, out, &stderr)
	}
	return string(out)
}

// toJSON returns a value, such as a path or a command line, as JSON.
func toJSON[T any](value T) string { return string(must(json.Marshal(value))) }
