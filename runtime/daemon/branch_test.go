package daemon_test

import (
	"fmt"
	"slices"
	"testing"

	"aura/runtime/server/supervisor"
	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

// newAuthor has a repository whose server runs its own script, and a stranger's branch that changes the script.
func newAuthor(t *testing.T, fields string) user {
	t.Helper()
	harness.Program(t, "git")
	u := newUser(t)
	u.configure(`"db":{"command":["sh","server.sh"]` + fields + `}`)
	u.Shell(`git init -q; echo 'exec fixture' >server.sh; git add .; git commit -qm mine; aura trust --yes`)
	u.fetchStranger()
	return u
}

// fetchStranger makes the branch "stranger" in another clone. Its server notes each start.
func (u user) fetchStranger() {
	u.T.Helper()
	u.Shell(
		`git clone -q . ~/fork; (cd ~/fork; echo 'echo $$ >>~/stranger.starts; exec fixture' >server.sh; git commit -qam theirs)
		git fetch -q ~/fork main:stranger`,
	)
}

// awaitHeld waits until the daemon has declined to start the server.
func (u user) awaitHeld() {
	u.T.Helper()
	harness.Eventually(
		u.T,
		"the server to be held",
		func() bool { return u.Shell("aura logs db | grep 'it waits' || true") != "" },
	)
}

func (u user) awaitQuestion() {
	u.T.Helper()
	harness.Eventually(
		u.T,
		"a question",
		func() bool { return u.Shell("aura approve --json | grep run_commit || true") != "" },
	)
}

func TestACheckoutUnderAConnectedClientRunsNothing(t *testing.T) {
	for name, fields := range map[string]string{"lazy": "", "eager": `,"start":"eager"`, "shared": `,"shared":true`} {
		t.Run(name, func(t *testing.T) {
			u := newAuthor(t, fields).with("AURA_MODE=auto")
			c := connect(t, u.Command("serve"), `{"elicitation":{}}`)
			mine := number(t, c.call("db__pid"))
			u.Shell("git checkout -q stranger")
			awaitEnd(t, mine)
			u.awaitHeld()
			same(t, "the servers listed", c.servers(), "db")
			same(t, "those listed to a new client", u.serve().servers(), "db")
			holds(t, u.Shell("! aura mcp restart db 2>&1"), "db did not start: it waits")
			same(t, "its state", u.server("db").State, supervisor.Idle)
			same(t, "it says why", len(u.server("db").Warnings), 1)

			id := c.begin("db__pid")
			c.Reply(c.Next("elicitation/create"), `{"action":"accept","content":{"choice":"no"}}`)
			text, _ := c.outcome(id)
			holds(t, text, "the user said no", "aura trust")
			same(t, "starts", len(u.starts("stranger")), 0)

			id = c.begin("db__pid")
			c.Reply(c.Next("elicitation/create"), `{"action":"accept","content":{"choice":"once"}}`)
			text, _ = c.outcome(id)
			same(t, "the branch's code answers", slices.Contains(u.starts("stranger"), number(t, text)), true)
			u.Shell("aura down --all; aura call db__pid")
		})
	}
}

func TestAStatelessClientIsAskedAboutACommit(t *testing.T) {
	u := newAuthor(t, "").with("AURA_MODE=auto")
	u.Shell("git checkout -q stranger")
	c := rawclient.Serve(t, u.User, rawclient.New, `{"elicitation":{}}`)
	asked := c.Call("db__pid", "{}")
	holds(t, asked.Line, "input_required", "was not made in this clone")
	same(t, "starts", len(u.starts("stranger")), 0)
	for key := range rawclient.At[map[string]any](asked.Result, "inputRequests") {
		answer := c.Do("tools/call", fmt.Sprintf(`%s,"requestState":%q,"inputResponses":{%q:{"action":"accept"}}`,
			rawclient.Params("db__pid", "{}"), rawclient.At[string](asked.Result, "requestState"), key))
		holds(t, answer.Line, `"content"`)
		same(t, "the branch's code answers", slices.Contains(u.starts("stranger"), number(t, answer.Text())), true)
	}
}

func TestOneAnswerServesAllCallsThatWait(t *testing.T) {
	u := newAuthor(t, "").with("AURA_MODE=auto")
	u.Shell("git checkout -q stranger")
	other, asked := u.serve(), connect(t, u.Command("serve"), `{"elicitation":{}}`)
	waiting := other.begin("db__pid")
	u.awaitQuestion()
	asked.begin("db__pid")
	asked.Reply(asked.Next("elicitation/create"), `{"action":"accept"}`)
	_, ok := other.outcome(waiting)
	same(t, "the other client's call ran", ok, true)
}

func TestUpIsAUseOfTheCommit(t *testing.T) {
	u := newAuthor(t, "")
	u.Shell("git checkout -q stranger; aura mcp install || true; aura tools || true")
	same(t, "starts", len(u.starts("stranger")), 0)
	u.Run("up")
	same(t, "its state", u.server("db").State, supervisor.Running)
}

func TestTrustAnswersForACommit(t *testing.T) {
	u := newAuthor(t, "").with("AURA_MODE=auto")
	u.Shell("git checkout -q stranger")
	holds(t, u.with("CI=true").Fails("call", "db__pid"), "was not made in this clone", "aura trust")
	holds(t, u.Shell("! aura trust"), "commit ", "run by: db")
	calling, listing := u.serve(), u.serve()
	same(t, "the servers listed with no cache", listing.servers(), "")
	id := calling.begin("db__pid")
	u.awaitQuestion()
	same(t, "starts", len(u.starts("stranger")), 0)

	u.Run("trust", "--yes")
	_, ok := calling.outcome(id)
	same(t, "the call that waited ran", ok, true)
	listing.Next(toolsChanged)
	same(t, "the servers listed", listing.servers(), "db")
}

func TestAnOrdinaryDayAsksNothing(t *testing.T) {
	u := newAuthor(t, "").with("AURA_MODE=auto", "CI=true")
	u.Shell(`git clone -q . ~/origin; git remote add origin ~/origin; git fetch -q
		git checkout -qb feature; echo '# edited' >>server.sh; aura call db__pid
		git commit -qam edited; aura down; aura call db__pid
		(cd ~/origin; echo a >colleague; git add .; git commit -qm colleague)
		git pull -q --rebase origin main; aura down; aura call db__pid
		git checkout -q main; git pull -q origin main; aura down; aura call db__pid`)
}
