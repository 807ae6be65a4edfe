package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAPollNoticesASaveThatIsUndone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("good")
	var watcher Watcher
	set := watcher.NewSet(func() {})
	defer set.Close()
	watcher.mu.Lock()
	set.setPolling([]string{Literal(path)})
	watcher.mu.Unlock()
	if !set.Missed() || set.Missed() {
		t.Fatal("the first look, and no other, should report a change")
	}

	time.Sleep(20 * time.Millisecond) // the file system's clock moves in steps
	save("broken")
	save("good")
	if !set.Missed() {
		t.Error("the two saves went unnoticed")
	}
}
