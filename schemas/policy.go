package schemas

import _ "embed" // for the schema

//go:embed policy.schema.json
var policy []byte

// Policy returns the schema of policy.jsonc. The members that it shares with aura.jsonc are left to Config.
func Policy() []byte { return policy }
