// Package jsonc parses, checks and edits JSON with comments, keeping the place of every value.
package jsonc

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/diag"
)

// Kind is the type of a value, named as in JSON Schema.
type Kind string

// The kinds.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// indexFrom is the size at which an object's members are found through a map.
const indexFrom = 12

// Node is a value in a document. The methods that only look (Get, Is, Str, Items, Members…) accept nil,
// so a lookup needs no check at each step.
type Node struct {
	Kind     Kind
	Text     string  // a string's value, or another scalar as it is written
	Children []*Node // an array's items or an object's values
	Key      *Node   // the name of this value in its object
	Parent   *Node
	Doc      *Document

	start, end int
	index      map[string]int
}

// Get follows names through nested objects. It returns nil where one is missing.
func (n *Node) Get(path ...string) *Node {
	for _, name := range path {
		i := n.find(name)
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

func (n *Node) find(name string) int {
	if n != nil && n.index != nil {
		return n.index[name] - 1
	}
	for i, member := range n.Members() {
		if member.Key.Text == name {
			return i
		}
	}
	return -1
}

// Put gives an object the member, in place of any of the same name. It changes the tree, not the file.
func (n *Node) Put(member *Node) {
	if i := n.find(member.Name()); i >= 0 {
		n.Children[i] = member
		return
	}
	n.Children = append(n.Children, member)
	if n.index != nil {
		n.index[member.Name()] = len(n.Children)
	} else if len(n.Children) >= indexFrom {
		n.index = make(map[string]int, 2*indexFrom)
		for i, child := range n.Children {
			n.index[child.Name()] = i + 1
		}
	}
}

// Emptied returns a copy of the node, at the same place, with no children.
func (n *Node) Emptied() *Node {
	empty := *n
	empty.Children, empty.index = nil, nil
	return &empty
}

// Is reports whether the node exists and has the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Set reports whether the node exists and is not null.
func (n *Node) Set() bool { return n != nil && n.Kind != Null }

// True reports whether the node is true.
func (n *Node) True() bool { return n.Is(Boolean) && n.Text == "true" }

// False reports whether the node is false, as opposed to missing.
func (n *Node) False() bool { return n.Is(Boolean) && n.Text == "false" }

// Str returns a string, number or boolean as text, and "" for anything else.
func (n *Node) Str() string {
	if !n.Set() {
		return ""
	}
	return n.Text
}

// Name returns the node's name in its object.
func (n *Node) Name() string {
	if n == nil {
		return ""
	}
	return n.Key.Str()
}

// Members returns an object's values, in order, and nil for anything else.
func (n *Node) Members() []*Node {
	if !n.Is(Object) {
		return nil
	}
	return n.Children
}

// Items returns an array's items. A lone string counts as a list of one.
func (n *Node) Items() []*Node {
	switch {
	case n.Is(Array):
		return n.Children
	case n.Is(String):
		return []*Node{n}
	}
	return nil
}

// Strings returns the text of each of Items.
func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Str())
	}
	return texts
}

// Walk calls visit for the node and all below it, in order.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// Position is where the value stands.
func (n *Node) Position() diag.Position { return n.Doc.position(n.start, n.end) }

// Holds reports whether a position in the node's file lies within its value. It accepts nil.
func (n *Node) Holds(at diag.Position) bool {
	if n == nil {
		return false
	}
	before := func(a, b diag.Position) bool { return a.Line < b.Line || a.Line == b.Line && a.Column < b.Column }
	return !before(at, n.Position()) && before(at, n.Doc.position(n.end, n.end))
}

// KeyPosition is where the node's name stands, or the value if it has none.
func (n *Node) KeyPosition() diag.Position {
	if n.Key == nil {
		return n.Position()
	}
	return n.Key.Position()
}

// PositionOf is where part of a string stands, or the whole string if the part is written with escapes.
func (n *Node) PositionOf(part string) diag.Position {
	if i := strings.Index(n.Doc.text[n.start:n.end], part); i >= 0 {
		return n.Doc.position(n.start+i, n.start+i+len(part))
	}
	return n.Position()
}

// JSON returns the value as compact JSON, with numbers as they are written.
func (n *Node) JSON() jsontext.Value { return style{}.inline(nil, n) }

// Decode unmarshals the value into out.
func (n *Node) Decode(out any) error {
	if err := json.Unmarshal(n.JSON(), out); err != nil {
		return fmt.Errorf("%s: %w", n.Position(), err)
	}
	return nil
}
