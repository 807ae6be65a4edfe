package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// bench is one run of one section.
type bench struct {
	table
	ctx   context.Context
	root  string // the repository
	aura  string // the program under test
	quick bool

	cleanups []func()
}

// size returns a size or a count of rounds: the full one, or under -quick the small one.
func (b *bench) size(full, quick int) int {
	if b.quick {
		return quick
	}
	return full
}

// cleanup runs f when the section ends, last in first out.
func (b *bench) cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

func (b *bench) close() {
	for _, f := range slices.Backward(b.cleanups) {
		f()
	}
}

// tempDir returns a folder that ends with the section, with a path short enough for a Unix socket.
func (b *bench) tempDir() string {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("/tmp", "aura-"))))
	b.cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// role returns the command line that runs a declared role.
func (b *bench) role(name string, args ...string) []string {
	return append([]string{must(os.Executable()), "role", name}, args...)
}

// build compiles a main package of the repository, such as ./testdata/fixture, and returns the program.
func (b *bench) build(pkg string) string {
	program := filepath.Join(b.root, ".build", "bench", filepath.Base(pkg))
	output(exec.CommandContext(b.ctx, "go", "build", "-o", program, pkg))
	return program
}

// npm returns the path of a file among the pinned npm packages.
func (b *bench) npm(path string) string {
	path = filepath.Join(b.root, "testdata", "npm", "node_modules", path)
	if _, err := os.Stat(path); err != nil {
		failf("%w; run \"make npm\"", err)
	}
	return path
}

// A failure unwinds a section, which is a script: nothing after a failed step is worth measuring.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// attempt returns the failure of f. A goroutine that may fail starts with it.
func attempt(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}
