package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"aura/config"
	"aura/config/textfile"
	"aura/marketplace"
	"aura/resolver"
)

// maxSpecSize is far above what the OpenAPI server takes: it only bounds the reading of a file that is not a spec.
const maxSpecSize = 256 << 20

// A contentFile is a file that a project's server names, and whose content decides what that server does.
type contentFile struct {
	name, path string
	spec       bool
}

func (p *Project) contentFiles(server *config.Server) []contentFile {
	var files []contentFile
	for i, text := range append([]config.Text{server.Spec}, server.EnvFiles...) {
		if text.Value == "" || text.Global {
			continue
		}
		values := p.privateValues() // the path must lead where the server's will
		expanded, err := text.Expand(values)
		if path, _ := text.Path(values); err == nil && !marketplace.IsURL(expanded) {
			files = append(files, contentFile{name: text.Value, path: path, spec: i == 0})
		}
	}
	return files
}

// content describes a server's local spec, and those of its env files that come with the repository.
func (p *Project) content(server *config.Server) []string {
	var lines []string
	for _, file := range p.contentFiles(server) {
		if p.result == nil { // a review comes after the load, and changes nothing
			p.Watch = append(p.Watch, file.path)
		}
		switch {
		case file.spec:
			lines = append(lines, fmt.Sprintf("content of %q: %s", file.name, specDigest(file.path)))
		case p.tracked(file.path):
			values, err := config.ReadEnvFile(file.path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				lines = append(lines, fmt.Sprintf("from %q: it cannot be read", file.name))
			}
			for _, name := range slices.Sorted(maps.Keys(values)) {
				lines = append(lines, fmt.Sprintf("from %q: %q = %q", file.name, name, values[name]))
			}
		}
	}
	return lines
}

func (p *Project) tracked(path string) bool {
	repo := p.Config.Repo
	return repo != nil && (repo.Tracks(path) || repo.Tracks(config.Canonical(path)))
}

func specDigest(path string) string {
	data, err := textfile.Read(path, maxSpecSize)
	if err != nil {
		return "it cannot be read"
	}
	text, _ := textfile.Decode(data)
	return resolver.Digest(string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
}
