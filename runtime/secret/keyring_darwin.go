package secret

// keyringLocked is false, since the keychain's command cannot tell without a prompt.
func keyringLocked() bool { return false }
