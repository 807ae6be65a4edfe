package edit

import (
	"context"
	"maps"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/textfile"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/project"
)

// Refused says why the policy would refuse an entry whatever its inputs, or nothing. It uses no network.
func Refused(ctx context.Context, request project.Request, use string, manifest *marketplace.Manifest) []string {
	files, err := project.Read(request)
	if err != nil || files.Config.Policy == nil {
		return nil
	}
	l := line{Use: use, Version: manifest.Version, Inputs: map[string]string{}, name: resolver.ServerName(use)}
	for _, input := range manifest.Needed(config.Server{}) {
		l.Inputs[input.Name] = "{env:" + input.Name + "}" // a placeholder is checked only once it is filled in
	}
	path := files.Config.Target(config.Personal, files.Dirs)
	old, _ := textfile.Read(path, config.MaxSize) // there may be none
	for files.Config.Servers[l.name] != nil {
		l.name += "-2"
	}
	data, err := config.Edit(path, files.Dirs, l.write)(old)
	if err != nil {
		return nil
	}
	drafted, err := project.Read(request, config.Draft{Path: path, Data: data})
	if err != nil {
		return nil
	}
	result := drafted.Resolve(ctx, project.ToServe, project.Options{}).Result
	if result == nil {
		return nil // the install reports what is wrong with the files
	}
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(result.Refusals)) {
		if origin := result.Origins[l.name]; name == l.name || origin.Group != nil && origin.Group.Reach(l.name)[name] {
			reasons = append(reasons, result.Refusals[name].Message)
		}
	}
	return reasons
}

// refusals returns what the policy refuses of the servers that the change adds or is about.
// A server that was refused before and is left alone stands in nobody's way.
func (p *Proposal) refusals() diag.List {
	if p.change.Apply == nil || p.change.Tightens {
		return nil
	}
	var refused diag.List
	for name, refusal := range p.drafted.Result.Refusals {
		isNew := p.before.Plan == nil || p.before.Plan.Server(name) == nil
		wasAllowed := !isNew && !p.before.Plan.Server(name).Refused
		if isNew || p.change.names(name) || p.change.Amends == name && wasAllowed {
			refused = append(refused, refusal)
		}
	}
	return refused
}

// mayPin reports whether the policy allows a server. If not, it fails a change that asked for the pin by name,
// and is noted by one that pins all that it can.
func (p *Proposal) mayPin(name string) (bool, error) {
	refusal, refused := p.drafted.Result.Refusals[name]
	if !refused {
		return true, nil
	}
	err := diag.List{refusal}.Err()
	if p.change.relock {
		p.Unpinned = append(p.Unpinned, err)
		return false, nil
	}
	return false, err
}
