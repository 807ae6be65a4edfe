package gateway_test

import (
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"aura/testdata/harness"
)

// The provider starts after the replicas, so they also have to get over its being down.
func TestTwoPeopleSignInThroughNginx(t *testing.T) {
	t.Parallel()
	node, script := harness.Program(t, "node"), filepath.Join(harness.Modules(t), "..", "signon.mjs")
	u := trustedWithToken(t, withRoles)
	front := freeAddress()
	_, port, _ := net.SplitHostPort(freeAddress())
	issuer, resource := "http://127.0.0.1:"+port, "http://"+front+"/gateway/mcp"
	flags := []string{"--issuer", issuer, "--audience", resource, "--scope", "mcp"}
	replicas := [2]*replica{startReplica(u, "0", flags...), startReplica(u, "0", flags...)}
	startNginx(u, front, replicas)

	cmd := exec.CommandContext(t.Context(), node, script, issuer, resource)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s\n%s%s", err, &stderr, replicas[0].server.Log(), replicas[1].server.Log())
	}
	for _, r := range replicas {
		if !strings.Contains(r.server.Log(), `"person":"alice@acme.example"`) {
			t.Errorf("a replica never saw alice:\n%s", r.server.Log())
		}
	}

	callers := map[string]bool{}
	for _, record := range u.Audit() {
		callers[record.User+" "+record.Tool] = true
	}
	if !callers["alice@acme.example old__pid"] || !callers["bob@acme.example new__echo"] {
		t.Errorf("the audit has %v", callers)
	}

	// The logs, the audit and all that the server old was sent are files below this folder.
	signatures := strings.Fields(string(out[strings.Index(string(out), "signatures:"):]))[1:]
	_ = filepath.WalkDir(filepath.Dir(u.Project), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, _ := os.ReadFile(path)
		for _, signature := range signatures {
			if strings.Contains(string(content), signature) {
				t.Errorf("a person's token is in %s", path)
			}
		}
		return nil
	})
}
