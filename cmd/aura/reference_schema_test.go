package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/schemas"
)

// A schema is the part of JSON Schema that the reference shows.
type schema struct {
	Ref         string           `json:"$ref"`
	Description string           `json:"description"`
	Type        jsontext.Value   `json:"type"`
	Enum        []jsontext.Value `json:"enum"`
	Const       jsontext.Value   `json:"const"`
	Required    []string         `json:"required"`
	Properties  namedSchemas     `json:"properties"`
	Definitions namedSchemas     `json:"definitions"`
	AllOf       []*schema        `json:"allOf"`
	Items       jsontext.Value   `json:"items"`
	Others      jsontext.Value   `json:"additionalProperties"`
}

type namedSchema struct {
	name string
	*schema
}

// namedSchemas keeps the order of the file, which is the order to read them in.
type namedSchemas []namedSchema

func (n *namedSchemas) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var name string
		var raw jsontext.Value
		if err := json.UnmarshalDecode(dec, &name); err != nil {
			return err
		}
		err = json.UnmarshalDecode(dec, &raw)
		*n = append(*n, namedSchema{name, cmp.Or(subschema(raw), &schema{})})
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

// subschema is nil for the schemas true and false.
func subschema(raw jsontext.Value) *schema {
	var s schema
	if raw.Kind() != '{' || json.Unmarshal(raw, &s) != nil {
		return nil
	}
	return &s
}

type fieldTable struct {
	root *schema
	text strings.Builder
	seen map[*schema]string // where each definition with fields was listed
}

func (f *fieldTable) resolve(s *schema) *schema {
	for _, definition := range f.root.Definitions {
		if s.Ref == "#/definitions/"+definition.name {
			return f.resolve(definition.schema)
		}
	}
	if len(s.AllOf) > 0 && s.Type == nil && s.Properties == nil {
		return f.resolve(s.AllOf[0])
	}
	return s
}

func (s *schema) kind() string {
	var words []string
	for _, value := range append(s.Enum, s.Const) {
		if len(value) > 0 && value.Kind() != 'n' {
			words = append(words, "`"+string(value)+"`")
		}
	}
	if words == nil {
		words = slices.DeleteFunc(
			strings.FieldsFunc(string(s.Type), func(r rune) bool { return r < 'a' }),
			func(w string) bool { return w == "null" },
		)
	}
	return cmp.Or(strings.Join(words, ", "), "any")
}

func (f *fieldTable) list(path string, s *schema) {
	s = f.resolve(s)
	if earlier, ok := f.seen[s]; ok && len(s.Properties) > 0 {
		f.text.WriteString(tableRow("`"+path+".…`", "", "As in `"+earlier+"`."))
		return
	}
	f.seen[s] = path
	for _, field := range s.Properties {
		inner, at := f.resolve(field.schema), strings.TrimPrefix(path+"."+field.name, ".")
		kind := inner.kind()
		if slices.Contains(s.Required, field.name) {
			kind += "; required"
		}
		f.text.WriteString(tableRow("`"+at+"`", kind, cmp.Or(field.Description, inner.Description)))
		f.list(at, inner)
	}
	if items := subschema(s.Items); items != nil {
		f.list(path+"[]", items)
	}
	if others := subschema(s.Others); others != nil {
		f.list(path+".NAME", others)
	}
}

func TestReferenceOfFormats(t *testing.T) {
	var page strings.Builder
	for _, format := range []struct {
		file   string
		schema []byte
	}{{"aura.jsonc", schemas.Config()}, {"marketplace.json", schemas.Marketplace()}, {"aura.lock", schemas.Lock()}, {"policy.jsonc", schemas.Policy()}} {
		table := fieldTable{root: subschema(format.schema), seen: map[*schema]string{}}
		if table.root == nil {
			t.Fatalf("the schema of %s cannot be read", format.file)
		}
		table.list("", table.root)
		fmt.Fprintf(
			&page,
			"\n## %s\n\n%s\n%s%s",
			format.file,
			table.root.Description,
			tableHead("Field", "Type", "Meaning"),
			&table.text,
		)
	}
	checkGenerated(t, "formats.md", page.String())
}
