package control

// accessOperations are the operations for tokens and logins.
func (s *Service) accessOperations() []Operation { return nil }
