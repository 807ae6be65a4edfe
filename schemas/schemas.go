// Package schemas holds the JSON Schemas that state aura's file formats.
package schemas

import _ "embed" // for the schemas

//go:embed config.schema.json
var config []byte

// Config returns the schema of aura.jsonc.
func Config() []byte { return config }
