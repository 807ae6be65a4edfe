package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"aura/config/diag"
	"aura/config/network"
)

// RefusalCode is the code of a diagnostic about what the policy does not allow.
const RefusalCode = "policy"

// Refusal is something that the policy does not allow.
type Refusal struct {
	At   Position // in the policy
	What string
	Hint string
}

// Reason is the refusal without its hint.
func (r *Refusal) Reason() string {
	return diag.Escape(fmt.Sprintf("the policy at %s does not allow %s", r.At, r.What))
}

func (r *Refusal) Error() string { return r.Reason() + "; " + r.Hint }

// Refuse returns a *Refusal by one of the policy's members.
func (p *Policy) Refuse(member, what, remedy string) error {
	return &Refusal{At: p.Where(member), What: what, Hint: remedy + ", or ask your administrator"}
}

// CheckSound refuses everything while the policy is broken.
func (p *Policy) CheckSound() error {
	if !p.Broken() {
		return nil
	}
	fault := p.Diagnostics[slices.IndexFunc(p.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error
	})].Discreet()
	return &Refusal{
		At:   fault.Position,
		What: "any server while it is broken: " + fault.Message,
		Hint: "ask your administrator to mend it",
	}
}

// LimitsSources reports whether the policy says where servers may come from.
func (p *Policy) LimitsSources() bool { return p != nil && p.Sources != nil }

// CheckSource refuses an entry of aura's, a package or a marketplace's path that "sources" does not match.
func (p *Policy) CheckSource(name string) error {
	if !p.LimitsSources() {
		return nil
	}
	// A star crosses slashes, so that npm:* matches scoped packages too.
	flat := strings.NewReplacer("/", "\n")
	for _, glob := range p.Sources {
		if doublestar.MatchUnvalidated(flat.Replace(glob), flat.Replace(name)) {
			return nil
		}
	}
	return p.refuseSource(name)
}

func (p *Policy) refuseSource(name string) error {
	remedy := "do without it"
	if len(p.Sources) > 0 {
		remedy = "use a server from " + diag.OneOf(p.Sources)
	}
	return p.Refuse("sources", "the source "+name, remedy)
}

// CheckMarketplace refuses the marketplace at a URL or an absolute path.
func (p *Policy) CheckMarketplace(address string) error {
	if err := p.CheckSound(); err != nil || !p.LimitsSources() {
		return err
	}
	if !strings.Contains(address, "://") {
		return p.CheckSource(Canonical(address))
	}
	target, err := url.Parse(address)
	if err != nil {
		return p.refuseSource(network.Redact(address))
	}
	return p.checkSourceURL(target)
}

// checkSourceURL shows only the origin of what it refuses, since the rest may hold a key.
func (p *Policy) checkSourceURL(target *url.URL) error {
	if !p.LimitsSources() || matchURL(p.Sources, target) {
		return nil
	}
	return p.refuseSource(target.Scheme + "://" + target.Host + "/…")
}

// matchURL matches the scheme, the host and the path each by itself, so that none can pass for another.
func matchURL(globs []string, target *url.URL) bool {
	hosts := []string{strings.ToLower(target.Host)}
	if usual := usualPort(target.Scheme); cmp.Or(target.Port(), usual) == usual {
		bare := strings.TrimSuffix(hosts[0], ":"+usual)
		hosts = []string{bare, bare + ":" + usual}
	}
	return slices.ContainsFunc(globs, func(glob string) bool {
		rest, sameScheme := strings.CutPrefix(glob, target.Scheme+"://")
		hostGlob, pathGlob, _ := strings.Cut(rest, "/")
		hostGlob = strings.ToLower(hostGlob)
		sameHost := slices.ContainsFunc(hosts, func(host string) bool {
			return host == hostGlob || doublestar.MatchUnvalidated(hostGlob, host)
		})
		pathGlob = "/" + strings.TrimSuffix(cmp.Or(pathGlob, "**"), "/")
		return sameScheme && sameHost && doublestar.MatchUnvalidated(pathGlob, path.Clean("/"+target.Path))
	})
}

func usualPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// CheckURL refuses an address that a remote or OpenAPI server may not use. One that a config file wrote is
// a source too, where that of an entry is covered by its marketplace.
func (p *Policy) CheckURL(target *url.URL, fromEntry bool) error {
	if p == nil {
		return nil
	}
	if !fromEntry {
		if err := p.checkSourceURL(target); err != nil {
			return err
		}
	}
	if p.Network == nil {
		return nil
	}
	host := net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), usualPort(target.Scheme)))
	rules, err := network.Parse(host)
	if err != nil || !p.Network.covers(rules[0]) {
		return p.Refuse("network", "a server to reach "+host, "use a host that it lists")
	}
	return nil
}

func (r *Reach) covers(host network.Rule) bool {
	return slices.Contains(r.Ports, int(host.Port)) ||
		slices.ContainsFunc(r.Hosts, func(allowed network.Rule) bool { return allowed.Covers(host) })
}

// CheckReach refuses a server's network where it is wider than the policy's.
func (p *Policy) CheckReach(anywhere bool, reach Reach) error {
	if p == nil || p.Network == nil {
		return nil
	}
	refuse := func(what string) error {
		const remedy = `set the server's "access": {"network": […]} to what that line lists`
		return p.Refuse("network", "a server to reach "+what, remedy)
	}
	if anywhere {
		return refuse("any host")
	}
	for _, port := range reach.Ports {
		if !slices.Contains(p.Network.Ports, port) {
			return refuse(fmt.Sprintf("port %d of any host", port))
		}
	}
	for _, host := range reach.Hosts {
		if !p.Network.covers(host) {
			return refuse(host.String())
		}
	}
	return nil
}

// Declares reports whether the policy lets users set a variable or an input, whatever it may do.
func (p *Policy) Declares(name string) bool {
	return slices.ContainsFunc(p.Variables, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// Tighten returns the permissions that hold under the policy. Its own rules come first, so that they are the ones named.
func (p *Policy) Tighten(permissions Permissions) Permissions {
	if p == nil {
		return permissions
	}
	if p.Mode != "" && cmp.Or(permissions.Mode, ModeSafe).Looseness() > p.Mode.Looseness() {
		permissions.Mode, permissions.ModeAt = p.Mode, p.Where("mode")
	}
	rules := slices.DeleteFunc(slices.Clone(permissions.Rules), p.Overrules)
	permissions.Rules = slices.Concat(p.Rules, rules)
	return permissions
}

// Overrules reports whether a user's rule would be a looser mode by another name: any allow under the mode "ask",
// and under "safe" one that begins with a wildcard and so spans servers.
func (p *Policy) Overrules(rule Rule) bool {
	if p == nil || rule.Action != Allow {
		return false
	}
	return p.Mode == ModeAsk || p.Mode == ModeSafe && strings.IndexAny(rule.Tool, "*?[{") == 0
}

// Looseness orders the modes, strictest first. It is -1 for what is no mode.
func (m Mode) Looseness() int { return slices.Index([]Mode{ModeAsk, ModeSafe, ModeAuto}, m) }
