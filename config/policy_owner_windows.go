package config

import "io/fs"

// belongsToRoot is never true, since Windows has no such user.
func belongsToRoot(fs.FileInfo) bool { return false }
