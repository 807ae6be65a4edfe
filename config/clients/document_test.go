package clients

import (
	"strings"
	"testing"
)

func TestTOMLHasALimitOfItsOwn(t *testing.T) {
	text := "#" + strings.Repeat(" ", maxTOML-1)
	if _, err := parseTree("a.toml", []byte(text)); err != nil {
		t.Error(err)
	}
	if _, err := parseTree("a.toml", []byte(text+" ")); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
