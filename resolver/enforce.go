package resolver

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"aura/config"
	"aura/config/network"
)

// The administrator's policy, applied to each server. What depends on a placeholder is checked as it is filled in.

// enforce gives a server the fault of whatever the policy does not allow of it.
func (r *run) enforce(d *definition) {
	policy := r.Config.Policy
	if policy == nil || d.Disabled {
		return
	}
	found := r.firstFault(d)
	if found == nil {
		return
	}
	reported := found.diagnostic()
	if found.refusal != nil {
		reported.Message = fmt.Sprintf("server %q: %s", d.Name, reported.Message)
		r.Refusals[d.Name] = reported
	}
	// A broken policy's own faults are reported, once. Where the locks alone decide, no marketplace is fetched.
	leftToStart := r.Locked && found.code == codeUnchecked
	if !policy.Broken() && !leftToStart {
		r.report(reported)
	}
	d.fault = found
	d.Refused = true
	d.RefusedBy = found.refusal
}

// firstFault returns the first refusal. A marketplace that cannot be read here counts only if there is none.
func (r *run) firstFault(d *definition) (unread *fault) {
	checks := []func(*definition) *fault{r.checkSound, r.checkSource, r.checkCommands, r.checkSandbox, r.checkReach}
	for _, check := range checks {
		found := check(d)
		switch {
		case found == nil:
		case found.refusal != nil:
			return found
		default:
			unread = found
		}
	}
	return unread
}

// refusal makes a fault of a policy's refusal of the value at a place, or returns nil for none.
func refusal(at config.Position, err error) *fault {
	refused, ok := errors.AsType[*config.Refusal](err)
	if !ok {
		return nil
	}
	return &fault{at: at, code: config.RefusalCode, message: refused.Reason(), hint: refused.Hint, refusal: refused}
}

func (r *run) checkSound(d *definition) *fault { return refusal(d.At, r.Config.Policy.CheckSound()) }

func (r *run) checkCommands(d *definition) *fault {
	policy := r.Config.Policy
	stated := &d.origin.Entry
	refuse := func(what, remedy string, path ...string) *fault {
		return refusal(stated.Where(path...), policy.Refuse("commands", what, remedy))
	}
	switch {
	case !policy.NoCommands:
		return nil
	case d.RunsHeadersCommand():
		return refuse(`a "headersCommand"`, `use "headers" or "oauth"`, "headersCommand")
	case len(stated.Command) > 0:
		return refuse("a hand-written command", "use an entry or a package, with `aura mcp install`", "command")
	case len(d.Command) == 0:
		return nil // it runs no process
	// A package with no entry has nothing but its arguments to be set up with.
	case len(stated.Args) > 0 && d.origin.Pin.Marketplace != "":
		return refuse(`"args" on an entry, since they could run code`, `use its "inputs"`, "args")
	case stated.Cwd.Value != "" && d.Manifest.Cwd != "":
		return refuse(`another "cwd" than the entry's, since it could run code`, "remove it", "cwd")
	}
	for _, name := range slices.Sorted(maps.Keys(stated.Environment)) {
		if err := d.CheckVariable(policy, name); err != nil {
			return refusal(stated.Where("environment", name), err)
		}
	}
	for _, input := range d.Manifest.Inputs {
		value, given := stated.Inputs[input.Name]
		if !given || value.Value == input.Default || policy.Declares(input.Name) {
			continue
		}
		if d.Manifest.NamesCode(input) {
			what := fmt.Sprintf("the input %s to be set, since it could run code", input.Name)
			return refuse(what, "remove it", "inputs", input.Name)
		}
		if err := d.CheckInput(policy, input.Name, value.Value); err != nil {
			return refusal(stated.Where("inputs", input.Name), err)
		}
	}
	return nil
}

func (r *run) checkSandbox(d *definition) *fault {
	policy := r.Config.Policy
	if !d.Unconfined() {
		return nil
	}
	member := "sandbox"
	if policy.Sandbox != "required" {
		if policy.Network == nil {
			return nil
		}
		member = "network" // which only the sandbox can hold a process to
	}
	if d.RunsHeadersCommand() {
		err := policy.Refuse(member, `a "headersCommand", which runs unconfined`, `use "headers" or "oauth"`)
		return refusal(d.Where("headersCommand"), err)
	}
	const remedy = `give it "access", or --read, --write or --network as you install it`
	return refusal(d.Where("access"), policy.Refuse(member, "a server to run unconfined", remedy))
}

func (r *run) checkReach(d *definition) *fault {
	policy := r.Config.Policy
	addresses := map[string]config.Text{"url": d.URL, "spec": d.Spec}
	for _, field := range slices.Sorted(maps.Keys(addresses)) {
		address := addresses[field]
		target, err := url.Parse(address.Value)
		if err != nil || target.Host == "" || len(address.Placeholders()) > 0 {
			continue
		}
		if err := policy.CheckURL(target, d.Manifest != nil); err != nil {
			return refusal(d.Where(field), err)
		}
	}
	if d.Access == nil || len(d.Command) == 0 {
		return nil
	}
	reach := config.Reach{Ports: d.Access.Ports}
	for _, host := range d.Access.Hosts {
		if len(host.Placeholders()) == 0 {
			rules, _ := network.Parse(host.Value) // a malformed item allows nothing
			reach.Hosts = append(reach.Hosts, rules...)
		}
	}
	return refusal(d.Where("access", "network"), policy.CheckReach(d.Access.Network, reach))
}
