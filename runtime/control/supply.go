package control

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"aura/config"
	"aura/config/diag"
	"aura/config/network"
	"aura/marketplace/osv"
	"aura/runtime/project"
	"aura/runtime/project/sbom"
	"aura/runtime/project/scan"
)

// SupplyOps report on the packages that locks hold. A scan may send their names away, so only the user starts one.
type SupplyOps struct {
	Scan Op[ScanInput, scan.Report]
	Bill Op[struct{}, Bill]
}

type supplyService struct{ *Service }

func (s supplyService) operations(t *Table) SupplyOps {
	add(t, s.Advisories, Operation{
		Name:     "advisories",
		Summary:  "Show what the last scan found in each server's locked packages. It sends nothing.",
		Needs:    Owner,
		ReadOnly: true,
		Runs:     InDaemonOrHere,
	})
	return SupplyOps{
		Scan: add(t, s.Scan, Operation{
			Name:    "scan",
			Summary: "Check the locked packages for advisories. Without a database, it sends their names and versions to OSV.",
			Needs:   Owner,
		}),
		Bill: cliOnly(s.Bill, Here),
	}
}

// ScanInput says where advisories come from.
type ScanInput struct {
	Database string `json:"database,omitzero" jsonschema:"A folder of OSV's archives, from the caller's folder. By default, OSV's API is asked."`
}

// Scan finds the advisories of every locked package.
func (s supplyService) Scan(ctx context.Context, caller Caller, in ScanInput) (scan.Report, error) {
	inventory, err := project.TakeInventory(ctx, s.request(caller), false)
	if err != nil {
		return scan.Report{}, err
	}
	options := scan.Options{Dir: config.Canonical(caller.Dir), Now: time.Now(), Memory: s.memory()}
	options.Find = osvFor(caller).Find
	if in.Database != "" {
		dir := in.Database
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(caller.Dir, dir)
		}
		options.Find = osv.Database{Dir: dir, Cache: filepath.Join(s.Dirs.Cache, "osv")}.Find
	}
	return scan.Run(ctx, inventory, options)
}

func osvFor(caller Caller) osv.API {
	return osv.API{URL: cmp.Or(caller.Env["AURA_OSV_URL"], osv.PublicAPI)}
}

func (s supplyService) memory() scan.Memory {
	return scan.Memory(filepath.Join(s.Dirs.Cache, "osv", "scans"))
}

// Advisories are what is known of a project's servers without asking anyone.
type Advisories struct {
	Servers []scan.Recalled `json:"servers"` // those with a locked package or image
	Service string          `json:"service"` // where a scan would send their packages' names
}

// Advisories recalls the last scan of each of the caller's servers.
func (s supplyService) Advisories(ctx context.Context, caller Caller, _ struct{}) (Advisories, error) {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	if snapshot.Project == nil {
		return Advisories{}, snapshot.Problem
	}
	servers, err := s.memory().Recall(snapshot.Project.Inventory(), time.Now())
	return Advisories{Servers: servers, Service: network.Redact(osvFor(caller).URL)}, err
}

// Bill is a bill of materials, and what it lacks.
type Bill struct {
	Document sbom.Document
	Unlocked diag.List
}

// Bill describes what the committed locks hold.
func (s supplyService) Bill(ctx context.Context, caller Caller, _ struct{}) (Bill, error) {
	inventory, err := project.TakeInventory(ctx, s.request(caller), true)
	if err != nil {
		return Bill{}, err
	}
	return Bill{Document: sbom.Of(inventory, s.Version), Unlocked: inventory.Unlocked}, nil
}
