package control

// permissionOperations are the operations for rules, approvals and the audit.
func (s *Service) permissionOperations() []Operation {
	return []Operation{
		define(s.Audit, Operation{
			Name: "audit", Toolset: "audit", Needs: Read, ReadOnly: true,
			Summary: "Query the record of this project's tool calls: who called what, with which arguments, whether it ran, and its result.",
		}),
	}
}
