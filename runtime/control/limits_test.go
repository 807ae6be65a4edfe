package control

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"
)

func TestWhoeverHoldsTheMostLosesTheirOldestResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all runs
		var ids []string
		result := make(jsontext.Value, 8<<20)
		call := func(context.Context) (jsontext.Value, error) { return result, nil }
		others, _ := all.start(t.Context(), "other", "tool", call)
		for range 16 {
			synctest.Wait()
			started, _ := all.start(t.Context(), "me", "tool", call)
			ids = append(ids, started.ID)
		}
		synctest.Wait()
		if _, err := all.find("other", others.ID); err != nil {
			t.Error(err)
		}
		if _, err := all.find("me", ids[0]); err == nil || !strings.Contains(err.Error(), "128 MiB") {
			t.Errorf("the oldest gives %v", err)
		}
		if _, err := all.find("me", ids[1]); err != nil {
			t.Error(err)
		}
	})
}
