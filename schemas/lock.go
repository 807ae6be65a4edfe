package schemas

import _ "embed" // for the schema

//go:embed lock.schema.json
var lock []byte

// Lock returns the schema of aura.lock.
func Lock() []byte { return lock }
