package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"

	"aura/runtime/secret"
)

// setKeys digests the finished spec. own names the variables that the entry states.
func (s *Spec) setKeys(own map[string]bool, stamp string) {
	digest, server := sha256.New(), s.Server
	write := func(label string, values ...string) { _, _ = fmt.Fprintf(digest, "%s %q\n", label, values) }
	write("server", server.Name, server.Entry, server.Release, server.Builtin, server.Prompt, server.Summary, s.Dir, s.Owner, stamp)
	write("command", s.Arguments()...)
	write("remote", s.URL.Reveal(), server.Transport, s.Document, s.ClientID, s.ClientSecret.Reveal(), server.OAuth.ClientMetadataURL)
	write(fmt.Sprint("oauth ", server.OAuth.Disabled, server.OAuth.CallbackPort), server.OAuth.Scopes...)
	if s.Access != nil {
		write("read", s.Access.Read...)
		write(fmt.Sprint("write ", s.Access.Network, s.Access.Ports), s.Access.Write...)
	}
	all := func(string) bool { return true }
	writeValues(digest, "header", s.Headers, all)
	writeValues(digest, "input", s.Inputs, all)
	writeValues(digest, "variable", s.Env, func(name string) bool { return own[name] })
	s.CatalogueKey = hex.EncodeToString(digest.Sum(nil)[:16])

	// A remote server runs nothing here, so the caller's PATH makes no second connection to it.
	writeValues(digest, "base", s.Env, func(name string) bool { return binding(name) && (name != "PATH" || s.URL.Reveal() == "") })
	s.Key = hex.EncodeToString(digest.Sum(nil)[:16])
}

func writeValues(w io.Writer, label string, values map[string]secret.Value, include func(name string) bool) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if include(name) {
			_, _ = fmt.Fprintf(w, "%s %q %q\n", label, name, values[name].Reveal())
		}
	}
}
