package store

import (
	"context"
	"fmt"
	"maps"
	"strconv"
)

// install has npm unpack the tree in work, checking each package against its hash.
func (s *Store) install(ctx context.Context, work string, tree *Tree) error {
	root := project{map[string]string{tree.Name: tree.Version}}
	lock := struct {
		Version  int                `json:"lockfileVersion"`
		Packages map[string]Package `json:"packages"`
	}{3, maps.Clone(tree.Packages)}
	lock.Packages[""] = Package{Dependencies: root.Dependencies}
	if err := s.writeJSON(work, "package.json", root); err != nil {
		return err
	}
	if err := s.writeJSON(work, "package-lock.json", lock); err != nil {
		return err
	}
	_, err := s.npm(ctx, work, "ci", "--package-lock-only=false", "--git=false", "--ignore-scripts="+strconv.FormatBool(!tree.Scripts))
	if err != nil {
		return err
	}
	if _, err := inspect(work, tree); err != nil {
		return fmt.Errorf("the package lacks its program, %s", tree.Bin)
	}
	return nil
}
