package config

import "strings"

// Inside returns path relative to folder, if it is that folder or below it. Both are clean and absolute.
func Inside(folder, path string) (string, bool) {
	if path == folder {
		return ".", true
	}
	folder = strings.TrimSuffix(folder, "/")
	if len(path) > len(folder) && path[len(folder)] == '/' && path[:len(folder)] == folder {
		return path[len(folder)+1:], true
	}
	return "", false
}
