package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"aura/config"
	"aura/config/clients"
	"aura/config/fsys/reserve"
	"aura/marketplace/store"
	"aura/resolver"
	"aura/runtime/daemon/socket"
	"aura/runtime/host"
	"aura/runtime/project"
	"aura/runtime/server/launch"
	"aura/runtime/server/process"
	"aura/runtime/server/sandbox"
)

// DoctorOps check this machine.
type DoctorOps struct {
	Examine Op[struct{}, Examination]
}

type doctorService struct{ *Service }

func (s doctorService) operations(t *Table) DoctorOps {
	return DoctorOps{
		Examine: add(t, s.Doctor, Operation{
			Name:     "doctor",
			Summary:  "Find what keeps the project's servers from running on this machine.",
			Needs:    Owner,
			ReadOnly: true,
			Runs:     InDaemonOrHere,
		}),
	}
}

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Fine    Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "error"
)

// Finding is the outcome of one check. The message of one that is not fine says how to fix it.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	Message string  `json:"message"`
}

// Examination is what doctor found.
type Examination struct {
	Healthy  bool      `json:"healthy"` // no finding is an error
	Findings []Finding `json:"findings"`
}

func (e *Examination) addf(verdict Verdict, subject, format string, args ...any) {
	e.Findings = append(e.Findings, Finding{verdict, subject, fmt.Sprintf(format, args...)})
	e.Healthy = e.Healthy && verdict != Fault
}

// Doctor checks what validate leaves out because it depends on the machine. It starts no server.
func (s doctorService) Doctor(ctx context.Context, caller Caller, _ struct{}) (Examination, error) {
	snapshot := s.Host.Look(ctx, caller.Dir, caller.Env)
	status := s.Host.StatusOf(snapshot)
	e := Examination{Healthy: true}
	e.policy(snapshot.Plan.Policy)
	e.files(status)
	for _, server := range status.Servers {
		s.examineServer(ctx, &e, snapshot, server)
	}
	s.examineCost(&e, snapshot)
	s.examineDisk(&e)
	s.examineDaemon(&e, caller)
	s.examineOrphans(&e, caller)
	s.examineSharedData(&e, snapshot)
	s.examineClients(&e, caller)
	return e, nil
}

func (s doctorService) examineClients(e *Examination, caller Caller) {
	wired := clients.Wired(config.Load(caller.Dir, s.Dirs), caller.Env)
	for _, w := range wired {
		if w.Problem != "" {
			e.addf(Warning, w.Client, "%q in %s: %s", w.Entry, w.File, w.Problem)
		} else {
			e.addf(Fine, w.Client, "wired in %s", w.File)
		}
	}
	if len(wired) == 0 {
		e.addf(Warning, "clients", "none is wired to aura; run `aura connect CLIENT`")
	}
}

// examineDisk writes where the audit is kept, since a call that cannot be recorded is refused.
func (s doctorService) examineDisk(e *Examination) {
	err := reserve.Check(s.Dirs.State)
	switch {
	case reserve.Full(err):
		e.addf(
			Fault,
			"disk",
			"the disk that holds %s is full, so calls cannot be recorded and are refused; free some space",
			s.Dirs.State,
		)
	case err != nil:
		e.addf(Fault, "disk",
			"calls cannot be recorded and are refused: %v; make that folder writable, or set AURA_HOME", err)
	}
}

func (e *Examination) files(status host.Status) {
	for _, d := range status.Diagnostics {
		e.addf(
			Verdict(d.Severity),
			"config",
			"%s: %s; %s",
			d.Position,
			d.Message,
			cmp.Or(d.Hint, "run `aura validate`"),
		)
	}
	switch {
	case status.Problem != "":
		e.addf(Fault, "config", "%s", status.Problem)
	case status.Project == "":
		e.addf(Warning, "config", "this folder is in no project; `aura init` starts one")
	case len(status.Diagnostics) == 0:
		e.addf(Fine, "config", "the project is %s", status.Project)
	}
	for _, notice := range status.Notices {
		e.addf(Warning, "config", "%s", notice)
	}
}

