package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"aura/testdata/harness"
)

func TestScript(t *testing.T) { testscript.Run(t, harness.Scripts(t)) }
