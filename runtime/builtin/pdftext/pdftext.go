// Package pdftext gets the text out of a PDF. It does so in a child process, because a damaged file can make the
// parser loop, or exhaust its stack or memory, and the daemon must outlive that.
package pdftext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"github.com/ledongthuc/pdf"
)

const (
	verb      = "__pdf-text"
	maxTime   = 2 * time.Minute
	maxMemory = 1 << 30
	refused   = 3 // the child's exit status when what it wrote to stderr is meant for the user
)

// Is reports whether data starts as a PDF does.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte("%PDF-")) }

// Pages returns the text of each page, and fails if there is more than limit bytes of it.
func Pages(ctx context.Context, data []byte, limit int) ([]string, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, program, verb, strconv.Itoa(limit))
	child.Stdin = bytes.NewReader(data)
	text, err := child.Output()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case ran && exit.ExitCode() == refused:
		return nil, errors.New(strings.TrimSpace(string(exit.Stderr)))
	case ran:
		return nil, errors.New("the PDF is damaged")
	case err != nil:
		return nil, err
	}
	return strings.Split(string(text), "\f"), nil
}

// Main is the child, which a program that uses Pages must offer its command line to.
// It reads a PDF from stdin, and writes its pages with form feeds between.
func Main(args []string) (status int, handled bool) {
	if len(args) != 2 || args[0] != verb {
		return 0, false
	}
	out := os.Stdout
	os.Stdout = nil // the parser prints some of its complaints there
	debug.SetMaxStack(64 << 20)
	done := make(chan error, 1)
	go func() {
		most, _ := strconv.Atoi(args[1])
		done <- convert(os.Stdin, out, most)
	}()
	if err := watch(done); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return refused, true
	}
	return 0, true
}

// watch sets the child's own bounds, so that they hold even if its parent has been killed.
func watch(done <-chan error) error {
	timeout, tick := time.After(maxTime), time.Tick(20*time.Millisecond)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for {
		select {
		case err := <-done:
			return err
		case <-timeout:
			return fmt.Errorf("the PDF could not be read within %v; split it", maxTime)
		case <-tick:
			if metrics.Read(heap); heap[0].Value.Uint64() > maxMemory {
				return fmt.Errorf("the PDF needs more than %d GiB of memory to read; it may be damaged", maxMemory>>30)
			}
		}
	}
}

func convert(in io.Reader, out io.Writer, limit int) (err error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	start, end := bytes.Index(data, []byte("%PDF-")), bytes.LastIndex(data, []byte("%%EOF"))
	if start < 0 {
		return errors.New("it is not a PDF, in spite of its name")
	} else if end < start+len("%PDF-1.7\n") {
		return errors.New("the PDF is cut short")
	}
	// The parser insists on this header and on nothing after the end mark. What it reads is the same in PDF 2.0.
	data = data[start : end+len("%%EOF")]
	copy(data, "%PDF-1.7\n")
	document, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && bytes.Contains(data, []byte("/Encrypt")) {
		return errors.New("the PDF is encrypted; save a copy without a password")
	} else if err != nil {
		return errors.New("the PDF is damaged")
	}
	r := &reader{fonts: map[string]*font{}, limit: limit}
	defer func() {
		if fault := recover(); r.text.Len() > limit {
			err = fmt.Errorf("it has more than %d MiB of text; split it", limit>>20)
		} else if fault != nil { // the parser reports faults by panicking
			err = fmt.Errorf("page %d of the PDF is damaged, or of a kind that cannot be read", r.pages)
		}
	}()
	if err := r.tree(document.Trailer().Key("Root").Key("Pages"), pdf.Value{}, 0); err != nil {
		return err
	}
	if r.unmapped > r.text.Len() {
		return errors.New("the PDF's fonts do not say which characters they show; run OCR on it first")
	}
	_, err = out.Write(r.text.Bytes())
	return err
}
