package resolver

import (
	"bytes"
	"fmt"
	"testing"
)

func FuzzAMergeKeepsWhatOnlyOneSidePins(f *testing.F) {
	f.Add(bytes.ReplaceAll(sampleLock(), []byte(`"demo": {`), []byte(`"other": {`)))
	f.Add(bytes.ReplaceAll(sampleLock(), []byte("1.0.0"), []byte("1.1.0")))
	f.Fuzz(func(t *testing.T, theirs []byte) {
		their, _ := ParseLock("", theirs)
		if _, marked := ReadConflict(theirs); their == nil || marked {
			return
		}
		our, _ := ParseLock("", sampleLock())
		const markers = "<<<<<<< ours\n%s=======\n%s>>>>>>> theirs\n"
		conflict, _ := ReadConflict(fmt.Appendf(nil, markers, sampleLock(), their.Encode(their.Pins)))
		pins, merged := conflict.Merge()
		if !merged {
			t.Fatal("the sides cannot be read")
		}
		for _, sides := range [][2]*Lock{{our, their}, {their, our}} {
			for name, pin := range sides[0].Pins {
				if sides[1].Pins[name] == nil && !pin.Equal(pins[name]) {
					t.Errorf("%q is lost", name)
				}
			}
		}
	})
}
