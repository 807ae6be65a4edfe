package control

// permissionOperations are the operations for rules, approvals and the audit.
func (s *Service) permissionOperations() []Operation {
	return []Operation{
		define(s.Approvals, Operation{Name: "approvals", Needs: Owner, ReadOnly: true, Summary: "List the calls that wait for the user, of every project."}),
		define(s.Approve, Operation{Name: "approve", Needs: Owner, Summary: "Let a waiting call run, and perhaps all later ones."}),
		define(s.Deny, Operation{Name: "deny", Needs: Owner, Summary: "Refuse a waiting call."}),
		define(s.SetPermission, Operation{Name: "permissions_set", Needs: Owner, Summary: "Allow, ask for or deny the tools that match a glob."}),
		define(s.SetMode, Operation{Name: "permissions_mode", Needs: Owner, Summary: "Set what happens to a call that no rule covers."}),
		define(s.Forget, Operation{Name: "permissions_forget", Needs: Owner, Summary: "Remove remembered approvals."}),
		define(s.Audit, Operation{
			Name: "audit", Toolset: "audit", Needs: Read, ReadOnly: true,
			Summary: "Query the record of this project's tool calls: who called what, with which arguments, whether it ran, and its result.",
		}),
	}
}
