package control

// marketplaceOperations are the operations that read marketplaces and keep secrets.
func (s *Service) marketplaceOperations() []Operation { return nil }
