package store

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"aura/config"
	"aura/config/fsys"
	"aura/config/fsys/textfile"
	"aura/config/home"
)

// settings are the user's npm settings. They are read here because `npm config` is slow to start and hides tokens.
type settings struct {
	values map[string]string
	env    home.Env
}

// readSettings reads what npm does, but for a project's file. Each source yields to the one before it:
// the environment, the user's file, the global file, and the file that came with npm.
func readSettings(env home.Env) settings {
	return readSettingsIf(env, func(string) bool { return true })
}

// readSystemSettings reads what npm would with no user: a global file that only root writes, and npm's own.
func readSystemSettings(env home.Env) settings {
	return readSettingsIf(home.Env{"PATH": env["PATH"]}, config.OnlyRootWrites)
}

func readSettingsIf(env home.Env, globalCounts func(file string) bool) settings {
	s := settings{values: map[string]string{}, env: userSettings(env)}
	const prefix = "npm_config_"
	for name, value := range s.env {
		if value == "" || !strings.HasPrefix(strings.ToLower(name), prefix) {
			continue
		}
		key := name[len(prefix):]
		if key != "" && !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		if _, taken := s.values[key]; !taken || strings.HasPrefix(name, prefix) { // the lower-case name wins
			s.values[key] = s.expand(value)
		}
	}
	s.addFile(s.path("userconfig", "~/.npmrc"))

	builtin := settings{values: map[string]string{}, env: s.env}
	if npm := onPath(env, "npm"); len(npm) > 0 {
		builtin.addFile(filepath.Join(fsys.Resolve(npm[0]), "..", "..", "npmrc"))
	}
	installedIn := ""
	if node := onPath(env, "node"); len(node) > 0 {
		installedIn = filepath.Join(fsys.Resolve(node[0]), "..", "..")
	}
	root := s.path("prefix", cmp.Or(builtin.values["prefix"], s.env["PREFIX"], installedIn))
	global := s.path("globalconfig", cmp.Or(builtin.values["globalconfig"], filepath.Join(root, "etc", "npmrc")))
	if globalCounts(global) {
		s.addFile(global)
	}
	s.add(builtin.values)
	return s
}

// registryOf returns the address that the settings give for a package, or "".
func (s settings) registryOf(name string) string {
	scope, _, _ := strings.Cut(name, "/")
	return cmp.Or(s.values[scope+":registry"], s.values["registry"])
}

// path returns a setting that names a file.
func (s settings) path(key, otherwise string) string {
	path := cmp.Or(s.values[key], otherwise)
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(s.env["HOME"], rest)
	}
	return path
}

// add takes the values that no earlier source has given.
func (s settings) add(values map[string]string) {
	maps.Copy(values, s.values)
	maps.Copy(s.values, values)
}

// addFile reads a file of KEY=VALUE lines. The items of a list, KEY[]=VALUE, are joined by line ends.
func (s settings) addFile(path string) {
	if !filepath.IsAbs(path) {
		return // it would be the project's
	}
	data, _ := os.ReadFile(path) // npm also passes over a file that it cannot read
	text, _ := textfile.Decode(data)
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "[") {
			break // npm finds no setting in a section
		}
		key, value, hasValue := strings.Cut(line, "=")
		key = s.expand(unquote(key))
		value = s.expand(unquote(value))
		if !hasValue {
			value = "true"
		}
		if list, isItem := strings.CutSuffix(key, "[]"); isItem {
			values[list] += value + "\n"
		} else if key != "" {
			values[key] = value
		}
	}
	s.add(values)
}

// unquote reads a key or a value: text in quotes, or else all up to a comment.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1] {
		if unquoted, err := strconv.Unquote(text); err == nil {
			return unquoted
		}
		return text[1 : len(text)-1]
	}
	var plain strings.Builder
	for i := 0; i < len(text) && text[i] != ';' && text[i] != '#'; i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.ContainsAny(text[i+1:i+2], `\;#`) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return strings.TrimSpace(plain.String())
}

// expand fills in ${NAME}, which stays as it is if the variable is not set, and ${NAME?}, which is then empty.
func (s settings) expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return regexp.MustCompile(`\$\{[^${}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, optional := strings.CutSuffix(reference[2:len(reference)-1], "?")
		if value, set := s.env[name]; set || optional {
			return value
		}
		return reference
	})
}

// onPath lists the programs of a name on env's PATH, in its order.
func onPath(env home.Env, name string) []string {
	var found []string
	for _, dir := range filepath.SplitList(env["PATH"]) {
		program := filepath.Join(dir, name)
		if info, err := os.Stat(program); err == nil && !info.IsDir() && filepath.IsAbs(program) {
			found = append(found, program)
		}
	}
	return found
}
