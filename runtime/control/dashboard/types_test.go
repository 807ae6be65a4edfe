package dashboard_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"aura/runtime/control"
	"aura/runtime/control/api"
	"aura/testdata/harness"
)

// typeScript writes a schema as a type. Raw JSON, of which the schema says nothing, is any.
func typeScript(schema *jsonschema.Schema) string {
	if schema == nil {
		return "any"
	}
	kinds := append([]string{schema.Type}, schema.Types...)
	text := "any"
	switch kinds[len(kinds)-1] {
	case "array":
		return "(" + typeScript(schema.Items) + ")[]" // an empty list is sent as [], never null
	case "string", "boolean":
		text = kinds[len(kinds)-1]
	case "integer", "number":
		text = "number"
	case "object":
		if schema.AdditionalProperties != nil && len(schema.Properties) == 0 {
			return "Record<string, " + typeScript(schema.AdditionalProperties) + ">"
		}
		text = "{"
		for _, name := range schema.PropertyOrder {
			optional := "?"
			if slices.Contains(schema.Required, name) {
				optional = ""
			}
			text += fmt.Sprintf("%q%s: %s; ", name, optional, typeScript(schema.Properties[name]))
		}
		text += "}"
	}
	if slices.Contains(kinds, "null") {
		text += " | null"
	}
	return text
}

func TestScriptsMatchTheAPI(t *testing.T) {
	compiler, dir := filepath.Join(harness.Modules(t), ".bin", "tsc"), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("web")); err != nil {
		t.Fatal(err)
	}
	var results strings.Builder
	for _, op := range new(control.Service).Operations() {
		schema, err := op.OutputSchema()
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&results, "%s: %s;\n", op.Name, typeScript(schema))
	}
	failure, err := jsonschema.For[api.Failure](nil)
	if err != nil {
		t.Fatal(err)
	}
	types := fmt.Sprintf("export type Results = {\n%s};\nexport type Failure = %s;\n", &results, typeScript(failure))
	if err := os.WriteFile(filepath.Join(dir, "results.d.ts"), []byte(types), 0o644); err != nil {
		t.Fatal(err)
	}
	check := exec.CommandContext(
		t.Context(),
		compiler,
		"--noEmit",
		"--checkJs",
		"--allowJs",
		"--strict",
		"--noUnusedLocals",
		"--target",
		"es2024",
		"--module",
		"esnext",
		"--moduleResolution",
		"bundler",
		"app.js",
	)
	check.Dir = dir
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("tsc: %v\n%s", err, out)
	}
}
