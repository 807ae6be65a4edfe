package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aura/testdata/harness"
	"aura/testdata/rawclient"
)

const (
	oneServer  = `{"mcp":{"db":{"command":["fixture"]}},"permissions":{"mode":"auto"}}`
	conflicted = "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n"
	denyEcho   = `{"permissions":{"tools":{"db__echo":"deny"}}}`
)

func trustedUser(t *testing.T) *harness.User {
	t.Helper()
	u := harness.NewUser(t)
	u.Write("aura.jsonc", oneServer)
	u.Run("trust", "--yes")
	return u
}

func echoRuns(c *rawclient.Client) bool { return !c.Call("db__echo", `{"text":"hi"}`).Failed() }

func connectAndCall(t *testing.T, u *harness.User) *rawclient.Client {
	t.Helper()
	c := rawclient.Serve(t, u, "2025-06-18", "{}")
	if !echoRuns(c) {
		t.Fatal("the call is refused before anything is tightened")
	}
	return c
}

func TestTighteningArrivesWithoutInotify(t *testing.T) {
	for _, limit := range []string{"max_inotify_instances", "max_inotify_watches"} {
		t.Run(limit, func(t *testing.T) {
			u := trustedUser(t)
			u.Network = harness.InNamespace(t, "echo 0 > /proc/sys/user/"+limit)
			c := connectAndCall(t, u)
			u.Network = nil

			u.Run("permissions", "deny", "db__echo")
			if echoRuns(c) {
				t.Error("a call ran straight after its deny")
			}
			u.Run("permissions", "unset", "db__echo")
			if !echoRuns(c) {
				t.Error("a call is refused after its deny was removed")
			}
			u.Run("untrust")
			if echoRuns(c) {
				t.Error("a call ran straight after untrust")
			}

			u.Run("trust", "--yes")
			if !slices.Contains(c.Tools(), "db__echo") {
				t.Fatal("the tool is not listed once it is trusted again")
			}
			c.Unread()
			u.Write(filepath.Join(u.Aura, "aura.jsonc"), denyEcho)
			harness.Eventually(t, "a client that asks nothing to be told", func() bool {
				return strings.Contains(strings.Join(c.Unread(), ""), "tools/list_changed")
			})
		})
	}
}

func TestTighteningArrivesWhileAnotherFileIsBroken(t *testing.T) {
	breaks := map[string]func(*harness.User){
		"project":  func(u *harness.User) { u.Write("aura.jsonc", conflicted) },
		"personal": func(u *harness.User) { u.Write("aura.local.jsonc", conflicted) },
		"lock":     func(u *harness.User) { u.Write("aura.lock", conflicted) },
	}
	tightenings := map[string]func(*harness.User){
		"editor":  func(u *harness.User) { u.Write(filepath.Join(u.Aura, "aura.jsonc"), denyEcho) },
		"command": func(u *harness.User) { u.Run("permissions", "deny", "--global", "db__echo") },
		"untrust": func(u *harness.User) { u.Run("untrust") },
		"beside a typo": func(u *harness.User) {
			u.Write(filepath.Join(u.Aura, "aura.jsonc"), `{"typo":1,`+denyEcho[1:])
		},
	}
	for file, breakIt := range breaks {
		for way, tighten := range tightenings {
			t.Run(file+"/"+way, func(t *testing.T) {
				u := trustedUser(t)
				c := connectAndCall(t, u)
				breakIt(u)
				harness.Eventually(
					t,
					"the error to be seen",
					func() bool { return strings.Contains(c.Call("whoami", "{}").Text(), "problem") },
				)
				if !echoRuns(c) {
					t.Fatal("the last good config is not served")
				}
				tighten(u)
				harness.Eventually(t, "the call to be refused", func() bool { return !echoRuns(c) })
			})
		}
	}
}

func TestDisablingArrivesWhileTheLockIsBroken(t *testing.T) {
	u := trustedUser(t)
	c := connectAndCall(t, u)
	u.Write("aura.lock", conflicted)
	u.Run("mcp", "disable", "db")
	harness.Eventually(t, "the call to be refused", func() bool { return !echoRuns(c) })
}

func TestADenyArrivesWhileTrustIsDamaged(t *testing.T) {
	u := trustedUser(t)
	c := connectAndCall(t, u)
	files, _ := filepath.Glob(filepath.Join(u.Aura, "*", "trust", "*.json"))
	more, _ := filepath.Glob(filepath.Join(u.Aura, "trust", "*.json"))
	for _, file := range append(files, more...) {
		u.Write(file, "{")
	}
	if out, _ := u.Command("permissions", "deny", "db__echo").
		CombinedOutput(); !strings.Contains(
		string(out),
		"is damaged",
	) {
		t.Errorf("the damage is not named: %s", out)
	}
	harness.Eventually(t, "the call to be refused", func() bool { return !echoRuns(c) })
}

func TestADenyOutlastsAStash(t *testing.T) {
	for _, lock := range []string{"", conflicted} {
		u := trustedUser(t)
		if lock != "" {
			u.Write("aura.lock", lock)
		}
		u.Run("permissions", "deny", "db__echo")
		u.Write("aura.jsonc", oneServer)
		_ = os.Remove(filepath.Join(u.Project, "aura.lock"))
		c := rawclient.Serve(t, u, "2025-06-18", "{}")
		if echoRuns(c) {
			t.Error("the deny went with the edit")
		}
		u.Run("trust", "--yes")
		harness.Eventually(t, "its removal to be trusted", func() bool { return echoRuns(c) })
	}
}

func TestAFullDiskIsNamedAndTakesADeny(t *testing.T) {
	u := harness.NewUser(t)
	disk := filepath.Join(u.Home, "disk")
	u.Write(filepath.Join(disk, "keep"), "")
	script := `
		export AURA_HOME=$PWD/disk/aura; mkdir disk/app; cd disk/app; trap 'aura down --all' EXIT
		echo '` + oneServer + `' > aura.jsonc
		aura trust --yes && aura call db__echo text=hi || exit
		until [ -n "$(find "$AURA_HOME" -name reserve)" ]; do aura status > /dev/null; done
		cat /dev/zero > ../filler
		aura doctor
		aura permissions deny db__echo && cat aura.jsonc`
	words := append(harness.InNamespace(t, "mount -t tmpfs -o size=2m tmpfs "+disk), "sh", "-c", script)
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = u.Home, u.Env
	out, err := cmd.CombinedOutput()
	if text := string(
		out,
	); err != nil || !strings.Contains(text, "is full, so calls") ||
		!strings.Contains(text, `"deny"`) {
		t.Errorf("%v\n%s", err, out)
	}
}
