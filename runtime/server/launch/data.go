package launch

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"aura/config"
	"aura/config/fsys"
	"aura/config/home"
	"aura/config/identity"
	"aura/resolver"
)

// keepsData reports whether a server's definition points it at its data folder.
func keepsData(server *resolver.Server) bool {
	return len(server.Command) > 0 && slices.ContainsFunc(Placeholders(server), func(p config.Placeholder) bool {
		return p.Source == config.FromEnv && p.Name == DataVariable
	})
}

// dataFolder returns the data folder that a server uses. A global server that already has data in the folder that
// all projects share keeps to it, since only the user can tell whose that data is.
func dataFolder(server *resolver.Server, plan *resolver.Plan, dirs home.Dirs) string {
	if server.Scope == config.Global && keepsData(server) {
		shared := filepath.Join(plan.Identity.Dir(dirs, identity.Data, ""), url.PathEscape(server.Name))
		if holdsFiles(shared) {
			return shared
		}
	}
	return OwnData(server, plan, dirs)
}

// personalData gives a person who has signed in a data folder of their own, unless the server is shared.
// It lies beside the usual folder, which a sandbox opens whole, under a name that no escaped server's name can be.
func personalData(server *resolver.Server, usual, person string) string {
	shared := server.Shared != nil && *server.Shared
	if person == "" || shared {
		return usual
	}
	return filepath.Join(usual+"%people", fsys.ShortDigest(person))
}

// OwnData returns the data folder of a server in one project. It is Spec.Data, unless all projects still share one.
func OwnData(server *resolver.Server, plan *resolver.Plan, dirs home.Dirs) string {
	name := url.PathEscape(server.Name)
	owner := Owner(server, plan)
	if owner == "" && keepsData(server) {
		return filepath.Join(dirs.State, "data", "no-project", name)
	}
	return filepath.Join(plan.Identity.Dir(dirs, identity.Data, owner), name)
}

// setConcurrency sets Sole and Queue, so that none of a server's calls or processes overwrites what another has stored.
func (s *Spec) setConcurrency() {
	server := s.Server
	keeps := keepsData(server)
	shared := server.Shared != nil && *server.Shared
	s.Sole = keeps && shared
	// A marketplace entry that is not shared, such as a browser, is made to run beside others like it.
	sideBySide := server.Manifest != nil && !server.Manifest.Shared && !shared
	serial := keeps && !sideBySide
	if server.Serial != nil {
		serial = *server.Serial
	}
	switch {
	case serial && keeps:
		s.Queue = s.Data
	case serial:
		s.Queue = s.Owner + "\x00" + server.Name
	}
}

// selfContained reports whether the server is the sole owner of its data and can reach nothing else. Such a one is
// the same for all callers, whatever their PATH, proxy or umask, so they need not take turns at starting it.
func (s *Spec) selfContained() bool {
	access := s.Server.Access
	if !s.Sole || access == nil || s.Server.Handwritten() {
		return false
	}
	return len(access.Write) == 0 && !access.UsesNetwork()
}

func holdsFiles(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return len(entries) > 0
}
