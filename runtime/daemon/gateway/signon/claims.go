package signon

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"aura/config/diag"
)

const longestName = 200

// claims are the members of a token, or of an object in it.
type claims map[string]json.RawMessage

// decode returns a claim's value, or the zero value if it is missing or of another type.
func decode[T any](raw json.RawMessage) T {
	var value, zero T
	if json.Unmarshal(raw, &value) != nil {
		return zero
	}
	return value
}

// find returns the claim of that name, or else the one at that dotted path. Names such as URLs have dots of their own.
func (c claims) find(path string) json.RawMessage {
	if value, exists := c[path]; exists {
		return value
	}
	for i, r := range path {
		if r != '.' || c[path[:i]] == nil {
			continue
		}
		if value := decode[claims](c[path[:i]]).find(path[i+1:]); value != nil {
			return value
		}
	}
	return nil
}

func (c claims) text(path string) string { return decode[string](c.find(path)) }

// has reports whether any of the claims is there.
func (c claims) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c[name] != nil })
}

// groups gathers the groups in some claims. A claim is a list, one group, or an object whose keys are the groups.
func (c claims) groups(paths []string) []string {
	if len(paths) == 0 {
		paths = []string{"groups", "roles", "realm_access.roles", "cognito:groups"}
	}
	var groups []string
	for _, path := range paths {
		value := c.find(path)
		groups = append(groups, decode[string](value))
		groups = append(groups, decode[[]string](value)...)
		groups = slices.AppendSeq(groups, maps.Keys(decode[claims](value)))
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(group string) bool { return group == "" })
}

// lacksGroups reports whether the token says where the groups can be fetched, as Entra ID does past 200 of them.
func (c claims) lacksGroups() bool { return c.find("_claim_names.groups") != nil || c.has("hasgroups") }

// name returns what to call the person. It is only shown: nothing is owned or allowed by name.
func (c claims) name(chosen string) string {
	paths := []string{"email", "preferred_username", "upn", "username", "sub"}
	if chosen != "" {
		paths = []string{chosen, "sub"}
	} else if strings.Trim(string(c["email_verified"]), `"`) == "false" { // anyone may have typed that address
		paths = paths[1:]
	}
	for _, path := range paths {
		name := []rune(strings.TrimSpace(c.text(path)))
		if len(name) > 0 {
			return diag.Escape(string(name[:min(len(name), longestName)]))
		}
	}
	return "unnamed"
}
