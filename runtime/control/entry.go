package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/project/edit"
	"aura/runtime/router/catalogue"
)

// EntryInput names a marketplace entry.
type EntryInput struct {
	Name string `json:"name" jsonschema:"NAME, MARKETPLACE/NAME or a package (npm:, pypi:, go: or oci:), with @RANGE for a version other than the newest."`
	Lang string `json:"lang,omitzero" jsonschema:"The language of its name and summary, such as de or zh-TW."`
	Patience
}

// EntryDetails is one release of an entry in full.
type EntryDetails struct {
	Listing `json:",inline"`

	Description  string               `json:"description,omitzero"`
	Publisher    string               `json:"publisher,omitzero"`
	Homepage     string               `json:"homepage,omitzero"`
	License      string               `json:"license,omitzero"`
	Setup        []string             `json:"setup,omitempty"`
	Runs         string               `json:"runs"`              // in words
	Unlocked     string               `json:"unlocked,omitzero"` // what a lock does not hold of it
	Access       *marketplace.Access  `json:"access"`            // null means unconfined, for what runs on this machine
	Inputs       []marketplace.Input  `json:"inputs"`
	Shared       bool                 `json:"shared"`
	Requires     marketplace.Requires `json:"requires,omitzero"`
	Dependencies map[string]string    `json:"dependencies,omitempty"`
	Prompt       string               `json:"prompt,omitzero"`
	Tools        []marketplace.Tool   `json:"tools"`
	DefaultSet   bool                 `json:"defaultSet,omitzero"` // the server has more tools than these
	Aliases      []string             `json:"aliases,omitempty"`
	Proof        marketplace.Proof    `json:"proof,omitzero"`
	Versions     []EntryVersion       `json:"versions"` // newest first
	Warnings     []string             `json:"warnings,omitempty"`
	Categories   []string             `json:"categories,omitempty"`
	Tokens       int                  `json:"estimatedTokens,omitzero"` // of a model's context, if its tools are known in full
	Refused      []string             `json:"refused,omitempty"`        // why the administrator's policy does not allow it
	Server       string               `json:"server"`                   // the name that an install gives it
	// Stored gives the name of the secret that is already stored for each input that has one. Only the owner is told.
	Stored map[string]string `json:"stored,omitempty"`
}

// EntryVersion is one of an entry's versions.
type EntryVersion struct {
	Version string `json:"version"`
	Yanked  string `json:"yanked,omitzero"`
	Former  string `json:"former,omitzero"` // why the entry has moved on from this version's server
}

// DescribeEntry shows an entry without installing it.
func (s marketplaceService) DescribeEntry(ctx context.Context, caller Caller, in EntryInput) (EntryDetails, error) {
	var (
		entry *marketplace.Entry
		err   error
	)
	sources, warnings, _ := s.sources(ctx, caller, in.Patience)
	request, isPackage := store.ParseRequest(in.Name)
	name, within := store.Split(in.Name)
	if isPackage {
		if details, served := servingDetails(sources, request, entryLanguage(caller, in.Lang)); served {
			details.Warnings = warnings
			return details, nil
		}
		entry, within, err = s.packageEntry(ctx, caller, request)
		sources = nil // none of them has it
	} else {
		entry, err = sources.Find(name)
	}
	if lookup, ok := errors.AsType[*marketplace.LookupError](err); ok {
		return EntryDetails{}, Errorf(NotFound, "%s", strings.Join(append([]string{lookup.Error()}, warnings...), "\n"))
	}
	if err != nil {
		return EntryDetails{}, err
	}
	release := entry.Best(within)
	if within != "" && !release.Within(within) {
		return EntryDetails{}, noSuchVersion(entry, name, within)
	}
	details := entryDetails(sources, entry, release, entryLanguage(caller, in.Lang))
	details.Warnings = warnings
	if isPackage {
		details.Use = entry.Name
		details.Server = resolver.ServerName(entry.Name)
	} else {
		details.Refused = edit.Refused(ctx, s.request(caller), details.Use, release.Manifest)
	}
	if caller.Has(Owner) {
		details.Stored = s.storedInputs(caller, details.Server, details.Inputs)
	}
	return details, nil
}

// storedInputs returns the secrets that an install under a server's name would find, by input.
func (s marketplaceService) storedInputs(caller Caller, server string, inputs []marketplace.Input) map[string]string {
	stored := map[string]string{}
	vault := s.vault(caller, config.Load(caller.Dir, s.Dirs))
	for _, input := range inputs {
		if !input.Secret {
			continue
		}
		name := edit.SecretName(server, input)
		if _, set, _ := vault.lookup(config.Project, name); set { // one that cannot be read is as good as missing
			stored[input.Name] = name
		}
	}
	return stored
}

