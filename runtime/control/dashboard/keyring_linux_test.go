package dashboard_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"aura/testdata/harness"
	"aura/testdata/rig"
)

// busConfig starts no service by itself, so that no keyring or prompt of the machine's can answer.
const busConfig = `<busconfig><listen>unix:runtime=yes</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

const loginKeyring = "/org/freedesktop/secrets/collection/login"

// A desktop is a user with a session bus of their own, and without AURA_HOME, which turns the keyring off.
type desktop struct{ *rig.Rig }

func newDesktop(t *testing.T) desktop {
	t.Helper()
	bus := harness.Program(t, "dbus-daemon")
	d := desktop{rig.New(t)}
	d.Env = slices.DeleteFunc(
		slices.Clone(d.Env),
		func(pair string) bool { return strings.HasPrefix(pair, "AURA_HOME=") },
	)
	d.Env = append(d.Env, "XDG_RUNTIME_DIR="+d.Home)
	config := filepath.Join(d.Home, "bus.conf")
	d.Write(config, busConfig)
	d.Env = append(d.Env, "DBUS_SESSION_BUS_ADDRESS="+firstLine(d.Rig, bus, "--config-file="+config, "--print-address"))
	d.Write("aura.jsonc", `{"mcp": {}}`)
	return d
}

// ask sends the keyring a message, and returns its answer.
func (d desktop) ask(args ...string) string {
	args = append([]string{"--session", "--print-reply", "--dest=org.freedesktop.secrets"}, args...)
	cmd := exec.CommandContext(d.T.Context(), harness.Program(d.T, "dbus-send"), args...)
	cmd.Env = d.Env
	out, _ := cmd.Output()
	return string(out)
}

func (d desktop) property(name string) string {
	const get, collection = "org.freedesktop.DBus.Properties.Get", "string:org.freedesktop.Secret.Collection"
	return d.ask(loginKeyring, get, collection, "string:"+name)
}

func (d desktop) startKeyring() {
	program := harness.Program(d.T, "gnome-keyring-daemon")
	cmd := exec.CommandContext(d.T.Context(), program, "--foreground", "--unlock", "--components=secrets")
	cmd.Env, cmd.Stdin = d.Env, strings.NewReader("password")
	d.StartUntilEnd(cmd)
	harness.Eventually(
		d.T,
		"the keyring to open",
		func() bool { return strings.Contains(d.property("Locked"), "false") },
	)
}

// addWithSecret adds a server through the page, and checks that the value which was typed reaches it.
func (d desktop) addWithSecret(b *tab, name, value, tone, message string) {
	d.T.Helper()
	b.click("button", "Add server")
	b.fill("[name=name]", name)
	b.fill("[name=command]", "fixture -only env")
	b.click("dialog button", "Add variable")
	b.keys(strings.ToUpper(name) + "_TOKEN" + kb.Tab + value)
	b.click("dialog footer button", "Add")
	b.see(".toasts "+tone, message)
	if out := d.Run("call", name+"__env", "name="+strings.ToUpper(name)+"_TOKEN"); !strings.Contains(out, value) {
		d.T.Errorf("%s got %q", name, out)
	}
}

func TestASecretTypedInThePageGoesToTheKeyring(t *testing.T) {
	t.Parallel()
	d := newDesktop(t)
	b := openTab(t, d.User, "en")
	b.forgiven = append(b.forgiven, "/api/v1/manage_server")
	const inFile = "in a file that only you can read"
	d.addWithSecret(b, "early", "s3cr3t-0123456789ab", ".warn", inFile)

	d.startKeyring()
	const value, encoded = "s3cr3t-4f9a8b7c6d5e", "czNjcjN0LTRmOWE4YjdjNmQ1"
	d.addWithSecret(b, "kept", value, ".good", "Moved to the secret store")
	if items := d.property("Items"); strings.Count(items, loginKeyring+"/") != 1 {
		t.Errorf("the keyring holds %s", items)
	}
	_ = filepath.WalkDir(filepath.Dir(d.Home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			if strings.Contains(string(data), value) || strings.Contains(string(data), encoded) {
				t.Errorf("the secret is in %s", path)
			}
		}
		return nil
	})

	d.ask("/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock", "array:objpath:"+loginKeyring)
	b.click(".server-list a", "kept")
	b.see(".server .notice", "is in the keyring, which cannot be read")
	d.addWithSecret(b, "late", "s3cr3t-ba9876543210", ".warn", inFile)

	offer(d.User, fixtureEntry("keyed", `{"version": "1.0.0", `+takesKey+`}`))
	d.Run("marketplace", "add", "team", "./team.json")
	b.openEntry("keyed")
	b.fill("[name=KEY]", "s3cr3t-5e6d7c8b9a4f"+kb.Enter)
	b.see("dialog h2", "Install keyed")
	b.click("dialog footer button", "Install")
	b.see(".toasts .warn", "keeps KEYED_KEY "+inFile)
}
