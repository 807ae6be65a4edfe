package main

import (
	"aura/runtime/builtin/pdftext"
	_ "aura/runtime/headroom" // keeps the built-in servers' libraries from slowing other commands
)

// pdfFastPath is the child process in which the knowledge server reads a PDF.
func pdfFastPath(args []string) (status int, handled bool) { return pdftext.Main(args) }
