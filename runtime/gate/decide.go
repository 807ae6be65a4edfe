package gate

import (
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
)

// Decision is what the rules say of a call that is not made.
type Decision struct {
	Action config.Action `json:"action"`
	// Redacted is set if the arguments name a credential file. It is the arguments with *** for all but the paths.
	Redacted jsontext.Value `json:"redacted,omitzero"`
	Withheld string         `json:"withheld,omitzero"` // why the tool cannot be called, whatever the rules say
	Policy   string         `json:"policy,omitzero"`   // the file and line of the administrator's policy, if that decides
}

// Decide says what the rules make of a call. Remembered approvals are left out, since a teammate has others.
func (c *Checkpoint) Decide(t *Tool, arguments jsontext.Value) Decision {
	verdict := t.ruling.Decide(arguments)
	return Decision{
		Action:   verdict.Action,
		Redacted: t.ruling.Redact(arguments),
		Withheld: t.Withheld,
		Policy:   c.fixedAt(verdict),
	}
}
