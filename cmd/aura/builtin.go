package main

import "aura/runtime/builtin/pdftext"

// pdfFastPath is the child process in which the knowledge server reads a PDF.
func pdfFastPath(args []string) (status int, handled bool) {
	if len(args) != 2 || args[0] != pdftext.Command {
		return 0, false
	}
	return pdftext.Main(args[1]), true
}
