package config

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/jsonc"
)

// Origin is one value of the merged config, and where it is stated.
type Origin struct {
	Path  string         `json:"path"`
	Value jsontext.Value `json:"value"`
	Scope Scope          `json:"scope"`
	Position
}

// Tree returns a copy of the merged config as its files state it, with placeholders unexpanded
// and without what null removed.
func (c *Config) Tree() *jsonc.Node { return copyTree(c.merged, false) }

// MaskedTree is Tree as a model may see it: with *** for each secret that is written out
// and for the collector's headers, and of the permissions only the mode.
func (c *Config) MaskedTree() *jsonc.Node {
	tree := c.Tree()
	for _, entry := range tree.Get("mcp").Members() {
		replaceSecrets(entry, func(string, string) string { return "***" })
	}
	for _, header := range tree.Get("telemetry", "headers").Members() {
		header.Text = "***"
	}
	if permissions := tree.Get("permissions"); permissions != nil {
		hidden := func(n *jsonc.Node) bool { return n.Name() != "mode" }
		permissions.Children = slices.DeleteFunc(permissions.Children, hidden)
	}
	return tree
}

// copyTree keeps the nulls within a list: in a rule's "equals", null is a value.
func copyTree(n *jsonc.Node, nulls bool) *jsonc.Node {
	kept := n.Emptied()
	nulls = nulls || n.Is(jsonc.Array)
	for _, child := range n.Children {
		if nulls || child.Set() {
			kept.Children = append(kept.Children, copyTree(child, nulls))
		}
	}
	return kept
}

// Origins lists each value of the config's Tree or MaskedTree with its place.
// A list is one value, except for the rules, which come from many layers.
func (c *Config) Origins(tree *jsonc.Node) []Origin {
	scopes := map[string]Scope{}
	for _, layer := range c.Layers {
		scopes[layer.Path] = layer.Scope
	}
	var (
		origins []Origin
		visit   func(path string, n *jsonc.Node)
	)
	visit = func(path string, n *jsonc.Node) {
		switch {
		case len(n.Members()) > 0 && n.Key != nil:
			for _, member := range n.Children {
				visit(path+"."+pathName(member.Name()), member)
			}
		case path == "permissions.rules":
			for i, rule := range n.Children {
				visit(fmt.Sprintf("%s[%d]", path, i), rule)
			}
		default:
			origins = append(origins, Origin{path, n.JSON(), scopes[n.Doc.Path], n.KeyPosition()})
		}
	}
	for _, section := range tree.Members() {
		visit(section.Name(), section)
	}
	return origins
}

func pathName(name string) string {
	if name != "" && onlyWordAnd(name, "_-*") {
		return name
	}
	return strconv.Quote(name)
}

// Variables returns the names in the servers' {env:…} placeholders, sorted.
func (c *Config) Variables() []string {
	var variables []string
	c.merged.Get("mcp").Walk(func(n *jsonc.Node) {
		for _, p := range (Text{Value: n.Text}).Placeholders() {
			if p.Source == FromEnv {
				variables = append(variables, p.Name)
			}
		}
	})
	slices.Sort(variables)
	return slices.Compact(variables)
}
