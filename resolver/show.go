package resolver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"aura/config"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/registry"
)

// lines describes a server as it will run.
func (r *run) lines(d *definition) []string {
	m := d.Manifest
	shown := d.Server.Server
	if m == nil {
		lines := describeServer(r.root, &shown)
		if d.Use != "" {
			return append(lines, "release: not known yet")
		}
		return append(lines, d.grant.Limits.describe(len(d.Command) > 0)...)
	}
	var out describer
	pin := d.origin.Pin
	out.add("release", quote(strings.TrimPrefix(pin.Marketplace+"/"+m.Name, "/")), quote(cmp.Or(m.Version, "latest")))
	if pin.Marketplace == marketplace.EmbeddedName && !r.ships(pin) {
		out.add("note", "only the lock says so: this aura ships no such manifest")
	}
	if p := m.Package; p != nil {
		program := config.Text{Value: p.Use() + "@" + cmp.Or(p.Version, "latest")}
		if t := pin.Tree; t != nil {
			program.Value = strings.TrimSuffix(p.Use()+"@"+t.Version+"/"+t.Bin, "/")
		}
		launcher, args := shown.Command[:1], shown.Command[1:]
		if p.Source == store.PyPI || p.Source == store.Go {
			launcher = nil // uv and go only install the program
		}
		shown.Command = slices.Concat(launcher, []config.Text{program}, args)
	}
	out.lines = append(out.lines, describeServer(r.root, &shown)...)
	out.words("built in", m.Builtin)
	for line := range strings.Lines(strings.TrimSpace(m.Summary + "\n" + m.Prompt)) {
		out.add("prompt", strings.TrimSpace(line))
	}
	out.lines = append(out.lines, d.grant.Limits.describe(len(d.Command) > 0)...)
	risk := r.risk(d)
	out.add("risk", string(risk.Level), "("+strings.Join(risk.Reasons, "; ")+")")
	out.add("digest", strings.TrimSpace(abbreviate(pin.digest)+" "+abbreviate(pin.treeDigest)))
	return out.lines
}

// ships reports whether the embedded marketplace has the very manifest of a pin, or had it in an earlier aura.
// Anyone can write a lock.
func (r *run) ships(pin *Pin) bool {
	if registry.Released(entryName(pin.Use), pin.Manifest.Version, pin.digest) {
		return true
	}
	entry, err := r.embedded.Find(entryName(pin.Use))
	if err != nil {
		return false
	}
	release := entry.Release(pin.Manifest.Version)
	return release != nil && newPin(pin.Use, pin.Marketplace, release.Manifest).digest == pin.digest
}

func abbreviate(digest string) string {
	_, sum, _ := strings.Cut(digest, ":")
	return sum[:min(len(sum), 12)]
}

func packageLines(d *definition) []string {
	if d.Package == nil {
		return nil
	}
	var out describer
	for _, folder := range slices.Sorted(maps.Keys(d.Package.Packages)) {
		p := d.Package.Packages[folder]
		hash := cmp.Or(p.Integrity, p.GoMod)
		if len(p.Hashes) > 0 { // a wheel for each platform has one, which is too many to show
			hash = Digest(append([]string{p.Marker}, p.Hashes...)...)
		}
		out.words("package", strings.TrimPrefix(folder, "node_modules/"), p.Name, p.Version, hash)
	}
	return out.lines
}
