// Package registry embeds the marketplace that comes with aura. The entries are the files under mcp, skills and
// plugins; `make marketplace` builds them into marketplace.json.
package registry

import _ "embed"

//go:embed marketplace.json
var built []byte

// Marketplace returns marketplace.json, which the caller must not change.
func Marketplace() []byte { return built }
