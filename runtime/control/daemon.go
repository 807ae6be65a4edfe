package control

// daemonOperations are the operations on running servers.
func (s *Service) daemonOperations() []Operation { return nil }
