package control

import (
	"strings"

	"aura/config"
	"aura/runtime/secret"
)

// A vault is the secret store as a config's files see it, even files that are yet to be written.
type vault struct {
	secrets    *secret.Store
	repository string
	cache      map[secretKey]storedSecret // an import asks many times, and a keyring is slow
}

type secretKey struct{ repository, name string }

type storedSecret struct {
	value secret.Value
	set   bool
}

func (s *Service) vault(caller Caller, c *config.Config) vault {
	return vault{
		secrets:    secret.Open(s.Dirs, caller.Env).Snapshot(),
		repository: c.Identity.Key,
		cache:      map[secretKey]storedSecret{},
	}
}

// lookup returns what {secret:name} stands for in a file of the scope, wherever that file applies.
func (v vault) lookup(scope config.Scope, name string) (string, bool, error) {
	key := secretKey{v.repository, name}
	if scope == config.Global {
		key.repository = ""
	}
	stored, cached := v.cache[key]
	if !cached {
		value, set, err := v.secrets.Lookup(key.repository, name)
		if err != nil {
			return "", false, err
		}
		stored = storedSecret{value, set}
		v.cache[key] = stored
	}
	return stored.value.Reveal(), stored.set, nil
}

// keeper names the secrets that are taken out of a file of the scope.
func (v vault) keeper(scope config.Scope) *config.Keeper {
	return &config.Keeper{Lookup: func(name string) (string, bool, error) { return v.lookup(scope, name) }}
}

func (v vault) ownerOf(scope config.Scope) secret.Scope {
	if scope == config.Global {
		return secret.Global
	}
	return secret.Repository(v.repository)
}

func (v vault) store(scope config.Scope, values map[string]string) error {
	secrets := map[string]secret.Value{}
	for name, value := range values {
		secrets[name] = secret.New(value)
	}
	return v.secrets.SetAll(v.ownerOf(scope), secrets)
}

// warnings says so if secrets that have just been stored are not in the keyring, where the user expects them.
func (v vault) warnings(scope config.Scope, names []string) []string {
	missed := strings.Join(v.secrets.MissedKeyring(v.ownerOf(scope), names), ", ")
	if missed == "" {
		return nil
	}
	return []string{"the keyring is locked or absent, so aura keeps " + missed + " in a file that only you can read"}
}
