package control

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"aura/config/diag"
	"aura/marketplace"
)

// searchLimit is how many entries a search returns unless told otherwise.
const searchLimit = 50

// MarketplaceOps read marketplaces, and edit which of them a config names.
type MarketplaceOps struct {
	Search   Op[MarketplaceSearchInput, MarketplaceSearchOutput]
	Describe Op[EntryInput, EntryDetails]
	// Cached opens the marketplaces with no use of the network.
	Cached Op[struct{}, marketplace.Sources]
	List   Op[ListMarketplacesInput, MarketplaceList]
	Add    Op[AddMarketplaceInput, string]
	Remove Op[RemoveMarketplaceInput, string]
	Build  Op[BuildInput, Built]
}

type marketplaceService struct{ *Service }

func (s marketplaceService) operations(t *Table) MarketplaceOps {
	return MarketplaceOps{
		Search: add(t, s.SearchMarketplaces, Operation{
			Name:     "marketplace_search",
			Summary:  "Search the marketplaces for servers, skills and plugins to install. Use it when a task needs a tool that is not served.",
			Toolset:  "marketplace",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Describe: add(t, s.DescribeEntry, Operation{
			Name:     "marketplace_details",
			Summary:  "Show one marketplace entry: its risk and why, access, inputs, tools and versions. Use it before installing.",
			Toolset:  "marketplace",
			Needs:    Read,
			Narrows:  true,
			ReadOnly: true,
		}),
		Cached: cliOnly(s.CachedSources, Here),
		List:   cliOnly(s.ListMarketplaces, Here),
		Add:    cliOnly(s.AddMarketplace, Here),
		Remove: cliOnly(s.RemoveMarketplace, Here),
		Build:  cliOnly(s.Build, Here),
	}
}

// MarketplaceSearchInput is a search of the project's marketplaces.
type MarketplaceSearchInput struct {
	Query string           `json:"query,omitzero" jsonschema:"Words that must all appear in an entry's name, text, tags or tools. Leave it out to list all."`
	Type  marketplace.Kind `json:"type,omitzero" enum:"mcp,skill,plugin" jsonschema:"Only entries of this type."`
	Lang  string           `json:"lang,omitzero" jsonschema:"The language of names and summaries, such as de or zh-TW."`
	Limit int              `json:"limit,omitzero" jsonschema:"The most entries to return. By default, 50."`

	Category string `json:"category,omitzero" jsonschema:"Only entries of this category."`
	Count    bool   `json:"count,omitzero" jsonschema:"Also count the matches of each category."`
	Patience
}

// MarketplaceSearchOutput is what matched, best first.
type MarketplaceSearchOutput struct {
	Entries  []Listing `json:"entries"`
	More     int       `json:"more"` // how many more match
	Suggest  string    `json:"suggest,omitzero"`
	Warnings []string  `json:"warnings,omitempty"` // marketplaces that were left out
	LeftOut  []LeftOut `json:"leftOut,omitempty"`
	// Categories counts the matches of each category, whichever one was asked for.
	Categories map[string]int `json:"categories,omitempty"`
}

// Listing is an entry in brief.
type Listing struct {
	Name        string            `json:"name"`
	Use         string            `json:"use"` // what to install it by
	Marketplace string            `json:"marketplace"`
	Type        marketplace.Kind  `json:"type"`
	Version     string            `json:"version"`
	Title       string            `json:"title"`
	Summary     string            `json:"summary"`
	Lang        string            `json:"lang"`                // of the title and summary
	Translated  string            `json:"translated,omitzero"` // "model" where a model translated them
	Risk        marketplace.Level `json:"risk"`
	Reasons     []string          `json:"reasons"`
	Unconfined  bool              `json:"unconfined"`
	Archived    string            `json:"archived,omitzero"`
}

// SearchMarketplaces searches the embedded marketplace and those that the project names and the user trusts.
func (s marketplaceService) SearchMarketplaces(
	ctx context.Context,
	caller Caller,
	in MarketplaceSearchInput,
) (MarketplaceSearchOutput, error) {
	if in.Limit < 0 {
		return MarketplaceSearchOutput{}, Errorf(Invalid, "the limit must be 1 or more")
	}
	if kinds := []string{"mcp", "skill", "plugin"}; in.Type != "" && !slices.Contains(kinds, string(in.Type)) {
		return MarketplaceSearchOutput{}, Errorf(Invalid, "the type must be %s", diag.OneOf(kinds))
	}
	sources, warnings, leftOut := s.sources(ctx, caller, in.Patience)
	language := entryLanguage(caller, in.Lang)
	found := sources.Search(marketplace.Query{
		Text: strings.TrimSpace(in.Query), Language: language, Kind: in.Type, Limit: cmp.Or(in.Limit, searchLimit),
		Category: in.Category, Count: in.Count,
	})
	out := MarketplaceSearchOutput{
		More:       found.More,
		Suggest:    found.Suggest,
		Warnings:   append(warnings, found.Gaps...),
		LeftOut:    leftOut,
		Categories: found.Categories,
	}
	for _, entry := range found.Entries {
		out.Entries = append(out.Entries, listing(sources, entry, entry.Best(""), language))
	}
	return out, nil
}

// entryLanguage falls back to English for a language with no translations, since a browser may ask for any.
func entryLanguage(caller Caller, asked string) string {
	if asked == "" {
		return marketplace.Locale(caller.Env)
	}
	return cmp.Or(marketplace.Language(asked), marketplace.English)
}

func listing(
	sources marketplace.Sources,
	entry *marketplace.Entry,
	release *marketplace.Release,
	language string,
) Listing {
	about, language := entry.In(language)
	risk := sources.Risk(entry, release.Manifest)
	l := Listing{
		Name:        entry.Name,
		Use:         sources.Use(entry),
		Marketplace: entry.Source,
		Type:        entry.Kind,
		Version:     release.Version,
		Title:       about.Title,
		Summary:     about.Summary,
		Lang:        language,
		Risk:        risk.Level,
		Reasons:     risk.Reasons,
		Unconfined:  risk.Unconfined,
		Archived:    about.Archived,
	}
	if language != marketplace.English {
		l.Translated = about.Translated
	}
	return l
}
