package router

import "cmp"

// Name returns who the session is for, as the audit shows it.
func (s *Session) Name() string {
	if c := s.client.Load(); c != nil {
		return c.name
	}
	return cmp.Or(s.caller.Name, "stdio")
}
