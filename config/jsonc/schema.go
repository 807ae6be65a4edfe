package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"aura/config/diag"
)

// emptyName stands in for the name "", which the validator leaves out of the places that it reports.
const emptyName = "\x00"

// Schema checks documents against one of aura's JSON Schemas, which is compiled on first use.
// A subschema's "errorMessage", which editors show too, is the hint for a value that fails it.
// Use if/then or a list of types rather than oneOf and anyOf, whose failures cannot be told in one sentence.
type Schema struct {
	nouns    map[string]string
	compiled func() *jsonschema.Schema
	tree     func() *Node
}

// NewSchema prepares an embedded schema. Nouns says what the members of a collection are called in messages:
// with {"mcp": "server"}, a fault in mcp.db is "in server "db"".
func NewSchema(source []byte, nouns map[string]string) *Schema {
	return &Schema{
		nouns: nouns,
		compiled: sync.OnceValue(func() *jsonschema.Schema {
			const address = "aura:///schema.json"
			compiler := jsonschema.NewCompiler()
			compiler.LoadURL = func(ref string) (io.ReadCloser, error) { return nil, fmt.Errorf("%s is outside the schema", ref) }
			if err := compiler.AddResource(address, bytes.NewReader(source)); err != nil {
				panic(err) // the schema is part of the program
			}
			return compiler.MustCompile(address)
		}),
		tree: sync.OnceValue(func() *Node {
			doc, _ := Parse("schema", source)
			return doc.Root
		}),
	}
}

// Tolerates reports whether the schema lets a top-level field by through a pattern, rather than naming it.
func (s *Schema) Tolerates(name string) bool {
	for pattern := range s.compiled().PatternProperties {
		if pattern.MatchString(name) {
			return true
		}
	}
	return false
}

// Check returns every way in which the value breaks the schema.
func (s *Schema) Check(value *Node) diag.List {
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled().Validate(instance(value)))
	if !failed {
		return nil
	}
	var faults diag.List
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		if len(faults) >= MaxFaults {
			return
		}
		_, pointer, _ := strings.Cut(e.AbsoluteKeywordLocation, "#")
		cut := strings.LastIndexByte(pointer, '/')
		keyword := pointer[cut+1:]
		if len(e.Causes) == 0 || keyword == "oneOf" || keyword == "anyOf" {
			rule := follow(s.tree(), pointer[:max(cut, 0)])
			isName := strings.Contains(e.KeywordLocation, "/propertyNames/")
			faults = append(faults, s.explain(follow(value, e.InstanceLocation), isName, rule, keyword)...)
			return
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	collect(failure)
	return faults[:min(len(faults), MaxFaults)].Sorted()
}

// instance converts a value to what the validator takes.
func instance(n *Node) any {
	switch n.Kind {
	case Object:
		members := make(map[string]any, len(n.Children))
		for _, member := range n.Children {
			name := member.Name()
			if name == "" {
				name = emptyName
			}
			members[name] = instance(member)
		}
		return members
	case Array:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = instance(item)
		}
		return items
	case Number:
		// The validator panics on a number such as 1e9999999, and no bound in a schema is near these.
		number, _ := strconv.ParseFloat(n.Text, 64)
		return min(max(number, -1e30), 1e30)
	case Boolean:
		return n.True()
	case String:
		return n.Text
	default:
		return nil
	}
}

// follow goes as far as it can along a percent-encoded JSON pointer.
func follow(n *Node, pointer string) *Node {
	for _, token := range strings.Split(pointer, "/")[1:] {
		token, _ = url.PathUnescape(token)
		token = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
		next := n.Get(strings.TrimPrefix(token, emptyName))
		if i, err := strconv.Atoi(token); err == nil && n.Is(Array) && i < len(n.Children) {
			next = n.Children[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// Describe names a value as a user would: "timeout" in server "db".
func (s *Schema) Describe(n *Node) string {
	if n.Parent == nil {
		return "the file"
	}
	if noun := s.nouns[n.Parent.Name()]; noun != "" {
		if name := n.Name() + n.Get("id").Str(); n.Key != nil || name != "" {
			return fmt.Sprintf("%s %q", noun, name)
		}
		return fmt.Sprintf("%s %d", noun, ordinal(n))
	}
	if n.Key == nil {
		return fmt.Sprintf("item %d of %s", ordinal(n), s.Describe(n.Parent))
	}
	return strconv.Quote(n.Name()) + s.within(n.Parent)
}

func (s *Schema) within(parent *Node) string {
	if parent.Parent == nil {
		return ""
	}
	return " in " + s.Describe(parent)
}

func ordinal(item *Node) int {
	i, _ := slices.BinarySearchFunc(item.Parent.Children, item, func(a, b *Node) int { return a.start - b.start })
	return i + 1
}
