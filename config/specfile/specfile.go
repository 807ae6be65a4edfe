// Package specfile finds the files that an OpenAPI document is made of. Trust, reloading and the server all ask it,
// so the server reads no file that the other two have missed.
package specfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/fsys/textfile"
)

// The limits of a document, with all of its files.
const (
	MaxBytes = 64 << 20
	MaxFiles = 10_000
)

// A Set is a document and the files that it refers to, directly or not. Its paths hold no links.
type Set struct {
	Main string
	// Parts are the files other than Main, in a fixed order. Some may be missing.
	Parts []string
	// Digests has one for each file that Survey could read.
	Digests map[string]string

	top       string
	text      map[string][]byte // of each file that could be read
	failed    map[string]error
	canonical map[string]string // most files are named many times
}

// A Summary is all that trust and reloading need of one file.
type Summary struct {
	Digest string // of its text, whatever its line ends

	size  int
	names []string // what its $refs name
}

// A Memo calls read for a file, unless it knows what that would give.
type Memo interface {
	Of(file string, read func(file string) (Summary, error)) (Summary, error)
}

// Read reads a document and its parts. What is wrong with a file is reported only when Get asks for it,
// since a $ref in an example or a comment need not lead anywhere.
func Read(document string) *Set {
	s := newSet(document)
	s.follow(func(file string) (Summary, error) {
		text, summary, err := readFile(file)
		if err == nil {
			s.text[file] = text
		}
		return summary, err
	})
	return s
}

// Survey is Read for a caller that needs no text. It reads only the files that memo does not know.
func Survey(document string, memo Memo) *Set {
	s := newSet(document)
	s.follow(func(file string) (Summary, error) { return memo.Of(file, summarize) })
	return s
}

func newSet(document string) *Set {
	main := config.Canonical(document)
	return &Set{
		Main:      main,
		Digests:   map[string]string{},
		top:       topOf(filepath.Dir(main)),
		text:      map[string][]byte{},
		failed:    map[string]error{},
		canonical: map[string]string{},
	}
}

// follow finds the parts, by the names that read gives for each file.
func (s *Set) follow(read func(file string) (Summary, error)) {
	queue := []string{s.Main}
	queued := map[string]bool{s.Main: true}
	size := 0
	for i := 0; i < len(queue); i++ {
		file := queue[i]
		if i >= MaxFiles || size > MaxBytes {
			s.failed[file] = fmt.Errorf("the document has over %d files or %d MiB", MaxFiles, MaxBytes>>20)
			continue
		}
		summary, err := read(file)
		if err != nil {
			s.failed[file] = err
			continue
		}
		size += summary.size
		s.Digests[file] = summary.Digest
		for _, name := range summary.names {
			if part, err := s.Locate(file, name); err == nil && !queued[part] {
				queued[part] = true
				queue = append(queue, part)
			}
		}
	}
	s.Parts = queue[1:min(len(queue), MaxFiles)]
}

// readFile returns a file's text, and its summary but for the digest.
func readFile(file string) ([]byte, Summary, error) {
	data, err := textfile.Read(file, MaxBytes)
	text, _ := textfile.Decode(data)
	return text, Summary{size: len(data), names: Named(text)}, err
}

func summarize(file string) (Summary, error) {
	text, summary, err := readFile(file)
	summary.Digest = fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	return summary, err
}

// Get returns the text of a file.
func (s *Set) Get(file string) ([]byte, error) {
	if text, found := s.text[file]; found {
		return text, nil
	}
	if err := s.failed[file]; err != nil {
		return nil, err
	}
	return nil, errors.New("write its name in the $ref plainly, with no escape or alias")
}

// Locate returns the file that a $ref in the file from names, if a document may use it.
func (s *Set) Locate(from, name string) (string, error) {
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	if strings.Contains(name, "://") || filepath.IsAbs(name) {
		return "", errors.New("it is outside the document's repository; only a relative path is followed")
	}
	file := s.resolve(filepath.Join(filepath.Dir(from), name))
	if relative, err := filepath.Rel(s.top, file); err != nil || !filepath.IsLocal(relative) {
		return "", errors.New("it is outside the document's repository")
	}
	if file != s.Main && !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(file))) {
		return "", errors.New("it is not a .json, .yaml or .yml file")
	}
	return file, nil
}

// resolve follows the links in a clean, absolute path. It looks at each folder once, however many files that holds.
func (s *Set) resolve(path string) string {
	folder := filepath.Dir(path)
	if folder == path {
		return path
	}
	if target, known := s.canonical[path]; known {
		return target
	}
	target := filepath.Join(s.resolve(folder), filepath.Base(path))
	if info, err := os.Lstat(target); err != nil || !info.Mode().IsRegular() {
		target = config.Canonical(path)
	}
	s.canonical[path] = target
	return target
}

// Named returns what each $ref in a text has before its "#". It does not parse, since every load of a config runs it.
func Named(text []byte) []string {
	const maxNameBytes = 1024
	var names []string
	for {
		var found bool
		if _, text, found = bytes.Cut(text, []byte("$ref")); !found {
			return names
		}
		value, isKey := bytes.CutPrefix(bytes.TrimLeft(text, `"' `), []byte(":"))
		if !isKey {
			continue
		}
		value = bytes.TrimLeft(value, " \t\r\n>|-")
		ends := "#,}\r\n"
		if len(value) > 0 && (value[0] == '"' || value[0] == '\'') {
			ends = "#\n" + string(value[0])
			value = value[1:]
		}
		value = value[:min(len(value), maxNameBytes)]
		if end := bytes.IndexAny(value, ends); end >= 0 {
			value = value[:end]
		}
		if name := strings.TrimSpace(string(value)); name != "" {
			names = append(names, strings.ReplaceAll(name, `\/`, "/"))
		}
	}
}

// topOf returns the top of a folder's repository. Outside git, that is its project, or else the folder itself.
func topOf(dir string) string {
	for _, marker := range []string{".git", "aura.jsonc"} {
		for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
			if _, err := os.Lstat(filepath.Join(above, marker)); err == nil {
				return above
			}
		}
	}
	return dir
}
