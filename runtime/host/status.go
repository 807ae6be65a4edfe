package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/gate/toolhash"
	"aura/runtime/project"
	"aura/runtime/server/launch"
	"aura/runtime/server/launch/shellenv"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
	"aura/runtime/server/upstream/oauth"
	"aura/runtime/wire"
)

// Status is one folder's servers, and what is amiss there.
type Status struct {
	Project     string                     `json:"project"`         // empty outside any
	Policy      string                     `json:"policy,omitzero"` // the administrator's file, if one is in force
	Servers     []Server                   `json:"servers"`
	Clients     []Connected                `json:"clients"`
	Variables   map[string]shellenv.Origin `json:"variables"`        // the caller's PATH, and each variable that the config names
	Problem     string                     `json:"problem,omitzero"` // why the files give no plan, if no diagnostic says
	Stale       bool                       `json:"stale,omitzero"`   // the files are broken, and the last good plan is in use
	Diagnostics diag.List                  `json:"diagnostics"`
	Notices     []string                   `json:"notices"`
}

// Server is the status of one server, over all of its processes.
type Server struct {
	Name       string           `json:"name"`
	State      supervisor.State `json:"state"`
	PIDs       []int            `json:"pids"`
	Version    string           `json:"version"`        // the locked release, or else what it says of itself
	Tools      int              `json:"tools,omitzero"` // how many it lists, if that is known
	Scope      config.Scope     `json:"scope"`
	Unconfined bool             `json:"unconfined,omitzero"` // a process that no sandbox holds
	Problem    string           `json:"problem,omitzero"`    // with its last lines of stderr, or the command that fixes it
	Warnings   []string         `json:"warnings,omitzero"`
	Refused    []Refusal        `json:"refused,omitzero"` // Warnings or Problem has each in words
	Login      Login            `json:"login,omitzero"`
	Forbidden  *Forbidden       `json:"forbidden,omitzero"` // set when the policy is why it does not run
	Secret     string           `json:"secret,omitzero"`    // the name of one that it cannot start without

	advice []string // the ends of its messages that are for a terminal
}

// DropAdvice takes the commands out of the messages, where a page has a control that does the same.
func (s *Server) DropAdvice() {
	s.Warnings = slices.Clone(s.Warnings)
	for _, advice := range s.advice {
		s.Problem = strings.ReplaceAll(s.Problem, advice, "")
		for i, warning := range s.Warnings {
			s.Warnings[i] = strings.ReplaceAll(warning, advice, "")
		}
	}
}

func (s *Server) noteAdvice(err error) {
	if advised, ok := errors.AsType[diag.Advised](err); ok {
		s.advice = append(s.advice, advised.Advice())
	}
}

// reviewAdvice ends the messages about what waits for trust.
const reviewAdvice = "; review it with `aura trust`"

// Login is how a remote server's OAuth login stands. It is empty if there is none, and none has been asked for.
type Login string

// The states of a login.
const (
	LoginNeeded Login = "needed"
	LoginStored Login = "stored"
)

// Forbidden is what the administrator's policy does not allow of a server.
type Forbidden struct {
	Reason string `json:"reason"`
	Line   int    `json:"line"` // in the policy
}

// forbiddenBy returns nil for nil.
func forbiddenBy(refusal *config.Refusal) *Forbidden {
	if refusal == nil {
		return nil
	}
	return &Forbidden{Reason: refusal.Reason(), Line: refusal.At.Line}
}

// Connected is a client with a session in the project.
type Connected struct {
	Name      string                     `json:"name"`
	Variables map[string]shellenv.Origin `json:"variables"`
	Key       string                     `json:"-"` // of its token or person, as in [caller.Caller]
}

// Status reads a folder's files, and says what each of its servers is doing.
func (h *Host) Status(ctx context.Context, dir string, env home.Env) Status {
	return h.StatusOf(h.Look(ctx, dir, env))
}

// StatusOf is Status for files that have just been read.
func (h *Host) StatusOf(s *Snapshot) Status {
	status := Status{
		Project:     s.Plan.Project,
		Clients:     h.connected(s.Plan.Project),
		Variables:   s.Origins,
		Diagnostics: slices.Concat(s.Diagnostics, h.Misspelt(s)),
		Notices:     append(slices.Clip(s.Notices), s.Telemetry.Problems()...),
		Stale:       s.Problem != nil && s.Project != nil,
	}
	if s.Plan.Policy != nil {
		status.Policy = s.Plan.Policy.Path
	}
	_, inDiagnostics := errors.AsType[*diag.Failure](s.Problem)
	if s.Problem != nil && !inDiagnostics {
		status.Problem = s.Problem.Error()
	}
	changes, err := toolhash.Open(h.options.Dirs).Changes(s.Plan)
	if err != nil {
		status.Notices = append(slices.Clip(status.Notices), err.Error())
	}
	var heldServers, unknownCommits []string
	if s.Project != nil {
		heldServers, unknownCommits = s.Project.Held(h.ctx)
	}
	processes := h.processesByName()
	for _, server := range s.Plan.Servers {
		one := h.serverStatus(s, server, processes[server.Name])
		// Each attempt to start a held server ends in the same hold, and is no change of its state.
		notRunning := one.State == supervisor.Idle || one.State == supervisor.Starting
		if notRunning && slices.Contains(heldServers, server.Name) {
			one.State = supervisor.Idle
			held := supervisor.Held{Commits: unknownCommits}
			one.Warnings = append(one.Warnings, held.Error())
			one.noteAdvice(&held)
		}
		for _, change := range changes {
			if change.Server == server.Name {
				const withheld = "its tool %q has changed, and is withheld" + reviewAdvice
				one.Warnings = append(one.Warnings, fmt.Sprintf(withheld, change.Tool))
			}
		}
		status.Servers = append(status.Servers, one)
	}
	return status
}

