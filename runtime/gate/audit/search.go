package audit

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// search looks for text in arguments, whatever its case, and however the client or the user has escaped it.
type search struct {
	readings         [][]byte // of the user's text, folded
	unescaped, lower []byte   // reused from call to call
}

// newSearch takes text as it was typed, or as it was copied from JSON that aura has shown.
func newSearch(text string) *search {
	// The dashboard writes an invisible character as \u{202e}, and puts a space after a key.
	copied := regexp.MustCompile(`\\u\{[0-9a-f]{1,5}\}`).ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseInt(strings.Trim(escape, `\u{}`), 16, 32) // the pattern lets only a number through
		return string(rune(code))
	})
	compact := strings.ReplaceAll(copied, `": `, `":`)
	s := &search{}
	for _, reading := range [][]byte{[]byte(text), unescape(nil, []byte(copied)), unescape(nil, []byte(compact))} {
		s.readings = append(s.readings, fold(nil, reading))
	}
	s.readings = slices.CompactFunc(s.readings, bytes.Equal)
	return s
}

// finds reports whether the keys and values of some stored arguments hold the text.
func (s *search) finds(arguments []byte) bool {
	if bytes.HasPrefix(arguments, []byte(`"`)) {
		arguments = unescape(nil, arguments) // they were cut, so they are JSON within a string
	}
	s.unescaped = unescape(s.unescaped[:0], arguments)
	s.lower = fold(s.lower[:0], s.unescaped)
	return slices.ContainsFunc(s.readings, func(reading []byte) bool { return bytes.Contains(s.lower, reading) })
}

// unescape appends any part of a JSON text, with each escape replaced by its character. Other backslashes stay.
func unescape(dst, text []byte) []byte {
	quoted := make([]byte, 0, len(`"\ud83d\ude00"`))
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:at]...)
		text = text[at:]
		escape := text[:min(escapeLength(text), len(text))]
		quoted = append(append(append(quoted[:0], '"'), escape...), '"')
		if decoded, err := jsontext.AppendUnquote(dst, quoted); err == nil {
			dst = decoded
			text = text[len(escape):]
		} else {
			dst = append(dst, '\\')
			text = text[1:]
		}
	}
}

// escapeLength returns how long the escape at the start of text is, if it is a valid one.
func escapeLength(text []byte) int {
	switch {
	case len(text) < len(`\u0000`) || text[1] != 'u':
		return len(`\n`)
	case bytes.EqualFold(text[2:3], []byte("d")) && text[3] >= '8':
		return len(`\ud83d\ude00`)
	default:
		return len(`\u0000`)
	}
}

// fold appends text in lower case, with each accent joined to its letter.
func fold(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return norm.NFC.Append(dst[:start], bytes.ToLower(text)...)
		}
		if 'A' <= c && c <= 'Z' {
			dst[start+i] = c - 'A' + 'a'
		}
	}
	return dst
}
