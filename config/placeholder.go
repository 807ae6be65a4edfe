package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Source says where a placeholder's value comes from.
type Source string

// The sources.
const (
	FromEnv     Source = "env"
	FromFile    Source = "file"
	FromSecret  Source = "secret"
	FromProgram Source = "program" // the first that is installed of NAME|NAME|PATH
	FromProject Source = "project"
	FromHome    Source = "home"
)

// maxNesting bounds placeholders within defaults and paths, as in {env:DATA:-{project}/data}.
const maxNesting = 8

// Placeholder is one {…} in a string.
type Placeholder struct {
	Source   Source
	Name     string // the variable, the secret or the path
	Default  string
	Optional bool // it has a default, or stands within one, so the server may start without it

	start, end int // end is 0 when the closing brace is missing
}

func (p Placeholder) String() string {
	if p.Source == FromProject || p.Source == FromHome {
		return "{" + string(p.Source) + "}"
	}
	return "{" + string(p.Source) + ":" + p.Name + "}"
}

// scan returns the outermost placeholders of text. Other braces are text.
func scan(text string) []Placeholder {
	var found []Placeholder
	for at := 0; ; {
		next := strings.IndexByte(text[at:], '{')
		if next < 0 {
			return found
		}
		p := Placeholder{start: at + next}
		at = p.start + 1
		p.Source = sourceAt(text[at:])
		if p.Source == "" {
			continue
		}
		length := closingBrace(text[at:])
		if length < 0 {
			return append(found, p)
		}
		_, p.Name, _ = strings.Cut(text[at:at+length], ":")
		if p.Source == FromEnv {
			p.Name, p.Default, p.Optional = strings.Cut(p.Name, ":-")
		}
		at += length + 1
		p.end = at
		found = append(found, p)
	}
}

func sourceAt(text string) Source {
	for _, opening := range [...]string{"env:", "file:", "secret:", "program:", "project}", "home}"} {
		if strings.HasPrefix(text, opening) {
			return Source(opening[:len(opening)-1])
		}
	}
	return ""
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// Placeholders lists the placeholders of the text, nested ones too, in order.
func (t Text) Placeholders() []Placeholder { return placeholders(nil, t.Value, false, 0) }

func placeholders(found []Placeholder, text string, optional bool, depth int) []Placeholder {
	for _, p := range scan(text) {
		if p.end == 0 || depth > maxNesting {
			break
		}
		p.Optional = p.Optional || optional
		found = append(found, p)
		found = placeholders(found, p.Name, optional, depth+1)
		found = placeholders(found, p.Default, true, depth+1)
	}
	return found
}

// Values supplies what placeholders stand for. Each function is called only for a placeholder that needs it,
// so a caller learns from the calls what to mask and what to watch.
type Values struct {
	Env     func(name string) (value string, set bool)
	Secret  func(name string) (value string, set bool, err error)
	File    func(path string) (content string, err error) // the path is absolute; nil means ReadValue
	Program func(name string) (path string, found bool)
	Project string // what {project} means in the global file; empty where it is refused
	Home    string
}

// MissingError names a placeholder that has no value.
type MissingError struct{ Placeholder Placeholder }

// Advice is the end of the message that is for a terminal.
func (e *MissingError) Advice() string {
	if e.Placeholder.Source != FromSecret {
		return ""
	}
	return ": run `aura secret set " + e.Placeholder.Name + "`"
}

func (e *MissingError) Error() string {
	p := e.Placeholder
	switch p.Source {
	case FromEnv:
		return fmt.Sprintf("%s has no value: set the variable %s", p, p.Name)
	case FromSecret:
		return fmt.Sprintf("%s has no value%s", p, e.Advice())
	case FromProgram:
		return fmt.Sprintf("%s has no value: install one of these programs, or put it on PATH", p)
	case FromProject:
		return "{project} has no value in the root or the home folder: start in a project's folder, or pass -C"
	default:
		return fmt.Sprintf("%s has no value: set the variable HOME", p)
	}
}

// Expand fills in the placeholders. What they stand for is not expanded again.
// The error joins one for each placeholder that failed: a *MissingError where it has no value.
func (t Text) Expand(values Values) (string, error) { return t.expand(t.Value, values, 0) }

// Path is Expand for a path: ~ is the home folder, and a relative path starts at the folder of the file that states it.
func (t Text) Path(values Values) (string, error) { return t.path(t.Value, values, 0) }

func (t Text) path(text string, values Values, depth int) (string, error) {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "{home}" + text[1:]
	}
	path, err := t.expand(text, values, depth)
	if err != nil {
		return "", err
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Join(t.Dir, path), nil
}

func (t Text) expand(text string, values Values, depth int) (string, error) {
	var (
		out    strings.Builder
		faults []error
		copied int
	)
	for _, p := range scan(text) {
		if p.end == 0 || depth > maxNesting {
			return "", fmt.Errorf("a {%s:…} placeholder is malformed: run `aura validate`", p.Source)
		}
		value, err := t.value(p, values, depth)
		faults = append(faults, err)
		out.WriteString(text[copied:p.start])
		out.WriteString(value)
		copied = p.end
	}
	if err := errors.Join(faults...); err != nil {
		return "", err
	}
	return out.String() + text[copied:], nil
}

func (t Text) value(p Placeholder, values Values, depth int) (value string, err error) {
	set := false
	switch p.Source {
	case FromEnv:
		if values.Env != nil {
			value, set = values.Env(p.Name)
		}
		if value == "" && p.Optional {
			return t.expand(p.Default, values, depth+1)
		}
	case FromSecret:
		if values.Secret != nil {
			value, set, err = values.Secret(p.Name)
		}
	case FromProgram:
		for name := range strings.SplitSeq(p.Name, "|") {
			if values.Program != nil && !set {
				value, set = values.Program(name)
			}
		}
	case FromFile:
		return t.file(p, values, depth)
	case FromProject:
		value = t.Dir
		if t.Global {
			value = values.Project
		}
		set = value != ""
	case FromHome:
		value, set = values.Home, values.Home != ""
	}
	if err == nil && !set {
		err = &MissingError{p}
	}
	return value, err
}

func (t Text) file(p Placeholder, values Values, depth int) (string, error) {
	path, err := t.path(p.Name, values, depth+1)
	if err != nil {
		return "", err
	}
	read := values.File
	if read == nil {
		read = ReadValue
	}
	content, err := read(path)
	if err != nil {
		return "", fmt.Errorf("%s has no value: %w", p, err)
	}
	return content, nil
}
