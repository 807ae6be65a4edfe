package jsonc

import "slices"

// Revise makes in the value at path the changes that turn before into after, and touches nothing else, so the comments
// within it stay. The value has the shape of before, though its strings may differ. Write gives what to put in the file
// for a part of after.
func (e *Editor) Revise(path []string, before, after *Node, write func(*Node) *Node) error {
	switch {
	case before != nil && Same(before, after):
		return nil
	case before.Is(Object) && after.Is(Object):
		return e.reviseMembers(path, before, after, write)
	case before.Is(Array) && after.Is(Array) && e.Root().Get(path...).Is(Array):
		return e.reviseItems(path, before.Items(), after.Items(), write)
	}
	return e.Set(path, write(after).JSON())
}

// Same reports whether two values are written alike, but for their layout.
func Same(a, b *Node) bool { return slices.Equal(a.JSON(), b.JSON()) }

func (e *Editor) reviseMembers(path []string, before, after *Node, write func(*Node) *Node) error {
	for _, member := range after.Members() {
		below := append(slices.Clip(path), member.Name())
		if err := e.Revise(below, before.Get(member.Name()), member, write); err != nil {
			return err
		}
	}
	for _, member := range before.Members() {
		if after.Get(member.Name()) != nil {
			continue
		}
		if err := e.Remove(e.Root().Get(path...).Get(member.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (e *Editor) reviseItems(path []string, before, after []*Node, write func(*Node) *Node) error {
	item := func(at int) *Node { return e.Root().Get(path...).Items()[at] }
	for at, wanted := range after {
		// Where the list is too long, an item that differs is one that was taken out.
		for len(before) > len(after) && !Same(before[at], wanted) {
			if err := e.Remove(item(at)); err != nil {
				return err
			}
			before = slices.Concat(before[:at], before[at+1:])
		}
		var err error
		if at >= len(before) {
			err = e.Append(path, write(wanted).JSON())
		} else if !Same(before[at], wanted) {
			err = e.apply(e.doc.replacement(styleOf(e.doc), item(at), write(wanted)))
		}
		if err != nil {
			return err
		}
	}
	for range len(before) - len(after) {
		if err := e.Remove(item(len(after))); err != nil {
			return err
		}
	}
	return nil
}
