package sandbox

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"aura/config/home"
	"aura/config/network"
)

// A denial becomes a command that the user is told to run, so a server's text must give only a path or a host.
func FuzzADenialCanBeGranted(f *testing.F) {
	for _, seed := range []string{
		"Error: EACCES: permission denied, mkdir './out/it's'", "PermissionError: [Errno 13] Permission denied: 'a.db'",
		"connect EACCES [::1]:5432", "HTTPSConnectionPool(host='a.example', port=443)", "ENOENT\n  path: './a'",
	} {
		f.Add(seed)
	}
	top := f.TempDir()
	dirs, _ := home.Find(home.Env{"HOME": filepath.Join(top, "home")})
	request := Request{Dir: top, Project: top, Data: filepath.Join(top, "data"), Dirs: dirs}
	f.Fuzz(func(t *testing.T, complaint string) {
		denial, found := Diagnose(request, complaint)
		if !found || denial == (Denial{Kind: Network}) {
			return
		}
		_, noHost := network.Parse(denial.Item)
		isHost := denial.Kind == Network && noHost == nil
		isPath := denial.Kind != Network && filepath.IsAbs(denial.Item) && denial.Item != "/"
		isPlain := !strings.ContainsAny(denial.Item, "{}`") && !strings.ContainsFunc(denial.Item, unicode.IsControl)
		if !isHost && !isPath || !isPlain {
			t.Errorf("the denial is %q", denial)
		}
	})
}