// processesByName groups the processes of all projects by their server's name, leaving out those that are retiring.
func (h *Host) processesByName() map[string][]supervisor.Process {
	processes := map[string][]supervisor.Process{}
	for _, p := range h.supervisor.Status() {
		if !p.Retiring {
			name := p.Spec.Server.Name
			processes[name] = append(processes[name], p)
		}
	}
	return processes
}

// serverStatus sums up a server's processes. Those of another project's server of the same name are skipped.
func (h *Host) serverStatus(s *Snapshot, server *resolver.Server, processes []supervisor.Process) Server {
	status := Server{
		Name:       server.Name,
		State:      supervisor.Idle,
		Version:    server.Release,
		Scope:      server.Scope,
		Unconfined: server.Unconfined() || len(server.Command) > 0 && s.Plan.SandboxOff,
		advice:     []string{reviewAdvice},
	}
	switch server.Standing {
	case resolver.Disabled:
		status.State = supervisor.Disabled
		return status
	case resolver.Untrusted:
		status.State = supervisor.Untrusted
		status.Problem = server.Problem
		return status
	}

	status.Forbidden = forbiddenBy(server.RefusedBy)
	spec, failure := s.Spec(server)
	if spec != nil && spec.Kind() == launch.Remote && h.logins(spec).Has(spec) {
		status.Login = LoginStored
	}
	ours := processOf(server, s.Plan)
	var catalogue *upstream.Catalogue
	for _, p := range processes {
		if !ours(p.Spec) {
			continue
		}
		status.addProcess(p)
		catalogue = cmp.Or(catalogue, p.Catalogue)
		// The failure of a definition that nobody has any more is history.
		inUse := p.Clients > 0 || s.holds(p.Spec)
		if p.State == supervisor.Failed && inUse {
			failure = p.Err
		}
	}
	slices.Sort(status.PIDs)

	if catalogue != nil {
		status.Version = cmp.Or(status.Version, wire.Members(catalogue.Greeting.Server).Text("version"))
		status.Tools = len(catalogue.Lists[upstream.Tools].Items)
		status.Warnings = h.router.Warnings(server, catalogue)
	}
	if caveat := project.Caveat(s.Plan, server.Name); caveat != "" {
		status.Warnings = append(slices.Clip(status.Warnings), caveat)
	}
	if failure != nil {
		masker := h.masker.For(launch.Owner(server, s.Plan))
		status.addFailure(masker.Error(failure))
	}
	if spec != nil {
		status.addRefusals(h.refusalsOf(spec))
	}
	return status
}

// addProcess counts one process in: a server is running if any process is, and else starting if any is.
func (s *Server) addProcess(p supervisor.Process) {
	switch {
	case p.State == supervisor.Running:
		s.State = supervisor.Running
		if p.Err != nil { // its login has lapsed
			s.addProblem(p.Err)
		}
	case p.State == supervisor.Starting && s.State == supervisor.Idle:
		s.State = supervisor.Starting
	}
	if p.PID != 0 {
		s.PIDs = append(s.PIDs, p.PID)
	}
}

// addRefusals warns of what the sandbox has refused, unless the server's failure says that already.
func (s *Server) addRefusals(refusals []Refusal) {
	s.Refused = refusals
	for _, refusal := range refusals {
		if !strings.Contains(s.Problem, refusal.Text) {
			s.Warnings = append(slices.Clip(s.Warnings), refusal.Text)
		}
	}
}

// addFailure makes the server failed, or only warns if it runs for some other caller.
func (s *Server) addFailure(err error) {
	if s.State != supervisor.Idle {
		s.Warnings = append(s.Warnings, "it does not start for every caller: "+err.Error())
		s.noteAdvice(err)
		return
	}
	s.State = supervisor.Failed
	s.addProblem(err)
}

// addProblem says why the server cannot be used, in words and, for the causes that have one, in a field.
func (s *Server) addProblem(err error) {
	s.Problem = err.Error()
	s.noteAdvice(err)
	missing, lacks := errors.AsType[*config.MissingError](err)
	if lacks && missing.Placeholder.Source == config.FromSecret {
		s.Secret = missing.Placeholder.Name
	}
	if _, needed := errors.AsType[*oauth.LoginError](err); needed {
		s.Login = LoginNeeded
	}
	if refusal, refused := errors.AsType[*config.Refusal](err); refused {
		s.Forbidden = forbiddenBy(refusal)
	}
}
