package control

// configOperations are the operations that read and edit config files.
func (s *Service) configOperations() []Operation { return nil }
