package audit

import (
	"strconv"
	"time"
)

// The rules in the records of calls that were refused before they came to a tool. Their names may be any text.
const (
	NoSuchTool = "no such tool"
	NoAccess   = "no access"
)

// Observer is given a call's record, masked as it is stored, once the call has its outcome. It must not block.
type Observer func(*Record)

// observed is a call whose record somebody waits for.
type observed struct {
	observer Observer
	line     callLine
}

// observe returns nil if nobody waits for the call's record.
func observe(call *Call, line *callLine) *observed {
	if call.Observer == nil {
		return nil
	}
	return &observed{observer: call.Observer, line: *line}
}

// end hands the record over. The log's mutex must not be held.
func (o *observed) end(began time.Time, ended outcome) {
	if o == nil {
		return
	}
	milliseconds, _ := strconv.ParseFloat(string(ended.Milliseconds), 64) // newOutcome wrote it
	o.observer(&Record{
		Time:           began,
		Project:        o.line.Project,
		Client:         o.line.Client,
		User:           o.line.User,
		UserKey:        o.line.UserKey,
		SignedIn:       o.line.SignedIn,
		Server:         o.line.Server,
		Tool:           o.line.Tool,
		Decision:       o.line.Decision,
		Rule:           o.line.Rule,
		Answer:         o.line.Answer,
		Arguments:      o.line.Arguments,
		ArgumentsBytes: o.line.ArgumentsBytes,
		Milliseconds:   &milliseconds,
		Failed:         ended.Failed,
		Result:         ended.Result,
		ResultBytes:    ended.ResultBytes,
	})
}
