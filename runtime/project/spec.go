package project

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/diag"
	"aura/config/fsys/atomicfile"
	"aura/config/fsys/textfile"
	"aura/config/specfile"
	"aura/marketplace"
	"aura/resolver"
)

// specParts describes the files that an OpenAPI document in the repository refers to, and watches them.
// There can be thousands, so they share a line. Those outside the document's folder are named too.
func (r *reader) specParts(name, path string) []string {
	if _, inside := fromTop(r.Config, config.Canonical(path)); !inside {
		return nil
	}
	files := specfile.Survey(path, r.SpecFiles)
	r.Watch = append(r.Watch, files.Parts...)
	var digests, lines []string
	for _, part := range files.Parts {
		digest, readable := files.Digests[part]
		if !readable {
			continue
		}
		relative, _ := filepath.Rel(filepath.Dir(files.Main), part)
		digests = append(digests, filepath.ToSlash(relative), digest)
		if !filepath.IsLocal(relative) {
			lines = append(lines, fmt.Sprintf("%q refers to %q", name, filepath.ToSlash(relative)))
		}
	}
	if len(digests) == 0 {
		return nil
	}
	return append(lines, fmt.Sprintf("content of the files that %q refers to: %s", name, resolver.Digest(digests...)))
}

// unreadableSpecs reports each OpenAPI document that is named by a path and cannot be read.
func (p *Project) unreadableSpecs() diag.List {
	var found diag.List
	values := p.publicValues()
	for _, name := range slices.Sorted(maps.Keys(p.Config.Servers)) {
		server := p.Config.Servers[name]
		if server.Spec.Value == "" || marketplace.IsURL(server.Spec.Value) || dependsOnUser(server.Spec) {
			continue
		}
		path, err := server.Spec.Path(values)
		if err != nil {
			continue
		}
		if _, err := textfile.Read(path, specfile.MaxBytes); err != nil {
			const message = "server %q cannot read its spec %q: %v"
			found = append(
				found,
				diag.Errorf(server.At, "invalid-value", message, name, server.Spec.Value, atomicfile.Cause(err)),
			)
		}
	}
	return found
}

// dependsOnUser reports whether a text is filled in from a variable, a secret or a file, which validating has none of.
func dependsOnUser(text config.Text) bool {
	return slices.ContainsFunc(text.Placeholders(), func(p config.Placeholder) bool { return p.Name != "" })
}
