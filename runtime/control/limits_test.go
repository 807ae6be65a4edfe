package control

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"
)

func TestTheOldestResultsGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all runs
		var ids []string
		result := make(jsontext.Value, 8<<20)
		for range 17 {
			started, _ := all.start(
				t.Context(),
				"me",
				"tool",
				func(context.Context) (jsontext.Value, error) { return result, nil },
			)
			ids = append(ids, started.ID)
			synctest.Wait()
		}
		if _, err := all.find("me", ids[0]); err == nil || !strings.Contains(err.Error(), "128 MiB") {
			t.Errorf("the oldest gives %v", err)
		}
		if _, err := all.find("me", ids[1]); err != nil {
			t.Error(err)
		}
	})
}
