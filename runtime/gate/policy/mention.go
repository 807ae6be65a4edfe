package policy

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
)

// mention is an argument that is wholly the path of a sensitive file.
type mention struct {
	value       *value
	sensitivity sensitivity
	asPath      bool // the argument's own name says that it is a path
}

// mentions finds the sensitive files that a call names, at any depth of its arguments.
func (c *call) mentions() (found []mention) {
	var packed []jsontext.Value
	visit := func(text string, raw jsontext.Value, asPath bool) {
		if asPath && isJSONArray(text) {
			packed = append(packed, jsontext.Value(text))
		} else if m := c.mention(text, raw, asPath); m.sensitivity != ordinary {
			found = append(found, m)
		}
	}
	c.eachString(c.arguments, false, visit)
	for _, array := range packed {
		c.eachString(array, true, visit)
	}
	return found
}

func namesCredential(mentions []mention) bool {
	return slices.ContainsFunc(mentions, func(m mention) bool { return m.sensitivity == credential })
}

// eachString visits the strings and member names that can be paths.
// asPath says whether the member that a string stands under is named like a path.
func (c *call) eachString(data []byte, asPath bool, visit func(text string, raw jsontext.Value, asPath bool)) {
	c.input = *bytes.NewBuffer(data)
	c.decoder.Reset(&c.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	outer := make([]bool, 0, maxDepth) // asPath for each object and array that is open
	for {
		switch c.decoder.PeekKind() {
		case 0:
			return
		case '{', '[':
			outer = append(outer, asPath)
		case '}', ']':
			if last := len(outer) - 1; last >= 0 {
				asPath = outer[last]
				outer = outer[:last]
			}
		case '"':
			isName := atMemberName(&c.decoder)
			raw, err := c.decoder.ReadValue()
			if err != nil {
				return
			}
			if !asPath && len(raw) > longestPath {
				continue
			}
			var scratch [256]byte
			unquoted, _ := jsontext.AppendUnquote(scratch[:0], raw) // half a surrogate pair is replaced, as servers do
			text := string(unquoted)
			if isName {
				asPath = namesPath(text)
				visit(text, raw, false)
			} else {
				visit(text, raw, asPath)
			}
			continue
		}
		if _, err := c.decoder.ReadToken(); err != nil {
			return
		}
	}
}

// namesPath reports whether an argument of this name usually holds a path.
func namesPath(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "s")
	for _, ending := range [...]string{"path", "file", "filename", "file_name", "dir", "directory", "folder", "uri"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return oneOf(name, "source", "src", "destination", "dest", "dst", "target", "glob")
}

// mention judges one string. Text that only ends like a path, such as a command or process.env, counts only
// if its argument is named like a path or there is such a file.
func (c *call) mention(text string, raw jsontext.Value, asPath bool) mention {
	if len(text) > longestPath {
		text = path.Clean(text) // as a server may, before the kernel can refuse it
	}
	meant := strings.Trim(text, trimmed)
	certain := asPath && !isPatternOrURL(meant) // it is a path whether or not there is such a file
	if !asPath {
		spelled := sensitivityOf(meant) != ordinary || strings.HasPrefix(meant, "file://")
		mayBeLink := strings.Contains(meant, "/")
		mayBeFile := spelled || mayBeLink
		if !mayBeFile || strings.Contains(text, "\n") || isPatternOrURL(meant) {
			return mention{} // most strings end here, without a look at the disk
		}
		isWord := !strings.ContainsAny(meant, "./_") // such as kubeconfig
		mayBeCode := isWord || looksLikeCode(withoutCopyMarks(meant)) && !strings.HasPrefix(path.Base(meant), ".env")
		certain = spelled && !mayBeCode && !strings.ContainsAny(text, " \t")
	}
	m := mention{value: &value{raw: raw.Clone(), text: text, paths: c.knownPaths(text)}, asPath: asPath}
	found := m.value.asPaths(c.place)
	if certain && len(found.real) == 0 {
		m.sensitivity = sensitivityOf(meant)
	}
	for _, file := range slices.Concat(found.written, found.real) {
		if s := c.place.sensitivityOf(file); s > m.sensitivity && (certain || exists(file)) {
			m.sensitivity = s
		}
	}
	return m
}

// knownPaths returns the files that a rule has already found the text to mean, or nil. Looking costs a system call
// for each folder on the way. Only members with one value count, so that this is no search of a long array.
func (c *call) knownPaths(text string) *paths {
	for _, m := range c.members {
		if len(m.values) == 1 && m.values[0].text == text && m.values[0].raw.Kind() == '"' {
			return m.values[0].paths
		}
	}
	return nil
}

// isPatternOrURL is false for text with .. in it, which a server can clean into a plain path.
func isPatternOrURL(text string) bool {
	scheme, _, isURL := strings.Cut(text, "://")
	isRemote := isURL && !strings.EqualFold(scheme, "file")
	return (isRemote || strings.Contains(text, "*")) && !strings.Contains(text, "..")
}

// sensitivityOf passes over the folders above the project, so that one kept below such a folder is not all sensitive.
func (p *Place) sensitivityOf(file string) sensitivity {
	start := len(file)
	for _, anchor := range p.anchors {
		if _, inside := config.Inside(anchor, file); inside {
			start = min(start, strings.LastIndexByte(anchor, '/'))
		}
	}
	if start == len(file) {
		start = 0
	}
	return sensitivityOf(file[start:])
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// namedByRule reports whether an allow that holds for the call spells out the file, and does not merely cover it.
func (r *Ruling) namedByRule(m mention, call *call) bool {
	for _, rule := range r.rules {
		names := func(c condition) bool { return c.spellsSensitive && c.test(m.value, r.place) == yes }
		if rule.Action != config.Allow || !slices.ContainsFunc(rule.conditions, names) {
			continue
		}
		if holds, _ := rule.holds(call); holds {
			return true
		}
	}
	return false
}

// sensitiveReason returns why a call must ask whatever allows its tool, or "".
func (r *Ruling) sensitiveReason(mentions []mention, call *call) string {
	if r.mode == config.ModeAuto || r.relays {
		return ""
	}
	for _, m := range mentions {
		onlyReadsCode := m.sensitivity == runsCode && r.readOnly
		if onlyReadsCode || r.namedByRule(m, call) {
			continue
		}
		if m.sensitivity == runsCode {
			return "may write a file that makes other programs run code"
		}
		return "names a credential file"
	}
	return ""
}
