package config

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// HoldsRegistries reports whether the policy limits where packages are fetched from. A name or a date means
// nothing if any registry may answer for it.
func (p *Policy) HoldsRegistries() bool {
	return p != nil && (p.Member("registries") != nil || p.LimitsSources() || p.MinimumAge > 0)
}

// CheckRegistries refuses the first of a user's registries that "registries" does not match. If the policy has no
// such member, it calls system for those that count. kind names the source of packages in a message.
func (p *Policy) CheckRegistries(kind string, chosen []string, system func() ([]string, error)) error {
	if listed := p.Member("registries"); listed != nil {
		for _, address := range chosen {
			target, err := url.Parse(address)
			matches := err == nil && matchURL(listed.Strings(), target)
			if !matches && !slices.Contains(listed.Strings(), address) {
				return p.Refuse("registries", describeRegistry(kind, address), "use one that it lists")
			}
		}
		return nil
	}

	allowed, err := system()
	if err != nil {
		return err
	}
	for _, address := range chosen {
		same := func(other string) bool { return plainRegistry(other) == plainRegistry(address) }
		if slices.ContainsFunc(allowed, same) {
			continue
		}
		member := "minimumAge"
		if p.LimitsSources() {
			member = "sources"
		}
		const hint = `take it out of your settings, or ask your administrator to list it in "registries"`
		return &Refusal{At: p.Where(member), What: describeRegistry(kind, address), Hint: hint}
	}
	return nil
}

// plainRegistry returns an address without its credentials, in one spelling.
func plainRegistry(address string) string {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return address
	}
	host := strings.TrimSuffix(strings.ToLower(target.Host), ":"+usualPort(target.Scheme))
	return target.Scheme + "://" + host + path.Clean("/"+target.Path)
}

// describeRegistry shows only the origin of a URL, since the rest may hold a key.
func describeRegistry(kind, address string) string {
	target, err := url.Parse(address)
	switch {
	case err != nil:
		return "a " + kind + " registry whose address is not a URL"
	case target.Host == "":
		return "the " + kind + ` registry "` + address + `"`
	}
	return "the " + kind + " registry at " + target.Scheme + "://" + target.Host
}
