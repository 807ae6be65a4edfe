package secret

import (
	"os"

	secretservice "github.com/zalando/go-keyring/secret_service"
)

// keyringLocked reports whether the keyring is there and locked. It shows no prompt.
func keyringLocked() bool {
	if os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" { // the library would start a bus
		return false
	}
	service, err := secretservice.NewSecretService()
	if err != nil {
		return false
	}
	locked, err := service.GetLoginCollection().GetProperty("org.freedesktop.Secret.Collection.Locked")
	return err == nil && locked.Value() == true
}
