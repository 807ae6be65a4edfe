package control

// callOperations are the operations that list and call tools.
func (s *Service) callOperations() []Operation { return nil }
