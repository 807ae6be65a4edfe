// Package audit writes and reads the record of every tool call.
//
// A call is two JSON lines in one segment file: one written before dispatch, and one with its outcome.
// A refused call is a single line. Each process appends to segments of its own, which are never renamed.
package audit

import (
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/home"
)

// The sizes past which a record holds only the beginning of a value, as a string.
const (
	ResultCut    = 2 << 10
	ArgumentsCut = 1 << 20
)

// Tick is the least by which the times of two records can differ.
const Tick = time.Microsecond

// Hidden stands in a record for a value that is left out. It is JSON.
const Hidden = `"***"`

// Decision says whether a call was dispatched.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// Record is one call, as it is read back.
type Record struct {
	Time           time.Time      `json:"time"`
	Project        string         `json:"project"`
	Client         string         `json:"client"`
	User           string         `json:"user,omitempty"`    // the token or the signed-in person; empty for the owner
	UserKey        string         `json:"userKey,omitempty"` // tells two users of one name apart
	SignedIn       bool           `json:"signedIn,omitzero"` // User is a person
	Server         string         `json:"server"`
	Tool           string         `json:"tool"`
	Decision       Decision       `json:"decision"`
	Rule           string         `json:"rule"`
	Answer         string         `json:"answer,omitempty"` // set when the call needed approval
	Arguments      jsontext.Value `json:"arguments"`
	ArgumentsBytes int            `json:"argumentsBytes,omitzero"` // the whole size, when Arguments is cut
	Milliseconds   *float64       `json:"ms"`                      // nil while the call has no outcome
	Failed         bool           `json:"failed,omitzero"`
	Result         jsontext.Value `json:"result"`
	ResultBytes    int            `json:"resultBytes,omitzero"` // the whole size, when Result is cut
}

// Dir is the folder that holds the audit.
func Dir(dirs home.Dirs) string { return filepath.Join(dirs.State, "audit") }

// formatVersion is the "v" of each stored line.
const formatVersion = 1

// The fixed parts of a stored line. The reader relies on their order, and so never has to parse a line to filter it.
const (
	versionKey        = `{"v":`
	callPrefix        = versionKey + `1,"call":`
	endPrefix         = versionKey + `1,"end":`
	timeKey           = `,"time":"`
	projectKeyKey     = `,"projectKey":` // only where the project's key is not its path
	projectKey        = `,"project":`
	clientKey         = `,"client":`
	userKey           = `,"user":` // only for a token or a signed-in person, as is the next
	userKeyKey        = `,"userKey":`
	signedInMember    = `,"signedIn":true`
	serverKey         = `,"server":`
	toolKey           = `,"tool":`
	decisionKey       = `,"decision":`
	ruleKey           = `,"rule":`
	answerKey         = `,"answer":`
	argumentsKey      = `,"arguments":`
	argumentsBytesKey = `,"argumentsBytes":` // only where they were cut
	outcomeKey        = `,"ms":`

	// timeLayout has a fixed width, so that times compare as text.
	timeLayout = "2006-01-02T15:04:05.000000Z"
)
