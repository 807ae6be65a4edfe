package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// InNamespace returns the words that make a command run with mounts of its own, after a shell command has set them up.
func InNamespace(t testing.TB, setup string) Network {
	t.Helper()
	words := []string{"unshare", "-rm", "sh", "-c", setup + ` && exec "$@"`, "sh"}
	if exec.CommandContext(t.Context(), words[0], append(words[1:], "true")...).Run() != nil {
		Missing(t, "a user namespace (unshare -rm)")
	}
	return words
}

// Managed has the user's commands see a folder of the test's own where aura looks for its policy.
// It returns the policy's path as the test sees it.
func (u *User) Managed() string {
	u.t.Helper()
	mounted := u.t.TempDir()
	folder, name := filepath.Split(PolicyFile)
	u.Network = InNamespace(u.t, fmt.Sprintf("mount --bind %q %q", mounted, filepath.Dir(filepath.Clean(folder))))
	return filepath.Join(mounted, filepath.Base(folder), name)
}
