package control

// trustOperations are the operations that check, lock, install and trust.
func (s *Service) trustOperations() []Operation { return nil }
