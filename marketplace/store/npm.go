package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"aura/config/fsys"
	"aura/config/fsys/atomicfile"
	"aura/config/home"
)

// npmTimeout bounds one run of npm.
const npmTimeout = 15 * time.Minute

var (
	// ErrNotFound says that the registry has no such package or version.
	ErrNotFound = errors.New("the npm registry has no such package or version")
	// ErrIntegrity says that a package's content is not what the lock records.
	ErrIntegrity = errors.New("a package's integrity hash differs from the one in the lock, so it was refused")
	// ErrDiskFull says that an install ran out of space.
	ErrDiskFull = errors.New("no space left on the disk; free some, perhaps with `aura cache prune`")
)

// A missingError names the package, at any depth of a tree, of which npm found no release.
type missingError struct {
	spec string // NAME or NAME@RANGE
}

func (e missingError) Error() string { return e.spec + ": " + ErrNotFound.Error() }
func (e missingError) Unwrap() error { return ErrNotFound }

// npm runs npm in work, which holds a package.json, and returns its output. The user's settings choose the
// registry, its credentials and the proxy. Those that would change the tree or where it goes are overridden.
func (s *Store) npm(ctx context.Context, work string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, npmTimeout, fmt.Errorf("npm did not finish in %s", npmTimeout))
	defer cancel()
	work = fsys.Resolve(work) // through a link, npm would name each package by its way there from the real folder
	// env searches the caller's PATH, where os/exec would search the daemon's.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", slices.Concat([]string{"npm"}, args, []string{
		"--prefix=" + work,
		"--global=false",
		"--dry-run=false",
		"--force=false",
		"--workspaces=false",
		"--package-lock=true",
		"--lockfile-version=3",
		"--omit-lockfile-registry-resolved=true",
		"--save=true",
		"--install-strategy=hoisted",
		"--legacy-peer-deps=false",
		"--include=optional",
		"--include=peer",
		"--bin-links=true",
		"--audit=false",
		"--fund=false",
		"--update-notifier=false",
		"--progress=false",
		"--color=false",
		"--loglevel=warn",
	})...)
	var stdout, stderr bytes.Buffer
	cmd.Dir = work
	cmd.Env = userSettings(s.env).Pairs()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cancelWithChildren(cmd)
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return stdout.String(), explain(err, stderr.String())
}

// defaultRegistry returns the registry that npm uses when no setting names one. npm is slow to start and its answer
// depends on no setting, so that is kept in a file.
func (s *Store) defaultRegistry(file string) (*url.URL, error) {
	kept, _ := os.ReadFile(file) // without it, npm is asked
	if registry, err := parseRegistry(string(kept)); err == nil {
		return registry, nil
	}
	unset := &Store{env: maps.Clone(s.env)}
	maps.DeleteFunc(unset.env, func(name, _ string) bool { return strings.HasPrefix(strings.ToLower(name), "npm_") })
	var answer string
	ctx := context.Background() // every download shares the answer
	err := s.stage(ctx, ".registry", func(work string) (err error) {
		user := "--userconfig=" + filepath.Join(work, "no-user-file")
		global := "--globalconfig=" + filepath.Join(work, "no-global-file")
		answer, err = unset.npm(ctx, work, "config", "get", "registry", user, global)
		return err
	})
	if err != nil {
		return nil, err
	}
	answer = strings.TrimSpace(answer)
	_ = atomicfile.WriteCache(file, []byte(answer)) // without it, the next download is only slower
	return parseRegistry(answer)
}

// userSettings leaves out what `npm run` and npx put in the environment, which includes the project's .npmrc.
func userSettings(env home.Env) home.Env {
	if env["npm_execpath"] == "" {
		return env
	}
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "npm_") })
	return env
}

func explain(err error, stderr string) error {
	has := func(text string) bool { return strings.Contains(stderr, text) }
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case has("ENOSPC") || has("EDQUOT"):
		return ErrDiskFull
	case err == nil:
		return nil
	case exited && exit.ExitCode() == 127 && !has("npm error") && !has("npm ERR!"):
		return errors.New("npm is not on PATH; install Node.js, which comes with it")
	case has("code E404") || has("code ETARGET") || has("code ENOVERSIONS"):
		named := regexp.MustCompile(
			`(?:resource '|404 +'|version found for |versions available for )(.+?)(?:'| with a date|\.?\n)`,
		)
		if match := named.FindStringSubmatch(stderr); match != nil {
			return missingError{match[1]}
		}
		return fmt.Errorf("%w%s", ErrNotFound, errorLines(stderr))
	}
	return fmt.Errorf("npm failed (%w)%s", err, errorLines(stderr))
}

// errorLines picks the lines of npm's output that say what went wrong.
func errorLines(stderr string) string {
	const most = 6
	var lines []string
	for line := range strings.Lines(stderr) {
		for _, prefix := range []string{"npm error", "npm ERR!"} {
			line = strings.TrimPrefix(line, prefix)
		}
		line = strings.TrimSpace(line)
		isWarning := strings.HasPrefix(strings.ToLower(line), "npm warn")
		isStackFrame := strings.HasPrefix(line, "at ")
		noise := line == "" || isWarning || isStackFrame || strings.Contains(line, "complete log")
		if !noise && len(lines) < most {
			lines = append(lines, fmt.Sprintf("\n  %.300s", line))
		}
	}
	return strings.Join(lines, "")
}

// project is the package.json that wants one package.
type project struct {
	Dependencies map[string]string `json:"dependencies"`
}

func (s *Store) writeJSON(work, name string, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, name), data, 0o600); err != nil {
		return s.unwritable(err)
	}
	return nil
}
