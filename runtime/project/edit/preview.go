package edit

import (
	"context"
	"slices"

	"aura/config"
	"aura/runtime/project"
)

// Runnable names the servers of an update that can run before it is saved. The others are locked only afterwards.
func (in *Installation) Runnable() []string {
	return slices.DeleteFunc(in.Servers(), func(name string) bool { return slices.Contains(in.pinLater, name) })
}

// AsUpdated downloads the packages of an update that the user has accepted, and returns the project as it would then
// be served. It saves neither the locks nor the trust.
func (in *Installation) AsUpdated(ctx context.Context) (*project.Project, error) {
	if err := in.After.Download(ctx, in.Servers()...); err != nil {
		return nil, err
	}
	return in.AsSaved(ctx)
}

// AsSaved returns the project as it would stand after Finish, but for the secrets. It downloads nothing.
func (in *Installation) AsSaved(ctx context.Context) (*project.Project, error) {
	files, err := project.Read(in.After.Request)
	if err != nil {
		return nil, err
	}
	if !files.Same(in.before.Files) {
		return nil, ErrChanged
	}
	if in.Path != "" {
		files, err = project.Read(in.After.Request, config.Draft{Path: in.Path, Data: in.new})
		if err != nil {
			return nil, err
		}
	}
	for _, subject := range in.grants {
		subject.Grant(&files.Grants)
	}
	updated := files.Resolve(ctx, project.ToServe, project.Options{Locks: in.newLocks()})
	return updated, updated.Err()
}
