package edit

import (
	"errors"
	"fmt"

	"aura/config"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/project"
)

// Young is a release that was passed over, since its package is younger than the minimum age.
type Young struct {
	Server  string `json:"server"`
	Version string `json:"version"`
	// ByPolicy says that the age is the administrator's. The config's does not hold for a version that is named exactly.
	ByPolicy bool `json:"byPolicy"`
}

// YoungError is the failure of an install that has passed releases over for their age.
type YoungError struct {
	error

	Young []Young
}

func (e *YoungError) Unwrap() error { return e.error }

func youngRelease(choice *resolver.Choice, fault error) Young {
	_, byPolicy := errors.AsType[*config.Refusal](fault)
	return Young{Server: choice.Name, Version: choice.Pin.Manifest.Version, ByPolicy: byPolicy}
}

// Young lists the releases that the proposal has passed over, each server's newest first.
func (p *Proposal) Young() []Young { return p.cache.skipped }

// skipYoungReleases rules out each chosen release of an entry whose package proved too young, so that an older one
// can be chosen. It reports whether there was any.
func (p *Proposal) skipYoungReleases(request project.Request) (skipped bool) {
	for _, group := range p.drafted.Groups() {
		for _, choice := range group.Choices {
			if !choice.Fresh || choice.Pin == nil || choice.Pin.Marketplace == "" {
				continue
			}
			manifest := choice.Pin.Manifest
			wanted := manifest.Package
			if wanted == nil || p.cache.young[*wanted] || !errors.Is(p.cache.faults[*wanted], store.ErrTooYoung) {
				continue
			}
			p.cache.young[*wanted] = true
			p.cache.skipped = append(p.cache.skipped, youngRelease(choice, p.cache.faults[*wanted]))
			skipped = true
			if request.Progress != nil {
				request.Progress(
					fmt.Sprintf(`Skipped %s %s, which is younger than "minimumAge"`, choice.Pin.Use, manifest.Version),
				)
			}
		}
	}
	return skipped
}
