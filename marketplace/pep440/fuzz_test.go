package pep440

import "testing"

// uv is given a range's String, and must then admit the versions that aura does.
func FuzzARangeMeansWhatItIsWrittenAs(f *testing.F) {
	f.Add("~=1.2, !=1.3.*", "1.4.post1")
	f.Add("^0.2rc1", "v0.2.0-beta.2.dev3+local")
	f.Add("1!2.x <1!2.5", "1!2.4")
	f.Fuzz(func(t *testing.T, within, version string) {
		r, valid := ParseRange(within)
		if !valid {
			return
		}
		again, valid := ParseRange(r.String())
		if !valid || again.String() != r.String() || Allows(r.String(), version) != Allows(within, version) {
			t.Errorf("it is written as %q, which reads as %q", r, again)
		}
		if _, valid := Parse(version); valid && !Allows("=="+version, version) {
			t.Error("the version is not itself")
		}
	})
}
