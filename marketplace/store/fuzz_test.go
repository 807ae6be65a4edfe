package store

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"aura/config/home"
)

func FuzzAnArchiveMakesOnlyTheFilesThatItRecords(f *testing.F) {
	f.Add("package/link", byte(tar.TypeSymlink), "..", "package/link/file")
	f.Add("package/a", byte(tar.TypeReg), "", "package/../a")
	f.Add("package/a", byte(tar.TypeDir), "", "package/a/..")
	f.Add("x/.gitignore", byte(tar.TypeReg), "", "y//./.npmignore")
	f.Fuzz(func(t *testing.T, first string, kind byte, link, second string) {
		top := t.TempDir()
		dir := filepath.Join(top, "a", "b")
		data := archive(tar.Header{Name: first, Typeflag: kind, Linkname: link}, tar.Header{Name: second})
		recorded, err := unpack(bytes.NewReader(data), dir)
		found := 0
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				return nil
			}
			found++
			name, inside := strings.CutPrefix(path, dir+"/")
			if !inside || !entry.Type().IsRegular() || err == nil && !strings.HasPrefix(name, packageRoot) {
				t.Errorf("it made %q, of type %v", path, entry.Type())
			}
			return nil
		})
		if err == nil && found != len(recorded) {
			t.Errorf("it made %d files, and recorded %v", found, recorded)
		}
	})
}

func FuzzAnNpmrcValueReadsBack(f *testing.F) {
	f.Add("registry=x\n//a.example/:_authToken = '${TOKEN?}' ; note\nca[]=\"a\\nb\"", `a;b#c\d=e`)
	f.Fuzz(func(t *testing.T, before, value string) {
		isLine := utf8.ValidString(before+value) && !strings.ContainsFunc(value, unicode.IsControl)
		if !isLine || strings.ContainsAny(value, `$"'`) || strings.Contains("\n"+before, "\n[") {
			return
		}
		escaped := strings.NewReplacer(`\`, `\\`, ";", `\;`, "#", `\#`).Replace(value)
		env := home.Env{"HOME": t.TempDir()}
		put(t, "; settings\n"+before+"\nkey = "+escaped+" # note\r\n", env["HOME"], ".npmrc")
		if got := readSettings(env).values["key"]; got != strings.TrimSpace(value) {
			t.Errorf("it reads as %q", got)
		}
	})
}

func FuzzRequirementsReadBack(f *testing.F) {
	f.Add("a==1.0 ; sys_platform == 'win32' \\\n    --hash=sha256:00\n    # via b, -r wanted.in\nB_c==2\nb.c==3\n")
	f.Add(`0==;\`)
	f.Fuzz(func(t *testing.T, text string) {
		packages, _ := parseRequirements(text)
		for key, want := range packages {
			name, _ := Split(key)
			line := fmt.Sprintf("%s==%s ; %s", name, want.Version, want.Marker)
			for _, hash := range want.Hashes {
				line += " --hash=" + hash
			}
			if !ValidName(name) || strings.Contains(key, "@") && name+"@"+want.Version != key {
				continue // a tree with such a name is refused
			}
			want.Needs = nil
			if again, err := parseRequirements(line); !reflect.DeepEqual(again[name], want) {
				t.Errorf("%+v reads back as %+v, %v", want, again, err)
			}
		}
	})
}

// An engine and a policy must take an image for the same one.
func FuzzAnImageKeepsItsRegistry(f *testing.F) {
	for _, seed := range []string{"redis:7", "localhost:5000/a/b@^1", "a.example/b:c@sha256:" + strings.Repeat("0", 64)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		request, _ := ParseRequest(OCI + ":" + spec)
		if (images{}).check(request) != nil {
			return
		}
		host, repository := splitHost(request.Name)
		if hostAgain, again := splitHost(host + "/" + repository); hostAgain != host || again != repository {
			t.Errorf("%s and %s read back as %s and %s", host, repository, hostAgain, again)
		}
		address, err := url.Parse("https://" + host + "/" + repository)
		if err != nil || address.Host != host || address.Path != "/"+repository {
			t.Errorf("its address is %v, %v", address, err)
		}
	})
}