// estimateTokens returns what tools take of a model's context, or 0 if only their names are known.
func estimateTokens(tools []marketplace.Tool) int {
	if !slices.ContainsFunc(tools, func(tool marketplace.Tool) bool { return len(tool.InputSchema) > 0 }) {
		return 0
	}
	list, _ := json.Marshal(tools) // what was decoded encodes
	return catalogue.Tokens(len(list))
}

// servingDetails describes the entry that an install of a package would use, if there is one.
func servingDetails(sources marketplace.Sources, request store.Request, language string) (EntryDetails, bool) {
	entry := sources.Serving(request.Use())
	if entry == nil {
		return EntryDetails{}, false
	}
	release := entry.ReleaseOf(request.Use(), request.Version)
	if release == nil {
		return EntryDetails{}, false
	}
	return entryDetails(sources, entry, release, language), true
}

func noSuchVersion(entry *marketplace.Entry, name, within string) error {
	var versions []string
	for _, release := range entry.Releases {
		versions = append(versions, release.Version)
	}
	return Errorf(NotFound, "%s has no version %s; use %s", name, within, diag.OneOf(versions))
}

func entryDetails(
	sources marketplace.Sources,
	entry *marketplace.Entry,
	release *marketplace.Release,
	language string,
) EntryDetails {
	about, _ := entry.In(language)
	details := EntryDetails{
		Listing:      listing(sources, entry, release, language),
		Description:  about.Description,
		Publisher:    about.Publisher.Name,
		Homepage:     cmp.Or(about.Homepage, about.Repository),
		License:      about.License,
		Setup:        about.Setup,
		Runs:         whatRuns(release.Manifest),
		Unlocked:     unlocked(release.Manifest),
		Access:       release.Access,
		Inputs:       release.Inputs,
		Shared:       release.Shared,
		Requires:     release.Requires,
		Dependencies: release.Dependencies,
		Prompt:       release.Prompt,
		Tools:        entry.ToolsOf(release),
		Aliases:      entry.Aliases,
		Proof:        release.Proof,
		DefaultSet:   len(release.Serve.Include)+len(release.Serve.Exclude) > 0,
	}
	details.Categories = about.Categories
	details.Tokens = estimateTokens(details.Tools)
	details.Server = resolver.ServerName(details.Use)
	for _, other := range entry.Releases {
		details.Versions = append(details.Versions, EntryVersion{other.Version, other.Yanked, other.Former})
	}
	return details
}

// packageEntry describes a package as an entry, and turns a tag into its version.
func (s marketplaceService) packageEntry(
	ctx context.Context,
	caller Caller,
	request store.Request,
) (*marketplace.Entry, string, error) {
	name, within := request.Name, request.Version
	published, err := store.Open(s.Dirs, caller.Env).Describe(ctx, request)
	if err != nil {
		return nil, "", err
	}
	entry := &marketplace.Entry{
		About:  marketplace.About{Title: name, Summary: published.Description},
		Source: cmp.Or(request.Source, "npm"),
		Name:   request.Use(),
		Kind:   marketplace.Server,
	}
	slices.SortFunc(published.Versions, func(a, b string) int { return marketplace.Compare(b, a) })
	for _, version := range published.Versions {
		manifest, err := marketplace.ForPackage(request.Use(), version)
		if err != nil {
			return nil, "", err
		}
		entry.Releases = append(entry.Releases, marketplace.Release{Manifest: manifest})
	}
	if len(entry.Releases) == 0 {
		return nil, "", Errorf(NotFound, "%s has no published version", name)
	}
	tagged := published.Tags[cmp.Or(within, "latest")]
	return entry, cmp.Or(tagged, within), nil
}

func whatRuns(m *marketplace.Manifest) string {
	switch {
	case m.Kind == marketplace.Skill:
		return "nothing: it is served as a prompt"
	case m.Kind == marketplace.Plugin:
		return "nothing of its own"
	case m.Builtin != "":
		return "within aura, with no download"
	case m.URL != "":
		return m.URL
	case m.Package != nil:
		spec := m.Package.Use() + "@" + cmp.Or(m.Package.Version, "latest")
		if m.Package.Source == marketplace.OCI && slices.Index(m.Args, m.Package.Name) == 0 {
			return strings.Join(append([]string{spec}, m.Args[1:]...), " ") // the first is the image again
		}
		return strings.Join(append([]string{spec}, m.Args...), " ")
	}
	return strings.Join(append([]string{m.Command}, m.Args...), " ")
}

func unlocked(m *marketplace.Manifest) string {
	switch {
	case m.Unlocked != "":
		return "It runs at an exact version, but its dependencies are not locked."
	case m.Command != "":
		return "It runs a program that is already on this machine, which is not locked."
	}
	return ""
}
