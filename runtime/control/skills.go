package control

import (
	"context"

	"aura/marketplace"
)

const mostSkills = 500

type skillService struct{ *Service }

func (s skillService) operations(t *Table) {
	add(t, s.Skills, Operation{
		Name:     "skill_list",
		Summary:  "List the skills of the project's marketplaces: instructions for a kind of task, such as reviewing code.",
		Toolset:  "onboarding",
		Needs:    Read,
		Narrows:  true,
		ReadOnly: true,
	})
	add(t, s.LoadSkill, Operation{
		Name:     "skill_load",
		Summary:  "Get a skill's instructions, to follow for the task at hand. It need not be installed.",
		Toolset:  "onboarding",
		Needs:    Read,
		Narrows:  true,
		ReadOnly: true,
	})
}

// Skill is a marketplace entry that holds instructions.
type Skill struct {
	Name         string `json:"name"`
	Summary      string `json:"summary"`
	Instructions string `json:"instructions,omitzero"`
}

// SkillsInput narrows the list of skills.
type SkillsInput struct {
	Query string `json:"query,omitzero" jsonschema:"Only skills that have all of these words."`
}

// Skills lists skills, without their instructions.
type Skills struct {
	Skills []Skill `json:"skills"`
	More   int     `json:"more,omitzero"`
}

// Skills lists the skills of the embedded marketplace and the trusted ones.
func (s skillService) Skills(ctx context.Context, caller Caller, in SkillsInput) (Skills, error) {
	query := MarketplaceSearchInput{Query: in.Query, Type: marketplace.Skill, Limit: mostSkills}
	found, err := marketplaceService(s).SearchMarketplaces(ctx, caller, query)
	if err != nil {
		return Skills{}, err
	}
	out := Skills{More: found.More}
	for _, entry := range found.Entries {
		out.Skills = append(out.Skills, Skill{Name: entry.Use, Summary: entry.Summary})
	}
	return out, nil
}

// SkillInput names a skill.
type SkillInput struct {
	Name string `json:"name" jsonschema:"As skill_list gives it."`
}

// LoadSkill returns a skill with its instructions.
func (s skillService) LoadSkill(ctx context.Context, caller Caller, in SkillInput) (Skill, error) {
	entry, err := marketplaceService(s).DescribeEntry(ctx, caller, EntryInput{Name: in.Name})
	if err != nil {
		return Skill{}, err
	}
	if entry.Type != marketplace.Skill {
		return Skill{}, Errorf(NotFound, "%s is not a skill; skill_list has those", in.Name)
	}
	return Skill{entry.Use, entry.Summary, entry.Prompt}, nil
}
