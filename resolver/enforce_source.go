package resolver

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"aura/marketplace"
)

// checkSource holds a server that uses an entry or a package to the policy's "sources". Anyone can edit a lock,
// so a pin counts only if the source that it claims really offers the same.
func (r *run) checkSource(d *definition) *fault {
	policy := r.Config.Policy
	pinned := d.origin.Choice != nil && d.origin.Pin != nil
	if !pinned && marketplace.IsPackage(d.Entry) {
		return refusal(d.Where("use"), policy.CheckSource(d.Entry))
	}
	// A forged pin is a hand-written command too.
	if !pinned || !policy.LimitsSources() && !policy.NoCommands {
		return nil
	}
	pin := d.origin.Pin
	offered, found := r.offeredBySource(d)
	if found != nil {
		return found
	}
	if offered == nil || !offered.RunsSame(pin.Manifest) {
		lock := filepath.Base(d.origin.Group.Lock.Path)
		const claim = "what %s pins as %s %s, which its source does not offer"
		what := fmt.Sprintf(claim, lock, pin.Use, pin.Manifest.Version)
		return refusal(d.Where("use"), policy.Refuse(policy.DoubtsLocks(), what, "run `aura mcp update "+d.Name+"`"))
	}
	d.Marks = offered.MarksFor(d.origin.Entry) // a lock could mark any tool as read-only
	return nil
}

// offeredBySource returns the manifest that a pin's source has at its version, or nil if it has none.
func (r *run) offeredBySource(d *definition) (*marketplace.Manifest, *fault) {
	policy := r.Config.Policy
	pin := d.origin.Pin
	at := d.Where("use")
	if pin.Marketplace == "" {
		if !marketplace.IsPackage(pin.Use) {
			return nil, nil
		}
		manifest, _ := marketplace.ForPackage(pin.Use, pin.Manifest.Version) // nil for a malformed name
		return manifest, refusal(at, policy.CheckSource(pin.Use))
	}

	source := r.embedded
	if pin.Marketplace != marketplace.EmbeddedName {
		address, named := d.origin.Group.view.Marketplaces[pin.Marketplace]
		if !named {
			return nil, nil
		}
		var err error
		source, err = r.openOnce(pin.Marketplace, address) // which checks its address
		if refused := refusal(at, err); refused != nil {
			return nil, refused
		}
		if err != nil {
			skipped := skippedFault(pin.Use, pin.Marketplace, err)
			skipped.at = at
			return nil, skipped
		}
	}
	entry, err := source.Find(strings.TrimPrefix(pin.Use, pin.Marketplace+"/"))
	if lookup, failed := errors.AsType[*marketplace.LookupError](err); failed && lookup.Code == codeUnchecked {
		return nil, &fault{at: at, code: lookup.Code, message: lookup.Message, hint: lookup.Hint}
	}
	if entry == nil {
		return nil, nil
	}
	if source == r.embedded {
		if err := policy.CheckSource(entry.Reference()); err != nil {
			return nil, refusal(at, err)
		}
	}
	if release := entry.Release(pin.Manifest.Version); release != nil {
		return release.Manifest, nil
	}
	return nil, nil
}
