package openapi

import (
	"net/url"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzEachToolHasItsOwnNameAndASchema(f *testing.F) {
	f.Add(`{"openapi":"3.1.0","paths":{"/a/{id}":{"get":{"parameters":[{"name":"id","in":"path","schema":{}}]},` +
		`"post":{"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/A"}}}}}}},` +
		`"components":{"schemas":{"A":{"allOf":[{"properties":{"next":{"$ref":"#/components/schemas/A"}}}]}}}}`)
	f.Add("swagger: '2.0'\npaths:\n /a:\n  get: {operationId: a}\n  put:\n   operationId: a\n" +
		"   parameters: [{name: f, in: formData, type: file}, {name: q, in: query, type: array, items: {}}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		document, err := parse([]byte(text), nil)
		if err != nil {
			return
		}
		a := &api{base: &url.URL{Scheme: "https", Host: "a.example"}}
		tools, _ := a.tools(document)
		taken := map[string]bool{"": true}
		for _, served := range tools {
			if taken[served.Tool.Name] || !jsontext.Value(served.Tool.RawInputSchema).IsValid() {
				t.Errorf("%q has the schema %s", served.Tool.Name, served.Tool.RawInputSchema)
			}
			taken[served.Tool.Name] = true
		}
	})
}
