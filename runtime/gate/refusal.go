package gate

import (
	"fmt"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/runtime/gate/audit"
)

// These texts reach the model, so they say what happened and what the user can do, and never what a rule is.

func denial(tool *Tool, outcome Outcome, doubt string) string {
	if tool.Withheld != "" && outcome.Reason == tool.Withheld {
		return fmt.Sprintf("aura withholds %s: %s.", tool.Served, tool.Withheld)
	}
	message := "aura denied this call to " + tool.Served
	if outcome.Policy != "" {
		message += " by the administrator's policy at " + outcome.Policy
	}
	if outcome.Reason != "" {
		message += ": " + outcome.Reason
	}
	if doubt != "" {
		message += ". One of its arguments has an unexpected type or is ambiguous, so it could not be checked"
	}
	return message + ". It did not run. `aura audit` shows the user which rule denied it."
}

func unrecorded(tool string, err error) string {
	const format = "aura refused this call to %s because it cannot write the audit: %v. " +
		"No call runs until that is fixed."
	return fmt.Sprintf(format, tool, err)
}

// unapproved says why a call that needs approval did not get it, and what the user can do next.
func (c *Checkpoint) unapproved(q *question, id string, answer Answer) string {
	stopAsking, settings := c.remedies(q)
	var what, next string
	switch answer {
	case inCI:
		what = "CI is set, so nobody can be asked"
		next = settings
	case unattended:
		what = "this client cannot ask for it"
		next = settings
	case timedOut:
		what = fmt.Sprintf("nobody answered within %v", c.gate.wait)
		next = "To allow it, call it again, and have the user answer with `aura approve` or in `aura ui` " +
			"while it waits. " + stopAsking
	case crowded:
		what = fmt.Sprintf("%d calls of this client are waiting already", mostWaiting)
		next = "The user can answer them with `aura approve` or in `aura ui`."
	case unshowable:
		const format = "its arguments cannot be shown: they repeat a member or are nested more than %d deep"
		what = fmt.Sprintf(format, audit.DeepestPlain)
	case cancelled:
		what = "it was cancelled while it waited"
	case dismissed:
		what = "the client declined it"
		next = "If the user saw no prompt, they can run `aura approve " + id + "` in a terminal " +
			"or approve it in `aura ui`, after which the same call will run when it is made again. " + stopAsking
	default:
		what = "the user said no"
	}
	if q.unattended && next != "" {
		next = settings // `aura approve` cannot reach this call
	}
	message := fmt.Sprintf("%s needs the user's approval, and %s. It did not run. %s", q.record.Tool, what, next)
	return strings.TrimSpace(message)
}

// remedies says how a user stops being asked about a call, and which settings let it run where nobody can be asked.
func (c *Checkpoint) remedies(q *question) (stopAsking, settings string) {
	switch {
	case q.tool == nil:
		return "", "This needs a person whatever AURA_MODE is; the user can do it with the aura command."
	case q.policy != "":
		stopAsking = "The administrator's policy at " + q.policy + " has a person approve it each time."
		return stopAsking, stopAsking + " No setting or flag answers for them."
	case q.sensitive:
		stopAsking = "It " + q.record.Rule +
			`, which asks every time, unless an allow under "permissions" in aura.jsonc names that path.`
		return stopAsking, stopAsking + " AURA_MODE=auto and `aura call --yes` answer it too."
	case q.explicit:
		return "", "AURA_MODE=auto does not answer an explicit ask; `aura call --yes` does, " +
			"and `aura permissions` shows the rule."
	case c.badMode != "":
		settings = `AURA_MODE is "` + diag.Escape(c.badMode) + `", which is not ask, safe or auto, so every call asks.`
		return settings, settings
	}
	stopAsking = "To stop being asked, the user can run `aura permissions allow " + q.record.Tool +
		"`, or use Permissions in `aura ui`."
	if c.LoosestMode() == config.ModeSafe { // AURA_MODE cannot go beyond it
		return stopAsking, fmt.Sprintf(`Allow %q under "permissions" in aura.jsonc.`, q.record.Tool)
	}
	return stopAsking, fmt.Sprintf(`Set AURA_MODE=auto, or allow %q under "permissions" in aura.jsonc.`, q.record.Tool)
}
