package edit

import (
	"aura/config/diag"
)

// refusals returns what the policy refuses of the servers that the change adds or is about.
// A server that was refused before and is left alone stands in nobody's way.
func (p *Proposal) refusals() diag.List {
	if p.change.Apply == nil || p.change.Tightens {
		return nil
	}
	var refused diag.List
	for name, refusal := range p.drafted.Result.Refusals {
		isNew := p.before.Plan == nil || p.before.Plan.Server(name) == nil
		wasAllowed := !isNew && !p.before.Plan.Server(name).Refused
		if isNew || p.change.names(name) || p.change.Amends == name && wasAllowed {
			refused = append(refused, refusal)
		}
	}
	return refused
}

// mayPin reports whether the policy allows a server. If not, it fails a change that asked for the pin by name,
// and is noted by one that pins all that it can.
func (p *Proposal) mayPin(name string) (bool, error) {
	refusal, refused := p.drafted.Result.Refusals[name]
	if !refused {
		return true, nil
	}
	err := diag.List{refusal}.Err()
	if p.change.relock {
		p.Unpinned = append(p.Unpinned, err)
		return false, nil
	}
	return false, err
}
