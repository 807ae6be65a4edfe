package marketplace

import (
	"reflect"
	"slices"
	"strings"
)

// What a user may set without choosing what code runs. A policy that forbids commands holds them to this.

// TakesAsData reports whether a variable is known to be only data to the release: the entry declares it as an input
// that names no code, or its name is that of a credential or a plain setting.
func (m *Manifest) TakesAsData(variable string) bool {
	for _, input := range m.Inputs {
		if m.Environment[variable] == "["+input.Name+"]" {
			return !m.NamesCode(input)
		}
	}
	settings := []string{"NODE_ENV", "NO_COLOR", "FORCE_COLOR", "CI", "LC_ALL", "PYTHONUNBUFFERED"}
	lastWords := []string{
		"KEY",
		"TOKEN",
		"SECRET",
		"PASSWORD",
		"USER",
		"USERNAME",
		"EMAIL",
		"ID",
		"REGION",
		"LEVEL",
		"DEBUG",
		"TZ",
		"LANG",
	}
	if m.Package != nil { // where nothing is locked, an address may be the one that code is fetched from
		lastWords = append(lastWords, "URL", "URI", "HOST", "PORT")
	}
	return slices.Contains(settings, variable) || slices.Contains(lastWords, lastWord(variable))
}

// NamesCode reports whether an input chooses a program, or how one loads. An entry says so by putting it in its
// command or by a {program:…} default. For one that does not say, the usual names count too.
func (m *Manifest) NamesCode(input Input) bool {
	mark := "[" + input.Name + "]"
	if strings.Contains(m.Command, mark) || strings.Contains(input.Default, "{program:") || isCodeName(input.Name) {
		return true
	}
	for variable, template := range m.Environment {
		if strings.Contains(template, mark) && isCodeName(variable) {
			return true
		}
	}
	return false
}

func isCodeName(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	code := []string{
		"BROWSER", "EXECUTABLE", "COMMAND", "CMD", "PROGRAM", "BIN", "BINARY", "SHELL", "SCRIPT", "EDITOR",
		"OPTIONS", "OPTS", "ARGS", "LD", "DYLD", "PYTHONPATH", "KUBECONFIG",
	}
	isCode := func(word string) bool { return slices.Contains(code, word) }
	return name == "PATH" || name == "NODE_PATH" || slices.ContainsFunc(words, isCode)
}

func lastWord(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }

// IsBareArgument reports whether an input is an argument by itself, where a value could pass for an option.
func (m *Manifest) IsBareArgument(input Input) bool {
	return input.Flag == "" && slices.Contains(m.Args, "["+input.Name+"]")
}

// RunsSame reports whether two manifests run the same thing in the same way. It leaves out what only describes
// a release, and what a config file can change in any case.
func (m *Manifest) RunsSame(other *Manifest) bool {
	sameInput := func(a, b Input) bool {
		return a.Name == b.Name && a.Default == b.Default && a.Flag == b.Flag && a.Format == b.Format
	}
	textOf := func(m *Manifest) []string {
		words := []string{m.Name, string(m.Kind), m.Command, m.Cwd, m.URL, m.Builtin, m.Prompt}
		for _, name := range sortedKeys(m.Environment) {
			words = append(words, name+"="+m.Environment[name])
		}
		return words
	}
	return reflect.DeepEqual(m.Package, other.Package) &&
		slices.Equal(textOf(m), textOf(other)) &&
		slices.Equal(m.Args, other.Args) &&
		slices.EqualFunc(m.Inputs, other.Inputs, sameInput)
}
