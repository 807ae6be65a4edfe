// Package control holds aura's operations, each written once with its input and the capability that it needs.
// The CLI, the HTTP API, /internal/mcp and the dashboard are faces on its table.
package control

import (
	"cmp"

	"aura/config/diag"
)

// Table holds every operation, by subject. Each subject's file declares its operations at the top, and a new one is
// a field and a row there.
type Table struct {
	Discovery    DiscoveryOps
	Audit        AuditOps
	Servers      ServerOps
	Sandbox      SandboxOps
	Processes    ProcessOps
	Doctor       DoctorOps
	Tools        ToolOps
	Config       ConfigOps
	Trust        TrustOps
	Packages     PackageOps
	Marketplaces MarketplaceOps
	Trials       TrialOps
	Secrets      SecretOps
	Approvals    ApprovalOps
	Permissions  PermissionOps
	Policy       PolicyOps
	Tokens       TokenOps
	Logins       LoginOps
	Imports      ImportOps
	Clients      ClientOps
	Data         DataOps
	Dashboard    DashboardOps
	Supply       SupplyOps

	served []Operation // those that the API and /internal/mcp reach by name
}

// Table returns the operations, bound to this service.
func (s *Service) Table() *Table {
	t := new(Table)
	t.Discovery = discoveryService{s}.operations(t)
	t.Audit = auditService{s}.operations(t)
	t.Servers = serverService{s}.operations(t)
	t.Sandbox = sandboxService{s}.operations(t)
	t.Processes = processService{s}.operations(t)
	t.Doctor = doctorService{s}.operations(t)
	t.Tools = toolService{s}.operations(t)
	t.Config = configService{s}.operations(t)
	t.Trust = trustService{s}.operations(t)
	t.Packages = packageService{s}.operations(t)
	t.Marketplaces = marketplaceService{s}.operations(t)
	t.Trials = trialService{s}.operations()
	t.Secrets = secretService{s}.operations(t)
	t.Approvals = approvalService{s}.operations(t)
	t.Permissions = permissionService{s}.operations(t)
	t.Policy = policyService{s}.operations(t)
	t.Tokens = tokenService{s}.operations(t)
	t.Logins = loginService{s}.operations(t)
	t.Imports = importService{s}.operations()
	t.Clients = clientService{s}.operations()
	t.Data = dataService{s}.operations()
	t.Dashboard = dashboardService{s}.operations(t)
	t.Supply = supplyService{s}.operations(t)
	// No command uses these, so they need no field.
	runService{s}.operations(t)
	knowledgeService{s}.operations(t)
	skillService{s}.operations(t)
	return t
}

// Operations returns the rows that can be invoked by name.
func (s *Service) Operations() []Operation { return s.Table().served }

// Operation returns one row of the table.
func (s *Service) Operation(name string) (Operation, error) {
	var names []string
	for _, op := range s.Operations() {
		if op.Name == name {
			return op, nil
		}
		names = append(names, op.Name)
	}
	next := cmp.Or(diag.DidYouMean(name, names), "/api/v1/openapi.json lists them")
	return Operation{}, Errorf(NotFound, "there is no operation %q; %s", name, next)
}
