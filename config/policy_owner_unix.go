//go:build unix

package config

import (
	"io/fs"
	"os"
	"syscall"
)

// belongsToRoot also takes the owner of / for root, who has another number inside a user namespace.
func belongsToRoot(info fs.FileInfo) bool {
	owner := info.Sys().(*syscall.Stat_t).Uid //nolint:forcetypeassert // as on every Unix
	if owner == 0 {
		return true
	}
	top, err := os.Stat("/")
	return err == nil && owner == top.Sys().(*syscall.Stat_t).Uid //nolint:forcetypeassert // as on every Unix
}
