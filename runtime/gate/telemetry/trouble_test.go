package telemetry_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"aura/config"
	"aura/runtime/gate/audit"
	"aura/runtime/gate/telemetry"
	"aura/runtime/secret"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

func TestCollectorThatIsDownIsCaughtUpWith(t *testing.T) {
	t.Parallel()
	harness.SkipIfShort(t, "a collector")
	address, u := freeAddress(t), newUser(t)
	sendTo(u, "http://"+address, "")
	u.Run("call", "db__echo", "text=hello")
	trouble := "telemetry is not arriving at " + address
	harness.Eventually(t, "status to tell", func() bool { return strings.Contains(u.Run("status", "--json"), trouble) })
	holds(t, u.Run("doctor"), trouble)

	c := startCollectorAt(t, address)
	c.logOf(c.span("tools/call db__echo"))
	harness.Eventually(
		t,
		"status to be quiet",
		func() bool { return !strings.Contains(u.Run("status", "--json"), trouble) },
	)
}

func TestRefusalIsSaidOnceWithoutCredentials(t *testing.T) {
	t.Parallel()
	harness.SkipIfShort(t, "a batch to be sent")
	const key = "plain-words-for-the-collector"
	var shown sync.Map
	refuser := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shown.Store(r.URL.Path, r.Header.Get("X-Team"))
		http.Error(w, "who is "+r.Header.Get("X-Team"), http.StatusUnauthorized)
	}))
	t.Cleanup(refuser.Close)
	u := newUser(t, "AURA_SECRET_otel="+key)
	sendTo(u, refuser.URL, `"headers":{"X-Team":"{secret:otel}","X-Other":"{env:UNSET}"}`)
	server := u.ServeHTTP("127.0.0.1:0", "--no-auth")
	web := rawclient.NewHTTP(t, server.Origin(), "")
	lacks(t, web.Call("db__env", "").Is(200, "PATH="), key)
	harness.Eventually(t, "the log to tell", func() bool { return strings.Contains(server.Log(), "not arriving") })
	web.Call("db__echo", "").Is(200)
	server.Terminate()
	server.Wait()

	for _, path := range []string{"/v1/traces", "/v1/logs"} {
		if got, _ := shown.Load(path); got != key {
			t.Errorf("%s was shown %v", path, got)
		}
	}
	if strings.Count(server.Log(), "not arriving") != 1 {
		t.Errorf("the trouble is not said once:\n%s", server.Log())
	}
	holds(t, server.Log(), "who is ***", `without the header \"X-Other\"`)
	lacks(t, server.Log(), key)
	if records := u.Audit(); len(records) != 2 {
		t.Errorf("the audit has %+v", records)
	}
}

func TestHungCollectorHoldsNothingUp(t *testing.T) {
	t.Parallel()
	harness.SkipIfShort(t, "a flush to run out of time")
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hung.Close() // which waits for every export to be given up
	pool := telemetry.NewPool(telemetry.Options{Masker: secret.NewMasker(), Log: slog.New(slog.DiscardHandler)})
	defer pool.Close()
	destination := telemetry.Expand(config.Telemetry{Endpoint: hung.URL}, newUser(t).Dirs(), nil)
	exporter := pool.Exporter([]telemetry.Destination{destination})

	observe := exporter.Operations(nil)
	for range 10_000 {
		observe(&audit.Record{Time: time.Now(), Tool: "echo", Milliseconds: new(1.0)})
	}
	holds(t, strings.Join(exporter.Problems(), "\n"), "of the audit's records")
}
