package control

// permissionOperations are the operations for rules, approvals and the audit.
func (s *Service) permissionOperations() []Operation { return nil }
