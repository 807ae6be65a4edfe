package control

import "aura/config/home"

// Service carries the operations out.
type Service struct {
	Dirs    home.Dirs
	Version string
}
