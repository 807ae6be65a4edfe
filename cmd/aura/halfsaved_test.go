package main

import (
	"testing"

	"aura/testdata/harness"
	"aura/testdata/rig"
)

// A checkout empties a file before it writes it, and changes others meanwhile.
func TestAHalfSavedFileIsNotTheLastGoodOne(t *testing.T) {
	harness.SkipIfShort(t, "a daemon")
	t.Parallel()
	r := rig.New(t)
	r.Write("aura.jsonc", oneServer)
	r.Write("aura.local.jsonc", "{}")
	r.Run("trust", "--yes")
	c := connectAndCall(t, r.User)

	r.Write("aura.jsonc", "")
	r.Write("aura.local.jsonc", "{ }")
	harness.Eventually(t, "the empty file to be read", func() bool { return !echoRuns(c) })
	r.Write("aura.jsonc", conflicted)
	harness.Eventually(t, "the last good server to answer", func() bool { return echoRuns(c) })
}
