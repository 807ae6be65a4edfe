package telemetry

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"aura/config"
	"aura/config/credential"
	"aura/config/fsys"
	"aura/config/home"
	"aura/runtime/secret"
)

// Destination is a collector's settings, with every value filled in.
type Destination struct {
	Watch []string // the files that its values come from

	key      string // the same for equal settings
	url      string // with no slash at its end
	name     string // as messages call it
	content  bool   // arguments and results are sent
	headers  map[string]secret.Value
	secrets  []secret.Value
	problems []string
}

// Expand fills in a collector's headers. One that has no value is left out and reported, and the rest is still sent:
// otherwise a user could stop the policy's export by removing a variable.
func Expand(stated config.Telemetry, dirs home.Dirs, env home.Env) Destination {
	d := Destination{
		url:     strings.TrimRight(stated.Endpoint, "/"),
		name:    hostOf(stated.Endpoint),
		content: stated.Content,
		headers: map[string]secret.Value{},
	}
	identity := []string{d.url, strconv.FormatBool(d.content)}
	values := d.values(dirs, env)
	for _, name := range slices.Sorted(maps.Keys(stated.Headers)) {
		value, err := stated.Headers[name].Expand(values)
		if err == nil && !httpguts.ValidHeaderFieldValue(value) {
			err = errControlCharacter
		}
		if err != nil {
			const problem = "telemetry goes to %s without the header %q (%s): %v"
			d.problems = append(d.problems, fmt.Sprintf(problem, d.name, name, stated.At, err))
			continue
		}
		d.headers[name] = secret.New(value)
		d.hideIfSensitive(name, value)
		identity = append(identity, name, value)
	}
	d.key = fsys.ShortDigest(identity...)
	return d
}

// values supplies placeholders, and notes what to mask and to watch. A project's secrets are never used.
func (d *Destination) values(dirs home.Dirs, env home.Env) config.Values {
	return config.Values{
		Home: env["HOME"],
		Env: func(name string) (string, bool) {
			value, set := env[name]
			d.hideIfSensitive(name, value)
			return value, set
		},
		Secret: func(name string) (string, bool, error) {
			d.Watch = append(d.Watch, filepath.Join(dirs.State, "secrets.json"))
			value, set, err := secret.Open(dirs, env).Lookup("", name)
			d.secrets = append(d.secrets, value)
			return value.Reveal(), set, err
		},
		File: func(path string) (string, error) {
			d.Watch = append(d.Watch, path)
			content, err := config.ReadValue(path)
			d.secrets = append(d.secrets, secret.New(content))
			return content, err
		},
	}
}

// hideIfSensitive notes what a value's name or shape shows to be a credential.
func (d *Destination) hideIfSensitive(name, value string) {
	for _, span := range credential.Find(name, value) {
		d.secrets = append(d.secrets, secret.New(value[span.Start:span.End]))
	}
}

// hostOf returns the part of an endpoint that can hold no credential.
func hostOf(endpoint string) string {
	address, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return address.Host
}
