package resolver

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
)

// ErrUntrusted is how Input.Open declines a marketplace that the user has not accepted.
var ErrUntrusted = errors.New("it is not trusted; review it with `aura trust`")

// ErrUnavailable marks a marketplace that cannot be opened here and now, through no fault of the config.
var ErrUnavailable = errors.New("it cannot be read offline; run `aura lock`")

const (
	codeStale     = "stale-lock"
	codeUntrusted = "untrusted-marketplace"
	codeUnchecked = "unchecked"
)

// A fault is why one server cannot be resolved.
type fault struct {
	at                  config.Position
	code, message, hint string
	refusal             *config.Refusal // if the policy is its cause
}

func (f *fault) String() string {
	return strings.TrimSuffix(f.message+"; "+f.hint, "; ")
}

func (f *fault) diagnostic() diag.Diagnostic {
	d := diag.Errorf(f.at, f.code, "%s", f.message).WithHint(f.hint)
	if f.code == codeUntrusted || f.code == codeUnchecked {
		d.Severity = diag.Warning // it depends on this machine, not on the files
	}
	return d
}

func (f *fault) err() error {
	if f == nil {
		return nil
	}
	d := f.diagnostic()
	d.Severity = diag.Error
	return diag.List{d}.Err()
}

func stale(lock *Lock, name string) string {
	pin := lock.Pins[name]
	file := filepath.Base(lock.Path)
	release := pin.Use + " " + pin.Manifest.Version
	return fmt.Sprintf("%s pins %q to %s, which the config no longer allows", file, name, release)
}

// A sourceSet is the marketplaces that one config names.
type sourceSet struct {
	sources marketplace.Sources
	skipped map[string]error // why each of the others could not be opened
}

// A sourceKey identifies a marketplace, so that it is opened once however many configs name it.
type sourceKey struct {
	name    string
	address config.Text
}

type openResult struct {
	source *marketplace.Source
	err    error
}

func (r *run) marketplaceSubject(name string, address config.Setting) Subject {
	d := describer{root: r.root, folder: "."}
	d.text("address", address.Text)
	subject := r.Grants.setting(KindMarketplace, name, address.At.File, d.lines...)
	subject.Trusted = subject.Trusted || address.Scope == config.Global
	if subject.Trusted {
		// An address that comes from a file of the repository is trusted in a second step, with that file.
		if files := r.Files(&config.Server{URL: address.Text}, true); len(files) > 0 {
			return r.Grants.setting(KindMarketplace, name, address.At.File, append(d.lines, files...)...)
		}
	}
	return subject
}

// sourcesOf opens the marketplaces that a config names.
func (r *run) sourcesOf(view *config.Config) *sourceSet {
	if set := r.sourceSets[view]; set != nil {
		return set
	}
	set := &sourceSet{sources: marketplace.Sources{r.embedded}, skipped: map[string]error{}}
	for _, name := range slices.Sorted(maps.Keys(view.Marketplaces)) {
		source, err := r.openOnce(name, view.Marketplaces[name])
		if err != nil {
			set.skipped[name] = err
			continue
		}
		set.sources = append(set.sources, source)
	}
	r.sourceSets[view] = set
	return set
}

// openOnce opens a marketplace, and reports a failure that is the config's fault.
func (r *run) openOnce(name string, address config.Setting) (*marketplace.Source, error) {
	key := sourceKey{name, address.Text}
	if result, known := r.opened[key]; known {
		return result.source, result.err
	}
	source, err := r.open(name, address)
	r.opened[key] = openResult{source, err}
	declined := errors.Is(err, ErrUntrusted) || errors.Is(err, ErrUnavailable)
	if err != nil && !declined {
		failure := diag.Errorf(address.At, "bad-marketplace", "%v", err)
		if refused := refusal(address.At, err); refused != nil {
			failure.Code, failure.Message = refused.code, refused.message
		}
		r.report(failure.WithHint("correct its address, or run `aura marketplace remove " + name + "`"))
	}
	return source, err
}

