package launch

import (
	"fmt"
	"net/url"
	"slices"

	"aura/config"
	"aura/config/network"
)

// enforce holds to the policy what the resolver could not see: the values of placeholders.
func (x *expansion) enforce() {
	spec := x.spec
	policy := spec.Policy
	if policy == nil || len(x.faults) > 0 {
		return
	}
	for _, address := range []string{spec.URL.Reveal(), spec.Document} {
		if target, err := url.Parse(address); err == nil && target.Host != "" {
			x.fail(spec.CheckURL(target))
		}
	}
	for name, value := range spec.Inputs {
		x.fail(spec.Server.CheckInput(policy, name, value.Reveal()))
	}
	access := spec.Access
	if access == nil || len(spec.Command) == 0 || policy.Network == nil {
		return
	}
	x.fail(policy.CheckReach(access.Network, config.Reach{Ports: access.Ports, Hosts: access.Hosts}))
	needsHost := func(host network.Rule) bool { return !slices.Contains(policy.Network.Ports, int(host.Port)) }
	if slices.ContainsFunc(access.Hosts, needsHost) {
		access.HeldBy = policy
	}
}

// CheckURL refuses an address that the policy keeps a remote or OpenAPI server from, such as where it is redirected.
func (s *Spec) CheckURL(target *url.URL) error {
	if s.Policy == nil {
		return nil
	}
	return s.Policy.CheckURL(target, s.Server.Manifest != nil)
}

// policyTerms describes what a running server is held to by the policy, so that a change to that restarts it.
// It is empty for one that the policy has no further say in.
func (s *Spec) policyTerms() string {
	switch {
	case s.Policy == nil:
		return ""
	case s.Kind() == Remote || s.Kind() == OpenAPI:
		return fmt.Sprint(s.Policy.LimitsSources(), s.Policy.Sources, s.Policy.Network)
	case s.Kind() == Process:
		heldToHosts := s.Access != nil && s.Access.HeldBy != nil
		return fmt.Sprint(heldToHosts, s.Policy.PackageTerms())
	}
	return ""
}

// CheckPortsSuffice refuses a sandbox that would open the ports of the server's hosts on any host, for some cause.
func (a *Access) CheckPortsSuffice(cause error) error {
	if a.HeldBy == nil {
		return nil
	}
	what := fmt.Sprintf("a server that this machine cannot hold to its hosts (%v)", cause)
	return a.HeldBy.Refuse("network", what, "change that")
}
