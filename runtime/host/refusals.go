package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"aura/config"
	"aura/config/network"
	"aura/runtime/project"
	"aura/runtime/server/launch"
	"aura/runtime/server/sandbox"
	"aura/runtime/server/upstream"
)

// maxRefusals is how many are remembered for one server. Its log has the earlier ones.
const maxRefusals = 8

// Refusal is something that the sandbox has kept from a server.
type Refusal struct {
	sandbox.Denial

	Fact    string `json:"fact"`             // what was refused, in words
	Command string `json:"command,omitzero"` // what the user can run to allow it; empty if it is Barred
	Barred  string `json:"barred,omitzero"`  // why aura offers no grant of it
	Text    string `json:"text"`             // all of the above, as a warning or a failure has it

	last time.Time
}

func factOf(denial sandbox.Denial, private bool) string {
	what := map[sandbox.Kind]string{sandbox.Read: "reading ", sandbox.Write: "writing "}[denial.Kind] + denial.Item
	switch {
	case denial.Item == "":
		what = "all use of the network"
	case private:
		what += ", which leads to a private address"
	}
	return upstream.SandboxRefused + what
}

// advised adds what the user can do about a refusal, under the policy that holds for a server now.
func (r Refusal) advised(spec *launch.Spec) Refusal {
	r.Barred = cmp.Or(r.Barred, barredByPolicy(r.Denial, spec.Policy))
	if r.Barred != "" {
		r.Text = r.Fact + "; " + r.Barred
		return r
	}
	r.Command = grantCommand(spec, r.Denial)
	r.Text = fmt.Sprintf("%s; to allow it, the user can run `%s`", r.Fact, r.Command)
	return r
}

// refusals holds the latest ones of each server, by the path of its log. The zero value is ready.
type refusals struct {
	mu      sync.Mutex
	servers map[string]refused
	running map[*sandbox.Confined]string // the server of each confined process
}

// follow notes a server's process, until stop is called.
func (r *refusals) follow(server string, confined *sandbox.Confined) (stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil {
		r.running = map[*sandbox.Confined]string{}
	}
	r.running[confined] = server
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, confined)
	}
}

// flush waits for the refusals that are on their way, which a server's own error could otherwise overtake.
func (r *refusals) flush(server string) {
	r.mu.Lock()
	running := maps.Clone(r.running)
	r.mu.Unlock()
	for confined, owner := range running {
		if owner == server {
			confined.Flush()
		}
	}
}

type refused struct {
	definition string // a Spec.CatalogueKey, so that a grant clears the list
	list       []Refusal
}

// add records a refusal, and reports whether it is new.
func (r *refusals) add(server, definition string, refusal Refusal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var before []Refusal
	if r.servers[server].definition == definition {
		before = r.servers[server].list
	}
	others := slices.DeleteFunc(slices.Clone(before), func(old Refusal) bool { return old.Denial == refusal.Denial })
	isNew := len(others) == len(before)
	if r.servers == nil {
		r.servers = map[string]refused{}
	}
	kept := others[max(0, len(others)-maxRefusals+1):]
	r.servers[server] = refused{definition, append(kept, refusal)}
	return isNew
}

// of returns a list that is never changed.
func (r *refusals) of(server, definition string) []Refusal {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.servers[server].definition != definition {
		return nil
	}
	return r.servers[server].list
}

func (h *Host) refusalsOf(spec *launch.Spec) []Refusal {
	var advised []Refusal
	for _, refusal := range h.refusals.of(h.logPath(spec), spec.CatalogueKey) {
		advised = append(advised, refusal.advised(spec))
	}
	return advised
}

// refuseHost records a connection that the sandbox has refused.
func (h *Host) refuseHost(spec *launch.Spec, refusal network.Refusal) {
	h.refuse(spec, sandbox.Denial{Kind: sandbox.Network, Item: refusal.Item()}, refusal.Reason == network.Private)
}

// refuse records a denial for status, and in the server's log. A private one is of a granted host that leads to a
// private address.
func (h *Host) refuse(spec *launch.Spec, denial sandbox.Denial, private bool) {
	refusal := Refusal{Denial: denial, last: time.Now()}
	refusal.Item = h.masker.For(spec.Owner).String(denial.Item)
	refusal.Fact = factOf(refusal.Denial, private)
	if !mayAdvise(denial, spec.Project, h.options.Dirs) {
		refusal.Barred = "a grant of that could give away credentials or control of this machine"
	}
	if h.refusals.add(h.logPath(spec), spec.CatalogueKey, refusal) {
		h.logNote(spec, refusal.advised(spec).Text)
		h.announce()
	}
}

// explain says what the sandbox has refused a server since a time, given the text of its failure. It may be empty.
func (h *Host) explain(spec *launch.Spec, complaint string, since time.Time) string {
	if spec.Access == nil || spec.Kind() != launch.Process {
		return ""
	}
	h.refusals.flush(h.logPath(spec))
	request := sandbox.Request{
		Dir:     spec.Dir,
		Project: spec.Project,
		Access:  *spec.Access,
		Data:    spec.Data,
		Dirs:    h.options.Dirs,
	}
	if denial, found := sandbox.Diagnose(request, complaint); found {
		h.refuse(spec, denial, false)
	}
	var lines []string
	for _, refusal := range h.refusalsOf(spec) {
		// A program that remembers a failed lookup does not try again, but still names the host.
		named := refusal.Kind == sandbox.Network && refusal.Item != "" && strings.Contains(complaint, refusal.Item)
		if named || !refusal.last.Before(since) {
			lines = append(lines, refusal.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// grantCommand returns the command that allows a denial. A path in the project is given from the project's folder.
func grantCommand(spec *launch.Spec, denial sandbox.Denial) string {
	item := project.ShellQuote(denial.Item)
	if denial.Item == "" {
		item = "HOST"
	}
	if name, inside := config.Inside(spec.Project, denial.Item); inside && spec.Server.Scope != config.Global {
		item = project.ShellQuote("./" + strings.TrimSuffix(name, "."))
		if spec.Caller.Plan.Folder != spec.Project {
			item = project.ShellQuote(denial.Item)
		}
	}
	return fmt.Sprintf("aura mcp grant %s --%s %s", project.ShellQuote(spec.Server.Name), denial.Kind, item)
}
