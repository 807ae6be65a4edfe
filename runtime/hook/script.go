// Package hook is what a shell runs when it enters a project.
package hook

import (
	"embed"
	"fmt"
	"strings"

	"aura/config/diag"
)

// EnterCommand is the hidden subcommand that the scripts run on entering a project.
const EnterCommand = "enter"

//go:embed hook.bash hook.zsh hook.fish
var scripts embed.FS

// Script returns the code that sets a shell up, given where aura is installed.
func Script(shell, executable string) (string, error) {
	script, err := scripts.ReadFile("hook." + shell)
	if err != nil {
		return "", fmt.Errorf("there is no hook for %q; choose %s", shell, diag.OneOf([]string{"bash", "zsh", "fish"}))
	}
	escapes := strings.NewReplacer(`'`, `'\''`)
	if shell == "fish" {
		escapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	}
	return strings.ReplaceAll(string(script), "@AURA@", "'"+escapes.Replace(executable)+"'"), nil
}
