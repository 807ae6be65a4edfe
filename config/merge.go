package config

import (
	"slices"

	"aura/config/jsonc"
)

// definingFields are the fields that say what a server is.
func definingFields() []string { return []string{"command", "url", "use", "spec"} }

func defines(entry *jsonc.Node) bool {
	return slices.ContainsFunc(definingFields(), func(field string) bool { return entry.Get(field).Set() })
}

// Merge adds layers up, lowest first, and checks what only the sum can show. It fills none of the fields about folders.
func Merge(layers []*Layer) *Config {
	c := &Config{Layers: layers, merged: &jsonc.Node{Kind: jsonc.Object}}
	b := builder{Config: c, layers: map[*jsonc.Document]*Layer{}}
	whole := true
	for _, layer := range layers {
		c.Diagnostics = append(c.Diagnostics, layer.faults...)
		if !layer.root.Is(jsonc.Object) {
			whole = false
			continue
		}
		b.layers[layer.root.Doc] = layer
		for _, section := range layer.root.Members() {
			mergeSection(c.merged, section, layer.Scope)
		}
	}
	b.build()
	// With a layer unread, every name that it defines would seem to be missing.
	if whole {
		b.check()
	}
	for i, d := range c.Diagnostics {
		if layer := layerAt(layers, d.File); layer != nil {
			layer.hideSecrets(&c.Diagnostics[i].Quote)
			c.Diagnostics[i].InRule = layer.hasRuleAt(d.Position)
		}
	}
	c.Diagnostics = c.Diagnostics.Sorted()
	return c
}

func mergeSection(merged, section *jsonc.Node, scope Scope) {
	lower := merged.Get(section.Name())
	switch section.Name() {
	case "mcp":
		merged.Put(mergeServers(lower, section))
	case "permissions":
		merged.Put(mergePermissions(lower, section))
	case "sandbox":
		// A project may only require the sandbox, and no layer may lift that.
		allowed := scope != Project || section.Str() == "required"
		if allowed && lower.Str() != "required" {
			merged.Put(section)
		}
	case "marketplaces", "toolsets", "roles", "requires", "minimumAge", "maxResult", "telemetry":
		merged.Put(mergeValue(lower, section))
	}
}

// mergeValue merges objects by key, and otherwise takes upper. It may change lower, which is never a layer's own object.
// A null stays in the tree, where it counts as absent.
func mergeValue(lower, upper *jsonc.Node) *jsonc.Node {
	if !upper.Is(jsonc.Object) {
		return upper
	}
	sum := base(lower, upper)
	for _, member := range upper.Members() {
		sum.Put(mergeValue(sum.Get(member.Name()), member))
	}
	return sum
}

// base is the object into which the members of upper go.
func base(lower, upper *jsonc.Node) *jsonc.Node {
	if lower.Is(jsonc.Object) {
		return lower
	}
	return upper.Emptied()
}

func mergeServers(lower, upper *jsonc.Node) *jsonc.Node {
	if !upper.Is(jsonc.Object) {
		return upper
	}
	sum := base(lower, upper)
	for _, entry := range upper.Members() {
		below := sum.Get(entry.Name())
		if defines(entry) {
			below = nil
		}
		sum.Put(mergeValue(below, withLongNames(entry)))
	}
	return sum
}

// withLongNames renames "env" to "environment", so that layers which differ in spelling still merge.
func withLongNames(entry *jsonc.Node) *jsonc.Node {
	env := entry.Get("env")
	if env == nil {
		return entry
	}
	renamed := entry.Emptied()
	for _, field := range entry.Members() {
		if field == env {
			long, key := *env, *env.Key
			key.Text = "environment"
			long.Key = &key
			field = &long
		}
		renamed.Put(field)
	}
	return renamed
}

// mergePermissions lets a layer change the mode, and add to the tools and rules but never take from them.
func mergePermissions(lower, upper *jsonc.Node) *jsonc.Node {
	sum := base(lower, upper)
	sum.Kind = jsonc.Object
	if mode := sum.Get("mode"); mode != nil && upper.Is(jsonc.Null) {
		removed := *upper
		removed.Key = mode.Key
		sum.Put(&removed)
	}
	if mode := upper.Get("mode"); mode != nil {
		sum.Put(mode)
	}
	if tools := upper.Get("tools"); tools.Is(jsonc.Object) {
		all := base(sum.Get("tools"), tools)
		for _, tool := range tools.Members() {
			if strictness(tool) > strictness(all.Get(tool.Name())) {
				all.Put(tool)
			}
		}
		sum.Put(all)
	}
	if rules := upper.Get("rules"); rules.Is(jsonc.Array) {
		if sum.Get("rules") == nil {
			sum.Put(rules.Emptied())
		}
		all := sum.Get("rules")
		all.Children = append(all.Children, rules.Children...)
	}
	return sum
}

func strictness(action *jsonc.Node) int {
	return slices.Index([]Action{Allow, Ask, Deny}, Action(action.Str()))
}
