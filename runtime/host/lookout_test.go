package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"aura/config/home"
	"aura/runtime/host"
	"aura/testdata/harness"
)

func TestALookoutNoticesAServerThatRanBetweenTwoLooks(t *testing.T) {
	dir, auraHome := t.TempDir(), t.TempDir()
	config := fmt.Sprintf(`{"mcp": {"demo": {"command": [%q]}}}`, filepath.Join(harness.Bin(t), "fixture"))
	if err := os.WriteFile(filepath.Join(auraHome, "aura.jsonc"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	env := home.Env{"HOME": t.TempDir(), "AURA_HOME": auraHome}
	dirs, err := home.Find(env)
	if err != nil {
		t.Fatal(err)
	}
	h := host.New(host.Options{Dirs: dirs})
	defer h.Close()
	lookout := h.Lookout(dir, env)
	defer lookout.Close()

	lookout.Changed(t.Context())
	if stopped := h.Down(h.Up(t.Context(), dir, env)); stopped != 1 {
		t.Fatalf("%d servers ran", stopped)
	}
	harness.Eventually(t, "the run to be noticed", func() bool { return lookout.Changed(t.Context()) })
}
