package edit

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"aura/config"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/secret"
)

// Installation is an install or an update that has been worked out and not yet made.
type Installation struct {
	*Proposal
	// Secrets are the values given for secret inputs, by the name under which Finish stores them.
	Secrets map[string]secret.Value
	// Notes say what each package that was named has become.
	Notes []string
	// Ungranted are the paths that a server is given, and may not open.
	Ungranted []string
	// Begun says that Finish has come to its writes. Until then, it has changed nothing of the user's.
	Begun bool
}

// Changes reports whether there is anything for the user to accept.
func (in *Installation) Changes() bool {
	writes := len(in.locks)+len(in.pinLater) > 0 || len(in.Secrets) > 0 || !bytes.Equal(in.old, in.new)
	trustsMore := slices.ContainsFunc(in.grants, func(s resolver.Subject) bool { return !s.Trusted })
	return writes || trustsMore
}

// Scope is that of the file which the change is for. It is empty for an update of a whole project.
func (in *Installation) Scope() config.Scope { return in.change.Scope }

// Servers names the servers of the steps.
func (in *Installation) Servers() []string {
	var names []string
	for _, step := range in.Steps {
		names = append(names, step.Server)
	}
	return names
}

// Finish downloads the packages, and only then stores the secrets and saves the files.
func (in *Installation) Finish(ctx context.Context) (*project.Project, error) {
	if len(in.Steps) > 0 {
		if err := in.After.Download(ctx, in.Servers()...); err != nil {
			return nil, err
		}
	}
	saved, err := in.commit(ctx, in.storeSecrets)
	if err != nil || len(in.pinLater) == 0 {
		return saved, err
	}
	return in.pinAccepted(ctx)
}

func (in *Installation) storeSecrets() error {
	in.Begun = true
	scope := secret.Repository(in.After.Plan.Repository)
	if in.change.Scope == config.Global {
		scope = secret.Global
	}
	for name, value := range in.Secrets {
		if _, err := secret.Open(in.After.Dirs, in.After.Env).Set(scope, name, value); err != nil {
			return err
		}
	}
	return nil
}

// pinAccepted locks and downloads the servers that could not be locked before the user accepted them.
func (in *Installation) pinAccepted(ctx context.Context) (*project.Project, error) {
	pinned, err := Pin(ctx, in.before.Request, in.pinLater...)
	if err != nil {
		return nil, fmt.Errorf("%w\nthe server is in the config, with no pin; `aura lock` tries again", err)
	}
	return pinned, pinned.Download(ctx, in.pinLater...)
}
