package config

import "aura/config/jsonc"

func (l *Layer) checkSecrets(*jsonc.Node) {}
