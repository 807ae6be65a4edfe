package project_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aura/config"
	"aura/config/home"
	"aura/resolver"
	"aura/runtime/project"
	"aura/runtime/project/edit"
	"aura/testdata/harness"
)

// A world is one user and one git repository.
type world struct {
	*testing.T
	project.Request
}

func newWorld(t *testing.T) *world {
	t.Helper()
	top := config.Canonical(t.TempDir())
	w := &world{t, project.Request{Dir: filepath.Join(top, "repo"), Version: "1.0.0", Env: home.Env{
		"HOME": filepath.Join(
			top,
			"home",
		),
		"AURA_HOME":           filepath.Join(top, "aura"),
		"PATH":                os.Getenv("PATH"),
		"GIT_CONFIG_NOSYSTEM": "1",
	}}}
	w.write("README", "")
	w.git("init", "--quiet", "--template=", "--initial-branch=main")
	return w
}

// in is the same user in another folder.
func (w *world) in(dir string) *world {
	other := *w
	other.Dir = w.path(dir)
	return &other
}

// path takes a name from the current folder. The global file is ../aura/aura.jsonc, and the user's home is ../home.
func (w *world) path(name string) string { return filepath.Join(w.Dir, name) }

const globalFile = "../aura/aura.jsonc"

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o644))
}

// read returns "" for a file that does not exist.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

func (w *world) replace(name, old, replacement string) {
	w.Helper()
	w.contains(w.read(name), old)
	w.write(name, strings.ReplaceAll(w.read(name), old, replacement))
}

func (w *world) git(args ...string) {
	w.Helper()
	if out, err := w.tryGit(args...); err != nil {
		w.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (w *world) tryGit(args ...string) ([]byte, error) {
	w.Helper()
	cmd := exec.CommandContext(
		w.Context(),
		harness.Program(w, "git"),
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = w.Dir, w.Env.Pairs()
	return cmd.CombinedOutput()
}

func (w *world) commit() {
	w.Helper()
	w.git("add", "--all")
	w.git("commit", "--quiet", "--allow-empty", "--message=work")
}

func (w *world) plan() *resolver.Plan {
	w.Helper()
	p, err := project.Load(w.Context(), w.Request)
	w.must(err)
	w.must(p.Err())
	return p.Plan
}

// expect checks the standing of every server, given as "db:ready api:untrusted" in the order of their names.
func (w *world) expect(want string) {
	w.Helper()
	w.expectEach(want, func(s *resolver.Server) string { return string(s.Standing) })
}

// expectReleases is expect for versions.
func (w *world) expectReleases(want string) {
	w.Helper()
	w.expectEach(want, func(s *resolver.Server) string { return s.Release })
}

func (w *world) expectEach(want string, of func(*resolver.Server) string) {
	w.Helper()
	var got, problems []string
	for _, server := range w.plan().Servers {
		got, problems = append(got, server.Name+":"+of(server)), append(problems, server.Problem)
	}
	if strings.Join(got, " ") != want {
		w.Fatalf("got %v, want [%s]\nproblems: %q", got, want, problems)
	}
}

// review returns what waits for trust, as text.
func (w *world) review() (*project.Review, string) {
	w.Helper()
	review, err := project.NewReview(w.Context(), w.Request)
	w.must(err)
	var text strings.Builder
	for _, item := range review.Items {
		fmt.Fprintf(&text, "%s %s\n%s\n", item.Kind, item.Name, strings.Join(item.Diff, "\n"))
	}
	return review, text.String()
}

// trust accepts until nothing waits, and returns all that was shown.
func (w *world) trust() string {
	w.Helper()
	var shown string
	for range 4 {
		review, text := w.review()
		w.must(review.Accept(false))
		if shown += text; text == "" {
			return shown
		}
	}
	w.Fatalf("the reviews do not end:\n%s", shown)
	return ""
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	if at := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(text, part) }); at >= 0 {
		w.Fatalf("%q is in:\n%s", parts[at], text)
	}
}

func (w *world) fails(err error, parts ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("no error, want one with %q", parts)
	}
	w.contains(err.Error(), parts...)
}

func (w *world) tryLock() error {
	proposal, err := edit.Relock(w.Context(), w.Request, "")
	if err == nil {
		_, err = proposal.Commit(w.Context())
	}
	if err == nil && len(proposal.Unpinned) > 0 {
		return proposal.Unpinned[0]
	}
	return err
}

func (w *world) lock() {
	w.Helper()
	w.must(w.tryLock())
}

func (w *world) tryInstall(order edit.Order) error {
	installation, err := edit.Install(w.Context(), w.Request, order)
	if err == nil {
		_, err = installation.Finish(w.Context())
	}
	return err
}

func (w *world) install(entries ...string) {
	w.Helper()
	w.must(w.tryInstall(edit.Order{Entries: entries}))
}

func (w *world) update(names ...string) []edit.Step {
	w.Helper()
	installation, err := edit.Update(w.Context(), w.Request, edit.UpdateOrder{Names: names})
	w.must(err)
	_, err = installation.Finish(w.Context())
	w.must(err)
	return installation.Steps
}

// validate returns each diagnostic as a line.
func (w *world) validate(check project.Check) string {
	w.Helper()
	report, err := project.Validate(w.Context(), w.Request, check)
	w.must(err)
	var text strings.Builder
	for _, d := range report.Diagnostics {
		fmt.Fprintf(
			&text,
			"%s:%d: %s %s: %s; %s\n",
			strings.TrimPrefix(d.File, w.Dir+"/"),
			d.Line,
			d.Severity,
			d.Code,
			d.Message,
			d.Hint,
		)
	}
	return text.String()
}

func (w *world) valid(check project.Check) {
	w.Helper()
	if text := w.validate(check); text != "" {
		w.Fatal(text)
	}
}

// offer writes team.json, a marketplace.
func (w *world) offer(entries ...string) {
	w.Helper()
	w.write("team.json", `{"plugins":[`+strings.Join(entries, ",\n")+`]}`)
}

// entry is an entry that runs a command of its own name. A release is a version, or a whole JSON object.
func entry(name string, releases ...string) string {
	for i, release := range releases {
		if release[0] != '{' {
			releases[i] = fmt.Sprintf(`{"version":%q}`, release)
		}
	}
	return fmt.Sprintf(
		`{"id":"mcp.%s","type":"mcp","name":%[1]q,"summary":"A server.","install":{"command":%[1]q},"access":{},"versions":[%s]}`,
		name,
		strings.Join(releases, ","),
	)
}

// use writes a config that names team.json, with a server on each line from the second.
func (w *world) use(servers ...string) {
	w.Helper()
	w.write(
		"aura.jsonc",
		`{"marketplaces": {"team": "./team.json"}, "mcp": {`+"\n"+strings.Join(servers, ",\n")+"\n}}\n",
	)
}
