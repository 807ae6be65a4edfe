package policy

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"aura/config"
)

const (
	separator = "__"
	globMeta  = `*?[]{}\`
)

// names returns the names that an allow can reach a tool by, and those that a deny or an ask can.
//
// The second list has the names without a prefix too, so that no change of prefix takes a tool from under a deny.
// The first lacks a name that looks like another server's, which a server with no prefix could give itself.
func (t Tool) names() (owned, all []string) {
	prefix := t.Server + separator
	renamed := strings.TrimPrefix(t.Full, prefix)
	owned = appendNew([]string{prefix + t.Name}, prefix+renamed)
	prefixedOrRenamed := strings.HasPrefix(t.Full, prefix) || renamed != t.Name
	for _, name := range []string{t.Full, t.Served} {
		looksForeign := strings.Contains(name, separator) && !strings.HasPrefix(name, prefix)
		if prefixedOrRenamed || !looksForeign {
			owned = appendNew(owned, name)
		}
	}
	all = slices.Clip(owned)
	for _, name := range []string{t.Full, t.Served, t.Name, renamed} {
		all = appendNew(all, name)
	}
	return owned, all
}

// Named reports whether a glob matches any name of the tool.
func (t Tool) Named(glob string) bool {
	_, all := t.names()
	return slices.ContainsFunc(all, newNamePattern(glob).match)
}

// SafeName replaces the characters that some clients refuse.
func SafeName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// MatchName reports whether a glob matches a tool's name, in which a slash is a character like any other.
func MatchName(glob, name string) bool { return newNamePattern(glob).match(name) }

type namePattern struct {
	glob    string
	literal string // what every match starts with
}

func newNamePattern(glob string) namePattern {
	return namePattern{glob: withoutSlashes(glob), literal: literalPrefix(glob)}
}

func (p namePattern) match(name string) bool {
	return strings.HasPrefix(name, p.literal) && doublestar.MatchUnvalidated(p.glob, withoutSlashes(name))
}

func withoutSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

func literalPrefix(glob string) string {
	if at := strings.IndexAny(glob, globMeta); at >= 0 {
		return glob[:at]
	}
	return glob
}

// namesEntryOf reports whether an administrator's rule names a tool by its entry, since users choose servers' names.
func (r *Rule) namesEntryOf(tool Tool) bool {
	return r.Scope == config.Administrator && tool.Entry != "" && r.name.match(tool.Entry+separator+tool.Name)
}
