// Package rig is a user's project with aura behind it: the built program, or a host in the test's own process.
package rig

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aura/config/home"
	"aura/runtime/caller"
	"aura/runtime/control"
	"aura/runtime/gate/audit"
	"aura/runtime/host"
	"aura/runtime/router"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

// A Rig drives aura for one user. A package's tests embed it to add what only they need.
type Rig struct {
	*harness.User

	T    *testing.T
	Host *host.Host // nil until StartHost
}

// New returns the rig of a new user, whose project has no config.
func New(t *testing.T) *Rig {
	t.Helper()
	return For(t, harness.NewUser(t))
}

// For returns a rig for a user who already exists.
func For(t *testing.T, user *harness.User) *Rig { return &Rig{User: user, T: t} }

// Trusted returns the rig of a new user who has trusted this aura.jsonc, and has these further variables.
func Trusted(t *testing.T, config string, env ...string) *Rig {
	t.Helper()
	r := New(t)
	r.Env = append(r.Env, env...)
	r.Write("aura.jsonc", config)
	r.Run("trust", "--yes")
	return r
}

// Decode reads JSON, which must be valid.
func Decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func (r *Rig) check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Fails runs aura, which must exit 1, and returns all that it printed.
func (r *Rig) Fails(args ...string) string {
	r.T.Helper()
	cmd := r.Command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		r.T.Fatalf("aura %s: %s\n%s", args, cmd.ProcessState, out)
	}
	return string(out)
}

// Shell runs a script in the project, and returns all that it printed.
func (r *Rig) Shell(script string) string {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = r.Project, r.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Status returns what "aura status" reports.
func (r *Rig) Status() control.Status {
	r.T.Helper()
	return Decode[control.Status](r.T, r.Run("status", "--json"))
}

// Approvals returns what "aura approve" lists.
func (r *Rig) Approvals() control.Approvals {
	r.T.Helper()
	return Decode[control.Approvals](r.T, r.Run("approve", "--json"))
}

// Audit returns the project's audit records.
func (r *Rig) Audit() []audit.Record {
	r.T.Helper()
	var records []audit.Record
	for line := range strings.Lines(r.Run("audit", "--json")) {
		records = append(records, Decode[audit.Record](r.T, line))
	}
	return records
}

// Token makes a bearer token, given further flags of "aura token create".
func (r *Rig) Token(name string, flags ...string) string {
	r.T.Helper()
	return strings.TrimSpace(r.Run(append([]string{"token", "create", name}, flags...)...))
}

// DaemonURL starts the daemon if need be, and returns its origin.
func (r *Rig) DaemonURL() string {
	r.T.Helper()
	r.Run("tools")
	return rawclient.At[string]([]byte(r.Run("status", "--json")), "daemon", "url")
}

// Dirs returns the user's folders.
func (r *Rig) Dirs() home.Dirs {
	r.T.Helper()
	dirs, err := home.Find(home.ParseEnv(r.Env))
	r.check(err)
	dirs.Policy = harness.PolicyFile
	return dirs
}

// StartHost runs a host in this process until the test ends. Calling it again is like restarting the daemon.
func (r *Rig) StartHost(version string) {
	r.T.Helper()
	if r.Host == nil {
		r.T.Cleanup(func() { r.Host.Close() })
	} else {
		r.Host.Close()
	}
	r.Host = host.New(host.Options{Dirs: r.Dirs(), Version: version})
}

// Open opens a session of the host in this process.
func (r *Rig) Open(options router.SessionOptions) (*router.Session, error) {
	return r.Host.Open(r.T.Context(), caller.Caller{Dir: r.Project, Env: home.ParseEnv(r.Env)}, options)
}

// Dial returns a client of the host in this process, which has not greeted it yet.
func (r *Rig) Dial(version, capabilities string, caller router.SessionOptions) *rawclient.Client {
	r.T.Helper()
	session, err := r.Open(caller)
	r.check(err)
	ours, theirs := net.Pipe()
	go session.Serve(theirs)
	return rawclient.Connect(r.T, ours, ours, version, capabilities)
}
