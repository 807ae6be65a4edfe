package config_test

import (
	"strings"
	"testing"

	"aura/config"
)

func TestAModelSeesNoCollectorsHeaders(t *testing.T) {
	const global = `{"telemetry":{"endpoint":"https://otel.example.com","headers":{"X-Team":"plain words"}}}`
	c := config.Merge([]*config.Layer{config.ParseLayer("/home/aura.jsonc", config.Global, []byte(global))})
	want := strings.Replace(global, "plain words", "***", 1)
	if got := string(c.MaskedTree().JSON()); got != want {
		t.Errorf("a model sees %s", got)
	}
	if got := string(c.Tree().JSON()); got != global {
		t.Errorf("the user sees %s", got)
	}
}