func (s doctorService) examineServer(
	ctx context.Context,
	e *Examination,
	snapshot *host.Snapshot,
	status host.Server,
) {
	server, before := snapshot.Plan.Server(status.Name), len(e.Findings)
	spec, err := snapshot.Spec(server)
	if server.Standing == resolver.Disabled {
		e.addf(Fine, server.Name, "disabled")
		return
	}
	var faults []error
	masker := s.Host.Gate.Masker()
	if failure, ok := errors.AsType[*launch.Error](err); ok {
		faults = failure.Faults
	} else if len(spec.Command) > 0 {
		masker = masker.For(spec.Owner)
		faults = slices.DeleteFunc(s.commandFaults(ctx, spec), func(err error) bool { return err == nil })
	}
	for _, fault := range faults {
		e.addf(Fault, server.Name, "%v", masker.Error(fault))
	}
	if len(faults) == 0 && status.Problem != "" {
		e.addf(Fault, server.Name, "%s\nonce that is fixed, run `aura mcp restart %s`", status.Problem, server.Name)
	}
	if spec != nil {
		s.examineSupplies(ctx, e, spec)
	}
	for _, warning := range status.Warnings {
		e.addf(Warning, server.Name, "%s", warning)
	}
	if len(e.Findings) == before {
		e.addf(Fine, server.Name, "%s", status.State)
	}
}

// commandFaults checks all that a process needs in order to start. Those that pass are nil.
func (s doctorService) commandFaults(ctx context.Context, spec *launch.Spec) []error {
	faults := []error{s.findProgram(spec), process.CheckFolder(spec.Dir)}
	if script := spec.Script(); script != "" && spec.Server.Use == "" {
		if _, err := os.Stat(script); errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, fmt.Errorf(`its script %s does not exist; build it, or correct "command"`, script))
		}
	}
	if spec.Access != nil {
		faults = append(faults, sandbox.Try(ctx, s.Dirs, *spec.Access))
	}
	return faults
}

// findProgram fails if the program that starts a server is missing. uv and go are needed only to install one.
func (s doctorService) findProgram(spec *launch.Spec) (err error) {
	programs := []string{spec.Command[0].Reveal()}
	switch tree := spec.Server.Package; {
	case tree == nil || tree.Source == "":
	case tree.Source == store.OCI:
		programs = tree.Engines()
	default:
		owner := project.OwnerOf(spec.Server, spec.Access == nil)
		if _, installed := store.Open(s.Dirs, spec.Caller.Env).Find(tree, owner); installed {
			return nil
		}
	}
	for _, program := range slices.Backward(programs) { // the last error is then about the preferred one
		if _, err = process.Find(program, spec.Env["PATH"].Reveal(), spec.Dir); err == nil {
			break
		}
	}
	return err
}

// examineSupplies finds what would delay a server, or stop its login.
func (s doctorService) examineSupplies(ctx context.Context, e *Examination, spec *launch.Spec) {
	server := spec.Server
	if server.Unpinned {
		e.addf(Warning, server.Name, "no lock holds it yet; run `aura lock`")
	} else if server.Package != nil {
		s.examinePackage(ctx, e, spec)
	}
	if port := server.OAuth.CallbackPort; port != 0 {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			e.addf(
				Warning,
				server.Name,
				`port %d, which its login needs, is taken; end the program that has it, or change "callbackPort"`,
				port,
			)
		} else {
			_ = listener.Close()
		}
	}
}

func (s doctorService) examineDaemon(e *Examination, caller Caller) {
	switch d := s.Daemon; {
	case d == nil:
		listener, err := socket.OpenPort(caller.Env)
		if err != nil {
			e.addf(Fault, "daemon", "HTTP and the dashboard will not work: %v", err)
			return
		}
		_ = listener.Close()
		e.addf(Fine, "daemon", "not running; it starts when it is needed")
	case d.Problem != "":
		e.addf(Fault, "daemon", "HTTP and the dashboard do not work: %s", d.Problem)
	default:
		e.addf(Fine, "daemon", "pid %d, %s", d.PID, d.URL)
	}
}

// examineSharedData names the global servers whose data every project can still read.
func (s doctorService) examineSharedData(e *Examination, snapshot *host.Snapshot) {
	for _, spec := range snapshot.Specs() {
		if own := launch.OwnData(spec.Server, snapshot.Plan, s.Dirs); spec.Data != "" && spec.Data != own {
			e.addf(Warning, spec.Server.Name, "all projects share its data, in %s\n"+
				"to split it, run `aura down --all` and move that folder away; this project will then use %s", spec.Data, own)
		}
	}
}

// examineOrphans names what is left of projects that are gone. Trust and approvals alone are not worth a warning.
func (s doctorService) examineOrphans(e *Examination, caller Caller) {
	orphans, err := dataService(s).Orphans(caller)
	if err != nil {
		e.addf(Fault, "data", "%v", err)
	}
	for _, o := range orphans {
		if o.Secrets > 0 || o.Tokens > 0 || o.Knowledge || o.Data {
			e.addf(Warning, "data", "the project that was at %s is gone, and has left %s\n"+
				"if it has moved, run `aura status` there; `aura data adopt` gives it to a new clone, and `aura data free` deletes it",
				o.Name, strings.Join(o.Holds(), ", "))
		}
	}
}
