package secret

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zalando/go-keyring"

	"aura/config/home"
)

const (
	keyringService = "aura"
	// partSize keeps an item within what the macOS keychain's command line takes.
	partSize = 2000
)

// hasKeyring reports whether there is a keyring to try. Without a session bus, the library would start one.
func hasKeyring(env home.Env) bool {
	return runtime.GOOS == "darwin" || env["DBUS_SESSION_BUS_ADDRESS"] != ""
}

// keyringUse is the whole process's, as is the library's connection to the keyring.
var keyringUse struct {
	sync.Mutex

	refusal error // of the latest request, if the user did not unlock the keyring for it
}

// askKeyring makes one request at a time, since a second prompt to unlock is never answered. After one that was
// dismissed it shows no other, or a daemon would ask at each look at the files.
func askKeyring(request func() error) error {
	keyringUse.Lock()
	defer keyringUse.Unlock()
	if keyringUse.refusal != nil && keyringLocked() {
		return keyringUse.refusal
	}
	keyringUse.refusal = nil
	err := request()
	if err != nil && keyringLocked() {
		keyringUse.refusal = err
	}
	return err
}

// writeKeyring stores text under new item names, so that the old value stays whole until its record is replaced.
func writeKeyring(name, text string) (items []string, err error) {
	id := rand.Text()
	encoded := base64.StdEncoding.AppendEncode(nil, []byte(text))
	for part := range slices.Chunk(encoded, partSize) {
		item := fmt.Sprintf("%.64s (%s-%d)", name, id, len(items))
		if err := askKeyring(func() error { return keyring.Set(keyringService, item, string(part)) }); err != nil {
			return nil, errors.Join(err, eraseKeyring(items))
		}
		items = append(items, item)
	}
	return items, nil
}

func readKeyring(items []string) (string, error) {
	var encoded strings.Builder
	for _, item := range items {
		err := askKeyring(func() error {
			part, err := keyring.Get(keyringService, item)
			encoded.WriteString(part)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	text, err := base64.StdEncoding.DecodeString(encoded.String())
	return string(text), err
}

func eraseKeyring(items []string) error {
	for _, item := range items {
		err := askKeyring(func() error { return keyring.Delete(keyringService, item) })
		if err != nil && !errors.Is(err, keyring.ErrNotFound) {
			return err
		}
	}
	return nil
}
