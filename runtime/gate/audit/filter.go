package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/gate/policy"
)

// Filter picks calls. A zero field picks all.
type Filter struct {
	Project  *string // its key; calls made outside any project have an empty one
	Former   string  // another key that Project has had, if any
	Client   string
	User     string
	UserKey  string // as in [Call]
	NoPeople bool   // leave out the calls of people who have signed in
	Server   string
	Tool     string // a glob, matched against the served name, with or without the server's prefix
	Decision string // "allow", "deny", "ask" for the calls that needed approval, or "unapproved" for those that got none
	Failed   bool   // only calls that ran and ended in an error
	Search   string // text in the arguments, in any case
	Since    time.Time
	Until    time.Time
	Limit    int // the newest so many

	// Conceal takes out of a record what the reader may not see. Search finds nothing in that, or else a reader could
	// spell it out by guessing. It may be nil.
	Conceal func(*Record) `json:"-"`
}

// Check refuses a filter that could only ever pick nothing.
func (f Filter) Check() error {
	if !slices.Contains([]string{"", string(Allow), string(Deny), "ask", "unapproved"}, f.Decision) {
		return fmt.Errorf("%q is not a decision; use allow, deny, ask or unapproved", f.Decision)
	}
	if !doublestar.ValidatePattern(f.Tool) {
		return fmt.Errorf("%q is not a valid glob; close each [ and {", f.Tool)
	}
	return nil
}

// matcher is a compiled Filter. Unless it searches, it reads only the short members before a call's arguments.
// In a string among them a quote is escaped, so a search for a key cannot be fooled by a value.
type matcher struct {
	since, until []byte   // as stored; empty for no bound
	projects     [][]byte // what may follow the time; nil for all projects
	members      [][]byte // what must all stand before the arguments
	noPeople     bool
	tool         string
	tools        map[string]bool // by quoted name, whether it matches tool
	search       *search         // nil for none
	conceal      func(*Record)
}

func (f Filter) compile() *matcher {
	m := &matcher{noPeople: f.NoPeople, tool: f.Tool, tools: map[string]bool{}, conceal: f.Conceal}
	if f.Search != "" {
		m.search = newSearch(f.Search)
	}
	if !f.Since.IsZero() {
		m.since = []byte(formatTime(f.Since))
	}
	if !f.Until.IsZero() {
		m.until = []byte(formatTime(f.Until))
	}
	if f.Project != nil {
		m.projects = [][]byte{member(projectKey, *f.Project), member(projectKeyKey, *f.Project)}
		if f.Former != "" {
			m.projects = append(m.projects, member(projectKey, f.Former))
		}
	}
	if f.Server != "" {
		m.members = append(m.members, member(serverKey, f.Server))
	}
	if f.Client != "" {
		m.members = append(m.members, member(clientKey, f.Client))
	}
	if f.User != "" {
		m.members = append(m.members, member(userKey, f.User))
	}
	if f.UserKey != "" {
		m.members = append(m.members, member(userKeyKey, shortKey(f.UserKey)))
	}
	switch f.Decision {
	case "":
	case "ask":
		m.members = append(m.members, []byte(answerKey))
	case "unapproved":
		m.members = append(m.members, []byte(answerKey), member(decisionKey, string(Deny)))
	default:
		m.members = append(m.members, member(decisionKey, f.Decision))
	}
	return m
}

// member returns a key and its value as a stored line has them.
func member(key, value string) []byte {
	text, _ := jsontext.AppendQuote([]byte(key), cutName(value)) // invalid UTF-8 is replaced
	return text
}

func (m *matcher) matches(line Line) bool {
	return m.matchesHead(line) && m.matchesArguments(line)
}

func (m *matcher) matchesArguments(line Line) bool {
	if m.search == nil {
		return true
	}
	found := m.search.finds(line.arguments())
	if !found || m.conceal == nil {
		return found
	}
	record, err := line.Record()
	if err != nil {
		return false // it is torn
	}
	m.conceal(&record)
	return m.search.finds(record.Arguments)
}

func (m *matcher) matchesHead(line Line) bool {
	tooEarly := bytes.Compare(line.time(), m.since) < 0
	tooLate := m.until != nil && bytes.Compare(line.time(), m.until) > 0
	if tooEarly || tooLate || !m.matchesProject(line) {
		return false
	}
	if len(m.members) == 0 && m.tool == "" && !m.noPeople {
		return true
	}
	head, _, _ := bytes.Cut(line.call, []byte(argumentsKey))
	if m.noPeople && bytes.Contains(head, []byte(signedInMember)) {
		return false
	}
	for _, wanted := range m.members {
		if !bytes.Contains(head, wanted) {
			return false
		}
	}
	return m.tool == "" || m.matchesTool(between(head, toolKey, decisionKey))
}

// matchesProject looks at the member after the time, which is the project's key if it has one, and else its path.
func (m *matcher) matchesProject(line Line) bool {
	afterTime := line.call[len(timeKey)+len(timeLayout)+len(`"`):]
	startsWith := func(project []byte) bool { return bytes.HasPrefix(afterTime, project) }
	return m.projects == nil || slices.ContainsFunc(m.projects, startsWith)
}

func (m *matcher) matchesTool(quoted []byte) bool {
	matched, known := m.tools[string(quoted)]
	if !known {
		name, _ := jsontext.AppendUnquote(nil, quoted) // a torn name matches nothing
		_, bare, _ := strings.Cut(string(name), "__")
		matched = policy.MatchName(m.tool, string(name)) || policy.MatchName(m.tool, bare)
		m.tools[string(quoted)] = matched
	}
	return matched
}

// ParseTime reads a moment: an age such as 90s, 2h or 7d, a local date with or without a time, or RFC 3339.
// Empty text is the zero time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	layouts := []string{
		time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04",
	}
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(
		"%q is not a time; use an age such as 30m, 2h or 7d, or a date such as %s",
		text, now.Format(`2006-01-02 or "2006-01-02 15:04"`),
	)
}
