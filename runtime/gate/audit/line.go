package audit

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Line is one call as it is stored, not yet decoded. It is valid only until the next one is read.
type Line struct {
	call    []byte // from "time" to the closing brace
	outcome []byte // from "ms" to the closing brace; nil if call holds the outcome, or there is none
	ended   bool
	offset  int64 // of the call, within the part of its segment that was read
}

// AppendJSON appends the call as one JSON object in the shape of Record.
func (l Line) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	dst = append(dst, l.call[1:len(l.call)-1]...) // without its first comma and its closing brace
	switch {
	case l.outcome != nil:
		return append(dst, l.outcome...)
	case l.ended:
		return append(dst, '}')
	default:
		return append(dst, `,"ms":null,"result":null}`...)
	}
}

// Record decodes the call.
func (l Line) Record() (Record, error) {
	var record Record
	err := json.Unmarshal(l.AppendJSON(nil), &record, lenient)
	record.Arguments = quoteUnlessPlain(record.Arguments)
	record.Result = quoteUnlessPlain(record.Result)
	return record, err
}

// Summary is what is counted and charted of a call.
type Summary struct {
	Time         time.Time
	Tool         string
	Decision     Decision
	Milliseconds *float64 // nil while the call has no outcome
	Failed       bool
}

// Summary decodes the few members that it has, at a fraction of the cost of Record.
func (l Line) Summary() Summary {
	var summary Summary
	_ = summary.Time.UnmarshalText(l.time()) // a damaged time is the zero one
	tool, _ := jsontext.AppendUnquote(nil, between(l.call, toolKey, decisionKey))
	summary.Tool = string(tool)
	summary.Decision = Allow
	summary.Failed = l.failed()
	outcome := l.outcome
	if l.ended && outcome == nil {
		// A refusal's result is a string, so the last such key is not one within its arguments.
		summary.Decision = Deny
		outcome = l.call[max(0, bytes.LastIndex(l.call, []byte(outcomeKey))):]
	}
	if number, _, ok := bytes.Cut(bytes.TrimPrefix(outcome, []byte(outcomeKey)), []byte(",")); ok {
		took, _ := strconv.ParseFloat(string(number), 64)
		summary.Milliseconds = &took
	}
	return summary
}

// failed reports whether the call ran and ended in an error.
func (l Line) failed() bool {
	_, afterDuration, _ := bytes.Cut(bytes.TrimPrefix(l.outcome, []byte(outcomeKey)), []byte(","))
	return bytes.HasPrefix(afterDuration, []byte(`"failed"`))
}

// arguments returns the call's arguments as they are stored.
func (l Line) arguments() []byte {
	_, rest, _ := bytes.Cut(l.call, []byte(argumentsKey))
	end := len(rest) - len("}")
	if l.ended && l.outcome == nil {
		end = bytes.LastIndex(rest, []byte(outcomeKey)) // a refusal has its outcome in the same line
	}
	arguments := rest[:max(0, end)]
	if bytes.HasPrefix(arguments, []byte(`"`)) {
		arguments, _, _ = bytes.Cut(arguments, []byte(argumentsBytesKey))
	}
	return arguments
}

// between returns the value of key in a stored line, given the key that comes next.
func between(text []byte, key, next string) []byte {
	_, text, _ = bytes.Cut(text, []byte(key))
	text, _, _ = bytes.Cut(text, []byte(next))
	return text
}

// lenient accepts what a client or a server may have sent, which is recorded as it came.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (l Line) time() []byte { return l.call[len(timeKey):][:len(timeLayout)] }

// Clone returns a copy that stays valid.
func (l Line) Clone() Line {
	l.call = bytes.Clone(l.call)
	l.outcome = bytes.Clone(l.outcome)
	return l
}

// Size is how many bytes the call takes as it is stored.
func (l Line) Size() int { return len(l.call) + len(l.outcome) }

// parser pairs the lines of one segment.
type parser struct {
	matcher *matcher
	lines   []Line
	open    map[uint64]int // by call number, where in lines a call without an outcome is
}

// parse takes in the whole lines of data, and returns how many bytes those were.
// A line that a crash or a full disk has torn is passed over.
func (p *parser) parse(data []byte, path string) (int, error) {
	whole := bytes.LastIndexByte(data, '\n') + 1
	var next int64
	for text := range bytes.Lines(data[:whole]) {
		offset := next
		next += int64(len(text))
		text = text[:len(text)-1]
		if number, rest, ok := numbered(text, callPrefix); ok {
			p.addCall(number, rest, offset)
		} else if number, rest, ok := numbered(text, endPrefix); ok {
			p.addOutcome(number, rest)
		} else if version, _, ok := numbered(text, versionKey); ok && version > formatVersion {
			const advice = "%s holds audit records of format %d, and this aura reads format %d; upgrade aura"
			return 0, fmt.Errorf(advice, path, version, formatVersion)
		}
	}
	return whole, nil
}

func (p *parser) addCall(number uint64, text []byte, offset int64) {
	line := Line{call: text, ended: number == 0, offset: offset}
	hasTime := len(text) > len(timeKey)+len(timeLayout) && bytes.HasPrefix(text, []byte(timeKey))
	if !hasTime || !p.matcher.matches(line) {
		return
	}
	if !line.ended {
		p.open[number] = len(p.lines)
	}
	p.lines = append(p.lines, line)
}

func (p *parser) addOutcome(number uint64, text []byte) {
	at, open := p.open[number]
	if !open || !bytes.HasPrefix(text, []byte(outcomeKey)) {
		return
	}
	p.lines[at].outcome = text
	p.lines[at].ended = true
	delete(p.open, number)
}

// numbered splits a line that begins with prefix and a number.
func numbered(text []byte, prefix string) (number uint64, rest []byte, ok bool) {
	if len(text) <= len(prefix) || string(text[:len(prefix)]) != prefix || text[len(text)-1] != '}' {
		return 0, nil, false
	}
	for rest = text[len(prefix):]; '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
		number = number*10 + uint64(rest[0]-'0')
	}
	return number, rest, true
}
