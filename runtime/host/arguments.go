package host

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aura/config/fsys/atomicfile"
	"aura/runtime/secret"
	"aura/runtime/server/sandbox"
	"aura/runtime/wire"
)

// argumentsVariable carries a Node server's arguments to argumentsPreload.
const argumentsVariable = "AURA_ARGUMENTS"

//go:embed arguments.cjs
var argumentsPreload []byte

// hideArguments takes a Node script's arguments off its command line if one holds a secret, since every user and
// every confined server can read the process list.
func hideArguments(request *sandbox.Request, secrets []secret.Value) error {
	script := nodeScript(request.Command)
	if script == 0 {
		return nil
	}
	arguments := request.Command[script+1:]
	if !holdsSecret(arguments, secrets) {
		return nil
	}
	preload := filepath.Join(request.Dirs.Cache, "preload", "arguments.cjs")
	saved, _ := os.ReadFile(preload) // one that cannot be read is written again
	if !bytes.Equal(saved, argumentsPreload) {
		if err := atomicfile.WriteCache(preload, argumentsPreload); err != nil {
			return fmt.Errorf("cannot keep its secret out of the process list: %w", err)
		}
	}
	request.Env[argumentsVariable] = string(wire.Encode(arguments))
	request.Command = slices.Concat(request.Command[:1], []string{"--require=" + preload}, request.Command[1:script+1])
	request.Runtime = append(request.Runtime, filepath.Dir(preload))
	return nil
}

// nodeScript returns the script's place in `node SCRIPT ARGUMENTS…`, or 0 for any other command. An option ahead of
// the script must be of the form --name=value, since the word after any other may be that option's value.
func nodeScript(command []string) int {
	if program := filepath.Base(command[0]); program != "node" && program != "nodejs" {
		return 0
	}
	for i := 1; i < len(command); i++ {
		if !strings.HasPrefix(command[i], "-") {
			return i
		}
		name, _, hasValue := strings.Cut(command[i], "=")
		if !hasValue || name == "--eval" || name == "--run" {
			return 0
		}
	}
	return 0
}

func holdsSecret(arguments []string, secrets []secret.Value) bool {
	masker := secret.NewMasker(secrets...)
	return slices.ContainsFunc(arguments, func(argument string) bool { return masker.String(argument) != argument })
}
