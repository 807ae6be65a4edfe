package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"aura/config/fsys"
	"aura/runtime/secret"
)

// setKeys digests the finished spec. own names the variables that the entry states, and stamp is of its watched files.
func (s *Spec) setKeys(own map[string]bool, stamp string) {
	definition := s.digestDefinition(own, stamp)
	base := digest(digestValues(s.Env, s.dependsOn), s.Queue, fmt.Sprint(s.Sole))
	pin := s.Server.Release
	if s.Server.Package != nil {
		pin += " " + s.Server.Package.Key()
	}
	s.CatalogueKey = digest(definition, pin)
	s.Key = digest(definition, base, pin)
	if terms := s.policyTerms(); terms != "" {
		s.Key = digest(s.Key, terms)
	}
	if s.Server.Unpinned { // it never starts, so it must not be taken for the pinned definition
		s.Key = digest(s.Key, "unpinned")
	}
}

// digestDefinition covers all that the entry states. Cached catalogues are named after it.
func (s *Spec) digestDefinition(own map[string]bool, stamp string) string {
	server := s.Server
	access := "unconfined"
	if a := s.Access; a != nil {
		access = fmt.Sprintf("%q %q %t %d", a.Read, a.Write, a.Network, a.Ports)
		for _, rule := range a.Hosts {
			access += fmt.Sprintf(" %s %q", rule, rule.Origin)
		}
	}
	all := func(string) bool { return true }
	return digest(
		server.Name,
		server.Entry,
		server.Builtin,
		server.Prompt,
		server.Summary,
		s.Dir,
		s.Owner,
		s.Identity().KeyOf(s.Owner),
		stamp,
		access,
		digest(s.Arguments()...),
		s.URL.Reveal(),
		server.Transport,
		s.Document,
		s.ClientID,
		s.ClientSecret.Reveal(),
		server.OAuth.ClientMetadataURL,
		fmt.Sprint(server.OAuth.Disabled, server.OAuth.CallbackPort)+s.digestCredentials(),
		digest(server.OAuth.Scopes...),
		digestValues(s.Headers, all),
		digestValues(s.Inputs, all),
		digestValues(s.Env, func(name string) bool { return own[name] }),
	)
}

// digestCredentials covers the rarer ways to prove who calls. It is empty for a server that uses none of them.
func (s *Spec) digestCredentials() string {
	oauth := s.Server.OAuth
	parts := []string{s.Certificate, s.CertificateKey, s.PrivateKey.Reveal(), oauth.Issuer, oauth.Resource}
	parts = append(parts, Reveal(s.HeadersCommand)...)
	if oauth.ClientCredentials {
		parts = append(
			parts,
			fmt.Sprint(oauth.NoResource),
			digestValues(s.Parameters, func(string) bool { return true }),
		)
	}
	if strings.Join(parts, "") == "" {
		return ""
	}
	return digest(parts...)
}

// dependsOn reports whether callers that differ in a base variable need a process each.
func (s *Spec) dependsOn(name string) bool {
	remote := s.URL.Reveal() != "" && len(s.HeadersCommand) == 0
	if remote && (name == "PATH" || name == UmaskVariable) {
		return false // it runs nothing here
	}
	return affectsProcess(name) && !s.selfContained()
}

func digest(parts ...string) string {
	return fsys.ShortDigest(fmt.Sprintf("%q", parts))
}

func digestValues(values map[string]secret.Value, include func(name string) bool) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if include(name) {
			parts = append(parts, name, values[name].Reveal())
		}
	}
	return digest(parts...)
}
