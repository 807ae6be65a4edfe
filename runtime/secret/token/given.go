package token

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/config/home"
	"aura/runtime/secret"
)

const (
	shortestGiven = 16
	largestFile   = 1 << 20
	lineFormat    = "TOKEN [NAME [CAPABILITIES] [toolset=A,B] [expires=DATE]]"
)

// ForProject returns a set for a process that serves one project. It accepts that project's stored tokens,
// and those that an operator gives in AURA_TOKENS and in the file that AURA_TOKENS_FILE names.
// The masker is told of the given ones, which have no shape that it could know them by.
func ForProject(dirs home.Dirs, project string, env home.Env, masker *secret.Masker) (*Set, error) {
	set := stored(dirs, project)
	inline, err := parseGiven("AURA_TOKENS", strings.ReplaceAll(env["AURA_TOKENS"], ";", "\n"), project, masker)
	if err != nil {
		return nil, err
	}
	// Given tokens come first, so that a replica which has only those looks at no other file.
	given := []source{func() (map[string]Identity, error) { return inline, nil }}
	if path := env["AURA_TOKENS_FILE"]; path != "" {
		given = append(given, cached([]string{path}, 0, func() (map[string]Identity, error) {
			data, err := textfile.Read(path, largestFile)
			if err != nil {
				return nil, fmt.Errorf("AURA_TOKENS_FILE: cannot read %s: %w", path, atomicfile.Cause(err))
			}
			text, _ := textfile.Decode(data)
			return parseGiven(path, string(text), project, masker)
		}))
	}
	set.sources = append(given, set.sources...)
	for _, load := range set.sources {
		if _, err := load(); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// parseGiven reads lines of [lineFormat].
func parseGiven(source, text, project string, masker *secret.Masker) (map[string]Identity, error) {
	known := map[string]Identity{}
	var tokens []secret.Value
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		who, err := parseLine(fields)
		if _, twice := known[who.Key]; twice {
			err = errors.New("this token is also on an earlier line")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; each line is %q", source, i+1, err, lineFormat)
		}
		who.Project = project
		known[who.Key] = who
		tokens = append(tokens, secret.New(fields[0]))
	}
	masker.Add(tokens...)
	return known, nil
}

// parseLine never quotes a field, because a token in the wrong place would end up in a log.
func parseLine(fields []string) (Identity, error) {
	who := Identity{Key: hash(fields[0])}
	who.Name = "token-" + who.Key[:8]
	forbidden := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }
	if len(fields[0]) < shortestGiven || strings.ContainsFunc(fields[0], forbidden) {
		return Identity{}, fmt.Errorf("a token is at least %d ASCII characters, with no quotes", shortestGiven)
	}
	var terms []string
	if len(fields) > 1 {
		who.Name = fields[1]
		terms = fields[2:]
	}
	if checkName(who.Name) != nil {
		return Identity{}, fmt.Errorf("a name is up to %d letters, digits and . _ - @", longestName)
	}
	if err := who.readTerms(terms); err != nil {
		return Identity{}, err
	}
	return who, nil
}

// readTerms reads the fields of a line that follow the name.
func (i *Identity) readTerms(terms []string) error {
	var capabilities, toolsets []string
	for _, term := range terms {
		switch name, value, isSetting := strings.Cut(term, "="); {
		case !isSetting:
			capabilities = append(capabilities, term)
		case name == "toolset":
			toolsets = append(toolsets, strings.Split(value, ",")...)
		case name == "expires" && i.Expires.IsZero():
			i.Expires = parseMoment(value)
			if i.Expires.IsZero() {
				return errors.New("expires is a date such as 2030-01-31, or a time such as 2030-01-31T18:00:00Z")
			}
		default:
			return errors.New("the settings are toolset and one expires")
		}
	}
	if slices.Contains(toolsets, "") {
		return errors.New("toolset is a list of names, with commas and no spaces")
	}
	can, err := ParseCapabilities(strings.Join(capabilities, ","))
	if err != nil {
		return errors.New("the capabilities are read, call, operate and configure")
	}
	i.Grant(can, toolsets)
	return nil
}

// parseMoment reads an RFC 3339 time, or a date, which begins at midnight UTC. For other text it is the zero time.
func parseMoment(text string) time.Time {
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	moment, _ := time.Parse(layout, text)
	return moment
}
