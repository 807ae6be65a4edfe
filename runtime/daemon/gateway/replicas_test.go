package gateway_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"aura/runtime/wire"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
	"aura/testdata/rig"
)

const givenToken = "0123456789abcdef-given"

// replica is a run of aura serve --http.
type replica struct {
	rawclient.HTTP

	server *rig.HTTPServer
}

// trustedWithToken returns a rig whose runs of aura serve --http accept givenToken.
func trustedWithToken(t *testing.T, config string) *rig.Rig {
	t.Helper()
	return rig.Trusted(t, config, "AURA_TOKENS="+givenToken+" ci")
}

func startReplica(u *rig.Rig, address string, flags ...string) *replica {
	u.T.Helper()
	server := u.ServeHTTP(address, flags...)
	return &replica{rawclient.NewHTTP(u.T, server.Origin(), givenToken), server}
}

func TestSIGTERMDrains(t *testing.T) {
	harness.SkipIfShort(t, "a drain to run its course")
	t.Parallel()
	u := trustedWithToken(t, `{"mcp": {"old": {"command": ["fixture", "-banner", "hello"], "start": "eager"}}}`)
	r := startReplica(u, "0", "--drain-delay", "3s")
	r.AwaitMetric(`aura_server_state{server="old",state="running"} 1`)
	session := r.Session()
	stream, held := session.Get(), session.Call("old__ask", elicit)
	question := member(held.Until("elicitation/create"), "id")
	slow := r.Call("old__sleep", `"ms":5000,"steps":1`)

	r.server.Terminate()
	harness.Eventually(
		t,
		"the replica not to be ready",
		func() bool { return r.At("/readyz").Get().StatusCode == http.StatusServiceUnavailable },
	)
	r.At("/healthz").Get().Is(http.StatusOK)
	session.Post(`{"jsonrpc":"2.0","id":` + question + `,"result":{"action":"decline"}}`).Is(http.StatusAccepted)
	held.Is(http.StatusOK, "decline")
	slow.Is(http.StatusOK, "slept")
	stream.Is(http.StatusOK)
	r.server.Wait()

	log := r.server.Log()
	for line := range strings.Lines(log) {
		if wire.Members([]byte(line)).Text("msg") == "" || strings.Contains(line, givenToken) {
			t.Errorf("a line of the log is %s", line)
		}
	}
	if !strings.Contains(log, `"server":"old"`) {
		t.Errorf("the server's output is not in the log:\n%s", log)
	}
}

func TestADrainGivesUpOnACallThatNeverEnds(t *testing.T) {
	t.Parallel()
	r := startReplica(trustedWithToken(t, twoServers), "127.0.0.1:0", "--no-auth", "--drain-timeout", "0.2s")
	stuck := r.With("Authorization", "").Call("old__sleep", long)
	r.server.Terminate()
	stuck.Is(http.StatusOK, "may have run")
	r.server.Wait()
}

func freeAddress() string {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	defer socket.Close()
	return socket.Addr().String()
}

// startNginx runs the documented configuration, with only its addresses changed.
func startNginx(u *rig.Rig, address string, replicas [2]*replica) rawclient.HTTP {
	t := u.T
	program, dir := harness.Program(t, "nginx", "/usr/sbin/nginx"), t.TempDir()
	documented := string(must(os.ReadFile(filepath.Join(harness.Root(), "docs", "deploy", "nginx.conf"))))
	config := "daemon off; master_process off; pid pid; events {} http { access_log off;"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path " + kind + ";"
	}
	config += strings.NewReplacer("127.0.0.1:8080", address, "127.0.0.1:8081", replicas[0].server.Address, "127.0.0.1:8082", replicas[1].server.Address).
		Replace(documented) +
		"}"
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	u.StartUntilEnd(exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "error.log"))
	front := rawclient.NewHTTP(t, "http://"+address, givenToken)
	harness.Eventually(t, "nginx to listen", func() bool {
		_, err := front.At("/healthz").Try(http.MethodGet, "")
		return err == nil
	})
	return front
}

func TestTwoReplicasBehindNginx(t *testing.T) {
	t.Parallel()
	u := trustedWithToken(t, twoServers)
	replicas := [2]*replica{startReplica(u, "0"), startReplica(u, "0")}
	front := startNginx(u, freeAddress(), replicas)

	processes := func(c rawclient.HTTP) int {
		seen := map[string]bool{}
		for range 6 {
			seen[member(c.Call("old__pid", "").Is(http.StatusOK, "content"), "result", "content")] = true
		}
		return len(seen)
	}
	if stateless, session := processes(front), processes(front.Session()); stateless != 2 || session != 1 {
		t.Fatalf("stateless calls reached %d processes and a session's %d; want 2 and 1", stateless, session)
	}
	if files := must(filepath.Glob(filepath.Join(u.Aura, "*", "audit", "audit-*.jsonl"))); len(files) != 2 {
		t.Errorf("the audit's files are %v; want one for each replica", files)
	}
	// A stateless server's question is asked through one replica and answered through the other.
	state := member(front.Call("new__ask", elicit).Is(http.StatusOK, "input_required"), "result", "requestState")
	front.Ask("tools/call", calling("new__ask", elicit)+`,"inputResponses":{"it":{"action":"decline"}},"requestState":`+state).
		Is(http.StatusOK, "decline")

	var answered atomic.Int64
	var over atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer over.Store(true)
	for worker := range 4 {
		load.Go(func() {
			for ; !over.Load(); answered.Add(1) {
				text := fmt.Sprintf("worker %d at %d", worker, answered.Load())
				c, body := front.Stateless(
					"tools/call",
					calling([]string{"old", "new"}[worker%2]+"__sleep", fmt.Sprintf(`"ms":20,"text":%q`, text)),
				)
				answer, err := c.Try(http.MethodPost, body)
				var got []byte
				if err == nil {
					got, err = io.ReadAll(answer.Lines)
				}
				if !strings.Contains(string(got), text) {
					t.Errorf("a call failed in the rolling restart: %v %s", err, got)
				}
			}
		})
	}
	progress := func() {
		goal := answered.Load() + 20
		harness.Eventually(t, "more calls", func() bool { return answered.Load() > goal })
	}
	for _, r := range replicas {
		progress()
		r.server.Terminate()
		r.server.Wait()
		progress()
		startReplica(u, r.server.Address)
	}
	progress()
}
