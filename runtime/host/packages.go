package host

import (
	"context"
	"os"
	"path/filepath"

	"aura/marketplace/store"
	"aura/runtime/project"
	"aura/runtime/server/launch"
	"aura/runtime/server/sandbox"
)

// A resolved command is ready to be confined and started.
type resolved struct {
	sandbox.Request

	// unfit says that no installed Node.js is one that the package asks for. Many run all the same, so it is tried.
	unfit error
}

func (r *resolved) putFirstOnPath(folder string) {
	r.Env["PATH"] = folder + string(os.PathListSeparator) + r.Env["PATH"]
}

// usePackage installs a server's locked tree, and makes the command run its program, on a Node.js that fits.
func (h *Host) usePackage(ctx context.Context, spec *launch.Spec, command *resolved) error {
	tree := spec.Server.Package
	packages := store.Open(h.options.Dirs, spec.Caller.Env)
	packages.Progress = func(step string) { h.logNote(spec, step) }
	if err := packages.Vet(ctx, *spec.Server.Manifest.Package, tree, spec.Policy); err != nil {
		return err
	}
	installed, err := packages.EnsureFor(ctx, tree, project.OwnerOf(spec.Server, spec.Access == nil))
	if err != nil {
		return err
	}
	if runsImage(spec) {
		return useContainer(&command.Request, spec, installed.Script)
	}
	command.Command = installed.Command(command.Command[1:])
	command.Runtime = []string{installed.Dir}
	if installed.Path != "" {
		command.putFirstOnPath(installed.Path)
	}

	node, unfit := store.Node(ctx, installed, tree, spec.Server.RequiredNode(), spec.Caller.Env, command.Env["PATH"])
	if unfit != nil {
		command.unfit = unfit
		h.logNote(spec, unfit.Error())
	}
	if node != "" {
		h.logNote(spec, "Using "+node+", since the package does not run on the Node.js on PATH")
		command.putFirstOnPath(filepath.Dir(node))
	}
	return nil
}
