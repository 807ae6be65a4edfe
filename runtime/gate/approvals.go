package gate

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"aura/config"
	"aura/config/fsys/atomicfile"
	"aura/config/home"
	"aura/resolver"
)

// Approval is a remembered "always". It lapses when its server's definition changes.
type Approval struct {
	Repository string    `json:"repository,omitempty"` // empty for a server of the global file
	Server     string    `json:"server"`
	Digest     string    `json:"digest"`
	Tool       string    `json:"tool,omitempty"` // by the server's own name; empty for all of its tools
	Time       time.Time `json:"time"`
	// User is the token or the person whose client gave the answer, and for whom alone it holds. Empty is the owner.
	User    string `json:"user,omitempty"`
	UserKey string `json:"userKey,omitempty"`
}

// owner is one definition of one server.
type owner struct{ repository, server, digest string }

// ownerOf ties a project's server to its repository, because the same command is other code in another.
func ownerOf(plan *resolver.Plan, server *resolver.Server) owner {
	if server.Scope == config.Global {
		return owner{"", server.Name, server.Digest}
	}
	return owner{repositoryOf(plan), server.Name, server.Digest}
}

func repositoryOf(plan *resolver.Plan) string {
	if plan.Repository != "" {
		return plan.Repository
	}
	return plan.Project
}

func (a Approval) owner() owner { return owner{a.Repository, a.Server, a.Digest} }

// Concerns reports whether the approval was given for the plan's repository or for a global server.
func (a Approval) Concerns(plan *resolver.Plan) bool {
	return a.Repository == "" || a.Repository == repositoryOf(plan)
}

// Lapsed reports whether the plan has the approval's server under another definition, or not at all.
func (a Approval) Lapsed(plan *resolver.Plan) bool {
	isOwner := func(server *resolver.Server) bool { return ownerOf(plan, server) == a.owner() }
	return !slices.ContainsFunc(plan.Servers, isOwner)
}

// Approvals is the user's file of remembered approvals, which any process may change.
type Approvals struct {
	file atomicfile.State[[]Approval]

	mu     sync.Mutex
	loaded os.FileInfo // the file as it was when index was made
	index  map[covered]bool
}

// covered is what one approval covers. An empty tool stands for all of the server's.
type covered struct {
	userKey string
	owner   owner
	tool    string
}

const approvalsVersion = 2

// formatOf returns the lowest format that can hold the approvals. A reader of format 1 knows no users, and would take
// one user's approval for everybody's.
func formatOf(all []Approval) int {
	if slices.ContainsFunc(all, func(a Approval) bool { return a.UserKey != "" }) {
		return approvalsVersion
	}
	return 1
}

// goesBy reports whether the answers of the user with this key hold for u. The owner's hold for the owner's tokens too.
func (u user) goesBy(key string) bool { return key == u.key || key == "" && !u.signedIn }

// OpenApprovals returns the approvals under dirs.
func OpenApprovals(dirs home.Dirs) *Approvals {
	path := filepath.Join(dirs.State, "approvals.json")
	return &Approvals{file: atomicfile.State[[]Approval]{Path: path, Version: approvalsVersion, Needs: formatOf}}
}

// Path is the file that holds them.
func (a *Approvals) Path() string { return a.file.Path }

// List returns them all, oldest first.
func (a *Approvals) List() ([]Approval, error) { return a.file.Read() }

// Remember approves a tool, or all of its server's, from now on and in the owner's name.
func (a *Approvals) Remember(tool *Tool, wholeServer bool) error {
	return a.remember(user{}, tool, wholeServer)
}

func (a *Approvals) remember(by user, tool *Tool, wholeServer bool) error {
	whose := tool.owner.Value()
	approval := Approval{
		Repository: whose.repository,
		Server:     whose.server,
		Digest:     whose.digest,
		Tool:       tool.Name,
		Time:       time.Now().UTC().Truncate(time.Second),
		User:       by.name,
		UserKey:    by.key,
	}
	if wholeServer {
		approval.Tool = ""
	}
	superseded := func(old Approval) bool {
		return old.UserKey == by.key && old.owner() == whose && (wholeServer || old.Tool == approval.Tool)
	}
	return a.update(func(all []Approval) []Approval { return append(slices.DeleteFunc(all, superseded), approval) })
}

// Forget removes those that pick chooses, and returns them.
func (a *Approvals) Forget(pick func(Approval) bool) (forgotten []Approval, err error) {
	err = a.update(func(all []Approval) []Approval {
		return slices.DeleteFunc(all, func(approval Approval) bool {
			picked := pick(approval)
			if picked {
				forgotten = append(forgotten, approval)
			}
			return picked
		})
	})
	return forgotten, err
}

func (a *Approvals) update(change func([]Approval) []Approval) error {
	return a.file.Update(func(all *[]Approval) error {
		*all = change(*all)
		return nil
	})
}

// covers looks at the file each time, so that forgetting takes effect at once in every process.
// A file that cannot be read approves nothing, and `aura permissions` says why.
func (a *Approvals) covers(who user, owner owner, tool string) bool {
	info, err := os.Stat(a.file.Path)
	if err != nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !unchanged(a.loaded, info) {
		all, _ := a.file.Read()
		a.loaded = info
		a.index = make(map[covered]bool, len(all))
		for _, approval := range all {
			a.index[covered{approval.UserKey, approval.owner(), approval.Tool}] = true
		}
	}
	return slices.ContainsFunc([]string{who.key, ""}, func(key string) bool {
		approved := a.index[covered{key, owner, tool}] || a.index[covered{key, owner, ""}]
		return approved && who.goesBy(key)
	})
}

func unchanged(before, now os.FileInfo) bool {
	if before == nil || !os.SameFile(before, now) {
		return false
	}
	return before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}
