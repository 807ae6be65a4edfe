package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/runtime/secret"
)

// nameCut bounds what a client can put in a record through its own name, or that of a tool that does not exist.
const nameCut = 1 << 10

// Call is what is known of a call before it is dispatched.
type Call struct {
	Project, Client, Server, Tool string
	ProjectKey                    string // what a filter knows the project by; empty stands for Project
	User, UserKey                 string // the token or the signed-in person; empty for the owner
	SignedIn                      bool   // User is a person
	Rule, Answer                  string
	Arguments                     []byte // JSON, or empty for none
	// Redacted is set for a call that may carry a credential file's content. It is recorded in place of Arguments,
	// and the result is not recorded.
	Redacted []byte
	Observer Observer // may be nil
}

// callLine is the stored line that opens a call. The order of the fields here and in outcome is part of the format:
// the reader filters lines without parsing them.
type callLine struct {
	Version        int            `json:"v"`
	Number         uint64         `json:"call"` // 0 if no endLine will follow
	Time           string         `json:"time"`
	ProjectKey     string         `json:"projectKey,omitzero"`
	Project        string         `json:"project"`
	Client         string         `json:"client"`
	User           string         `json:"user,omitzero"`
	UserKey        string         `json:"userKey,omitzero"`
	SignedIn       bool           `json:"signedIn,omitzero"`
	Server         string         `json:"server"`
	Tool           string         `json:"tool"`
	Decision       Decision       `json:"decision"`
	Rule           string         `json:"rule"`
	Answer         string         `json:"answer,omitzero"`
	Arguments      jsontext.Value `json:"arguments"`
	ArgumentsBytes int            `json:"argumentsBytes,omitzero"`
}

// outcome is how a call ended.
type outcome struct {
	Milliseconds jsontext.Value `json:"ms"` // always with three decimals
	Failed       bool           `json:"failed,omitzero"`
	Result       jsontext.Value `json:"result"`
	ResultBytes  int            `json:"resultBytes,omitzero"`
}

// endLine is the stored line that ends the call of the same number.
type endLine struct {
	Version int    `json:"v"`
	Number  uint64 `json:"end"`

	outcome `json:",inline"`
}

// refusalLine is the only stored line of a call that was not dispatched.
type refusalLine struct {
	callLine `json:",inline"`
	outcome  `json:",inline"`
}

func newCallLine(call *Call, decision Decision, masker *secret.Masker) callLine {
	line := callLine{
		Version:   formatVersion,
		Project:   cutName(call.Project),
		Client:    cutName(call.Client),
		User:      cutName(call.User),
		UserKey:   shortKey(call.UserKey),
		SignedIn:  call.SignedIn,
		Server:    cutName(call.Server),
		Tool:      cutName(call.Tool),
		Decision:  decision,
		Rule:      cutName(call.Rule),
		Answer:    cutName(call.Answer),
		Arguments: jsontext.Value("{}"),
	}
	if call.ProjectKey != call.Project {
		line.ProjectKey = cutName(call.ProjectKey)
	}
	arguments := call.Arguments
	if call.Redacted != nil {
		arguments = call.Redacted
	}
	if len(arguments) > 0 {
		line.Arguments, line.ArgumentsBytes = maskAndCut(masker, arguments, ArgumentsCut)
	}
	return line
}

func newOutcome(result []byte, failed bool, took time.Duration, masker *secret.Masker) outcome {
	milliseconds := float64(took.Microseconds()) / 1000
	ended := outcome{Milliseconds: strconv.AppendFloat(nil, milliseconds, 'f', 3, 64), Failed: failed}
	if len(result) > 0 {
		ended.Result, ended.ResultBytes = maskAndCut(masker, result, ResultCut)
	}
	return ended
}

// maskAndCut returns a value with its secrets masked. If it is longer than cut, or is not JSON, its beginning is
// returned as a string, along with its whole size.
func maskAndCut(masker *secret.Masker, value []byte, cut int) (stored jsontext.Value, wholeSize int) {
	if len(value) <= cut {
		masked, ok := masker.AppendJSON(nil, value)
		if ok && jsontext.Value(masked).IsValid(lenient) {
			return masked, 0
		}
	}
	cut = min(cut, len(value))
	for back := 1; back < utf8.UTFMax && cut < len(value) && !utf8.RuneStart(value[cut]); back++ {
		cut--
	}
	stored, _ = jsontext.AppendQuote(nil, masker.AppendHead(nil, value, cut)) // invalid UTF-8 is replaced
	return stored, len(value)
}

// encodeLine returns a line with its line end. Arguments and results keep the spelling that they came in.
func encodeLine[L callLine | endLine | refusalLine](line *L) ([]byte, error) {
	data, err := json.Marshal(line, lenient, jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

func cutName(name string) string { return name[:min(len(name), nameCut)] }

// shortKey stands for a user's key in a record, so that no record holds a token's stored hash.
func shortKey(key string) string {
	if key == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:8])
}

func formatTime(t time.Time) string { return t.UTC().Format(timeLayout) }
