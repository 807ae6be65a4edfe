package gate

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/resolver"
	"aura/runtime/gate/policy"
	"aura/runtime/gate/toolhash"
	"aura/runtime/server/launch"
)

// Offer is a tool as its server lists it and the router names it.
type Offer struct {
	Name       string // the server's own name for it
	Served     string // the name that clients see
	Full       string // that name before it was made safe and short
	Definition jsontext.Value
	Relays     bool // it only makes another call, which is gated itself, so it counts as read-only
}

// Tool is an offer that has been screened. One that is hidden or withheld is not listed, and a call to it is refused.
// It never changes, since sessions share it.
type Tool struct {
	Offer

	Server   string
	Withheld string // why, when its definition is not the pinned one
	Hidden   bool   // denied outright

	// repeatsResult is set for run_result. It returns the result of an earlier call, which the audit has recorded
	// as far as it may, so it is not recorded again.
	repeatsResult bool
	ruling        policy.Ruling
	owner         unique.Handle[owner] // a handle, since there is a Tool for every tool
}

const definitionChanged = "its definition has changed since it was first seen; run `aura trust` to review the difference"

// Changed reports whether the tool is withheld until the user trusts its new definition.
func (t *Tool) Changed() bool { return t.Withheld == definitionChanged }

// Screen applies the rules and the pins to one server's tools, which it returns in the same order.
// It is called for each list that the server gives, so a change in mid-connection is caught.
func (c *Checkpoint) Screen(spec *launch.Spec, offers []Offer) []*Tool {
	c.Masker().Add(spec.Secrets...)
	server := spec.Server
	folder := spec.Dir
	if len(spec.Command) == 0 && server.Builtin == "" {
		folder = "" // it has no working folder on this machine
	}
	place := c.policy.Place(folder, cmp.Or(spec.Project, c.project))
	serverOwner := unique.Make(ownerOf(c.plan, server))
	whyWithheld := c.checkPins(spec, offers)
	return c.gate.shared.build(serverOwner, len(offers), func(i int) Tool {
		offer := offers[i]
		ruling := c.rulingFor(server, offer, place)
		usual, _ := ruling.Usual()
		return Tool{
			Offer:         offer,
			Server:        server.Name,
			Withheld:      whyWithheld(offer),
			Hidden:        usual.Action == config.Deny,
			ruling:        ruling,
			owner:         serverOwner,
			repeatsResult: server.Builtin != "" && offer.Name == "run_result",
		}
	})
}

func (c *Checkpoint) rulingFor(server *resolver.Server, offer Offer, place *policy.Place) policy.Ruling {
	// Mode auto allows a tool whether or not it is read-only, so its definition need not be decoded.
	isReadOnly := c.policy.Mode() != config.ModeAuto &&
		(offer.Relays || server.Marks.Reads(offer.Name, readOnly(offer.Definition)))
	return c.policy.For(policy.Tool{
		Server:   server.Name,
		Entry:    entryName(server),
		Name:     offer.Name,
		Full:     cmp.Or(offer.Full, offer.Served),
		Served:   offer.Served,
		ReadOnly: isReadOnly,
		Relays:   offer.Relays,
		Place:    place,
		Routes:   c.otherRoutes(server, offer.Name),
	})
}

// checkPins compares a server's definitions with those that were first seen. The function returned says why one of
// the offers is withheld, or gives "".
func (c *Checkpoint) checkPins(spec *launch.Spec, offers []Offer) func(Offer) string {
	if !toolhash.Applies(spec) {
		return func(Offer) string { return "" }
	}
	definitions := make(map[string]jsontext.Value, len(offers))
	for _, offer := range slices.Backward(offers) { // so that the first of two with one name counts
		definitions[offer.Name] = offer.Definition
	}
	changed, err := c.gate.pins.Check(spec, definitions)
	return func(offer Offer) string {
		switch {
		case err != nil:
			return fmt.Sprintf("its definition cannot be checked against its pin: %v", err)
		case changed[offer.Name]:
			return definitionChanged
		case string(definitions[offer.Name]) != string(offer.Definition):
			return "its server lists two tools of this name"
		}
		return ""
	}
}

// equal reports whether one tool can stand in for the other. It must compare every field.
func (t *Tool) equal(other *Tool) bool {
	sameOffer := t.Name == other.Name && t.Served == other.Served && t.Full == other.Full &&
		t.Relays == other.Relays && string(t.Definition) == string(other.Definition)
	sameServer := t.Server == other.Server && t.owner == other.owner && t.repeatsResult == other.repeatsResult
	sameRuling := t.Withheld == other.Withheld && t.Hidden == other.Hidden && t.ruling.Equal(&other.ruling)
	return sameOffer && sameServer && sameRuling
}

func readOnly(definition jsontext.Value) bool {
	var tool struct {
		Annotations struct {
			ReadOnlyHint bool `json:"readOnlyHint"`
		} `json:"annotations"`
	}
	err := json.Unmarshal(definition, &tool, jsontext.AllowInvalidUTF8(true))
	return err == nil && tool.Annotations.ReadOnlyHint
}
