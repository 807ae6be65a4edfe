package schemas

import _ "embed"

//go:embed marketplace.json
var marketplace []byte

// Marketplace returns the JSON Schema of marketplace.json. Its definition "item" is that of one entry's file.
func Marketplace() []byte { return marketplace }
