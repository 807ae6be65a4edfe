package control

// assistantOperations are the operations that combine others for an assistant.
func (s *Service) assistantOperations() []Operation { return nil }
