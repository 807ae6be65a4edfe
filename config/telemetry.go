package config

import (
	"errors"
	"net/url"

	"aura/config/diag"
	"aura/config/jsonc"
)

// Telemetry is an OpenTelemetry collector that a file names.
type Telemetry struct {
	At       Position
	Endpoint string // it holds no placeholder, so that no variable can move it
	Headers  map[string]Text
	Content  bool // arguments and results are sent too
}

// Telemetry returns the collectors that are named: the policy's first, and then the global file's.
// A broken policy names none, since it may be one that somebody else has written.
func (c *Config) Telemetry() []Telemetry {
	var stated []Telemetry
	if c.Policy != nil && !c.Policy.Broken() {
		stated = c.Policy.layer.telemetry()
	}
	for _, layer := range c.Layers {
		if layer.Scope == Global {
			stated = append(stated, layer.telemetry()...)
		}
	}
	return stated
}

// telemetry returns the collector that the layer names, if it names a usable one.
func (l *Layer) telemetry() []Telemetry {
	section := l.root.Get("telemetry")
	endpoint := section.Get("endpoint").Str()
	if endpointFault(endpoint) != nil {
		return nil
	}
	stated := Telemetry{
		At:       section.KeyPosition(),
		Endpoint: endpoint,
		Headers:  map[string]Text{},
		Content:  section.Get("content").True(),
	}
	for _, header := range section.Get("headers").Members() {
		stated.Headers[header.Name()] = l.text(header.Text)
	}
	return []Telemetry{stated}
}

func (l *Layer) checkTelemetry(section *jsonc.Node) {
	if section == nil {
		return
	}
	eachValue(section, l.checkSecrets)
	eachValue(section, l.checkSecrets)
	if l.Scope == Project || l.Scope == Personal {
		l.report(
			diag.Errorf(section.KeyPosition(), "wrong-file", `a %s file cannot set "telemetry"`, l.Scope),
			"it counts only in the global file and in the policy",
		)
		return
	}
	if endpoint := section.Get("endpoint"); endpoint.Is(jsonc.String) {
		if err := endpointFault(endpoint.Text); err != nil {
			l.invalid(endpoint, err, `write it as "https://otel.example.com:4318", and put credentials in "headers"`)
		}
	}
	for _, header := range section.Get("headers").Members() {
		l.checkText(header)
	}
}

func endpointFault(endpoint string) error {
	if len(scan(endpoint)) > 0 {
		return errors.New("cannot hold a placeholder")
	}
	address, err := url.Parse(endpoint)
	if err != nil || !webAddress(endpoint) {
		return errors.New("is not an http or https address")
	}
	if address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return errors.New("has more than a host and a path")
	}
	return nil
}