func (r *run) open(name string, address config.Setting) (*marketplace.Source, error) {
	if name == marketplace.EmbeddedName {
		return nil, errors.New("that name is taken by the marketplace that comes with aura")
	}
	return r.Open(name, address, r.marketplaceSubject(name, address).Trusted)
}

// find looks up the entry that a server wants.
func (r *run) find(group *Group, ref entryRef) (*marketplace.Entry, *fault) {
	if r.Locked || !r.Thorough {
		// Built-in servers have no pin, and serving one should not cost the reading of every marketplace.
		entry, err := r.embedded.Find(strings.TrimPrefix(ref.use, marketplace.EmbeddedName+"/"))
		if err == nil && entry.Releases[0].Builtin != "" {
			return entry, nil
		}
	}
	if r.Locked {
		return nil, missingPin(group.Lock, ref.use)
	}
	if marketplace.IsPackage(ref.use) {
		return packageEntry(ref)
	}
	return r.findInMarketplaces(group, ref)
}

func missingPin(lock *Lock, use string) *fault {
	file := filepath.Base(lock.Path)
	message := fmt.Sprintf("%s has no pin for %s", file, use)
	if lock.Data == nil {
		message = fmt.Sprintf("there is no %s to pin %s", file, use)
	}
	return &fault{code: codeStale, message: message, hint: "run `aura lock`, and commit it"}
}

// packageEntry makes an entry of a package such as npm:NAME. Until its registry has been asked, the range stands for the version.
func packageEntry(ref entryRef) (*marketplace.Entry, *fault) {
	manifest, err := marketplace.ForPackage(ref.use, ref.within)
	if err != nil {
		return nil, &fault{
			code:    "unknown-entry",
			message: err.Error(),
			hint:    `write npm:NAME, pypi:NAME, go:PATH or oci:IMAGE, and the range under "version"`,
		}
	}
	return &marketplace.Entry{Name: ref.use, Releases: []marketplace.Release{{Manifest: manifest}}}, nil
}

func (r *run) findInMarketplaces(group *Group, ref entryRef) (*marketplace.Entry, *fault) {
	set := r.sourcesOf(group.view)
	prefix, _, qualified := strings.Cut(ref.use, "/")
	if err := set.skipped[prefix]; err != nil && qualified && prefix != marketplace.EmbeddedName {
		return nil, skippedFault(ref.use, prefix, err)
	}
	entry, err := set.sources.Dependency(ref.source, ref.use)
	lookup, failed := errors.AsType[*marketplace.LookupError](err)
	if !failed {
		return entry, nil
	}

	mayBeInSkipped := lookup.Code == "unknown-entry" && set.sources.Named(prefix) == nil
	if mayBeInSkipped && len(set.skipped) > 0 {
		first := slices.Sorted(maps.Keys(set.skipped))[0]
		return nil, skippedFault(ref.use, first, set.skipped[first])
	}
	f := &fault{code: lookup.Code, message: lookup.Message, hint: lookup.Hint}
	for name := range r.Config.Marketplaces {
		_, visible := group.view.Marketplaces[name]
		mayHoldIt := !qualified || name == prefix
		if !visible && mayHoldIt && group.layer.Scope == config.Project {
			f.hint += "; a committed file can use only the marketplaces that committed files name"
			break
		}
	}
	return nil, f
}

func skippedFault(use, name string, err error) *fault {
	f := &fault{
		code:    "bad-marketplace",
		message: fmt.Sprintf("%s cannot be looked up without the marketplace %q", use, name),
		hint:    err.Error(),
	}
	switch {
	case errors.Is(err, ErrUntrusted):
		f.code = codeUntrusted
	case errors.Is(err, ErrUnavailable):
		f.code = codeUnchecked
	}
	return f
}
