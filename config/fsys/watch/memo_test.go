package watch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAMemoReadsOnlyWhatMayHaveChanged(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "fresh")
	if err := os.WriteFile(fresh, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var memo Memo[int]
	reads := 0
	count := func(string) (int, error) {
		reads++
		return reads, nil
	}
	const old = "/bin/sh" // a test cannot set back a file's time of change
	for _, path := range []string{old, old, old, fresh + ".absent", fresh + ".absent"} {
		_, _ = memo.Of(path, count)
	}
	if reads != 3 {
		t.Errorf("%d reads, want one of the old file and each of the absent one", reads)
	}
	memo.remember(fresh, memo.known[old]) // as if it had been another file
	if value, _ := memo.Of(fresh, count); value != 4 {
		t.Errorf("a changed file gave the value of read %d", value)
	}
}
