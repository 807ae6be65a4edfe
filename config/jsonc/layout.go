package jsonc

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"aura/config/atomicfile"
)

// Layouts lets an edit be undone byte for byte. Adding a member to `{}`, to `{ }` or to an object that had to be made
// can give the same text, so the text alone cannot say what removing it should leave. The difference is kept in a folder
// of the cache; without it, an undo gives a file that means the same.
type Layouts struct{ Dir string }

// layout turns the text that an undo leaves into the text that there was: all but its head and tail becomes Middle.
type layout struct {
	Head   int    `json:"head"`
	Tail   int    `json:"tail"`
	Middle string `json:"middle"`
}

// Do makes a change, and notes what undo would fail to put back. The topic tells kinds of change apart.
func (l Layouts) Do(e *Editor, topic string, change, undo func(*Editor) error) error {
	before := e.doc.text
	if err := change(e); err != nil {
		return err
	}
	if undone := *e; l.Dir != "" && undo(&undone) == nil {
		// A failure to use the cache costs only the exactness of a later undo.
		if note := l.note(&undone, topic); undone.doc.text == before {
			_ = os.Remove(note.Path)
		} else {
			_ = note.Write(difference(undone.doc.text, before))
		}
	}
	return nil
}

// Undo takes a change back, and restores the layout that Do noted, if the rest of the file is as it was then.
func (l Layouts) Undo(e *Editor, topic string, undo func(*Editor) error) error {
	if err := undo(e); err != nil || l.Dir == "" {
		return err
	}
	if was, _ := l.note(e, topic).Read(); was != nil && min(was.Head, was.Tail) >= 0 && was.Head+was.Tail <= len(e.doc.text) {
		return e.apply(splice{was.Head, len(e.doc.text) - was.Tail, was.Middle})
	}
	return nil
}

func (l Layouts) note(e *Editor, topic string) atomicfile.State[*layout] {
	sum := sha256.Sum256([]byte(e.doc.Path + "\x00" + topic + "\x00" + e.doc.text))
	return atomicfile.State[*layout]{Path: filepath.Join(l.Dir, fmt.Sprintf("%x.json", sum[:16])), Version: 1}
}

func difference(from, to string) *layout {
	head, tail, most := 0, 0, min(len(from), len(to))
	for head < most && from[head] == to[head] {
		head++
	}
	for head+tail < most && from[len(from)-1-tail] == to[len(to)-1-tail] {
		tail++
	}
	return &layout{head, tail, to[head : len(to)-tail]}
}
