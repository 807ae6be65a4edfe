package edit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"aura/config"
	"aura/config/diag"
	"aura/marketplace"
	"aura/resolver"
	"aura/runtime/secret"
)

// Wanted is an input that an install cannot do without.
type Wanted struct {
	marketplace.Input `json:",inline"`

	Server string           `json:"server"`
	Risk   marketplace.Risk `json:"risk"`           // of the entry, for the user to see before they give it anything
	Later  string           `json:"later,omitzero"` // for a secret: the value that leaves it to be set after the install

	pin  *resolver.Pin // for an update: the release that takes it
	lock string        // and the path of its lock
}

// InputsError lists the inputs that the user has yet to give.
type InputsError struct{ Wanted []Wanted }

func (e *InputsError) Error() string {
	var lines []string
	for _, w := range e.Wanted {
		text := fmt.Sprintf("%s needs the input %s: pass --input %s=VALUE", w.Server, w.Input, w.Name)
		if w.Secret {
			text += fmt.Sprintf(", or --input '%s=%s' to set it later", w.Name, w.Later)
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

// fillInputs puts each given value in the lines that take it.
func (in *installer) fillInputs() error {
	var missing []Wanted
	for _, l := range in.lines {
		if err := in.fillGiven(l); err != nil {
			return err
		}
		missing = append(missing, in.fillNeeded(l)...)
	}
	if err := in.checkInputNames(); err != nil {
		return err
	}
	if len(missing) > 0 {
		return &InputsError{Wanted: missing}
	}
	return nil
}

// fillGiven gives a line the values of the order that its entry takes.
func (in *installer) fillGiven(l *line) error {
	fromArgs := l.Inputs
	l.Inputs = map[string]string{}
	for _, input := range l.manifest.Inputs {
		value, given := in.order.Inputs[input.Name]
		if taken, isArg := fromArgs[input.Name]; isArg && !given {
			if input.Format == "path" {
				l.Inputs[input.Name] = taken // it already starts at the file's folder
				continue
			}
			value, given = taken, true
		}
		if !given {
			continue
		}
		if input.Secret && hasPlaceholder(value) && len(config.LiteralSecrets("", value)) > 0 {
			return fmt.Errorf("the input %s has a placeholder, so it would be written to the config with the secret "+
				"beside it; give that secret as a placeholder too, or use none", input.Name)
		}
		l.Inputs[input.Name] = in.configValue(l, input, value)
	}
	return nil
}

// fillNeeded fills the required inputs that were not given with secrets that the user has, and returns the rest.
func (in *installer) fillNeeded(l *line) (missing []Wanted) {
	for _, input := range l.manifest.Needed(l.stated()) {
		_, given := l.Inputs[input.Name]
		secretOfInstalled := input.Secret && l.existing != nil
		if given || secretOfInstalled {
			continue
		}
		if placeholder := in.existingSecret(l, input); placeholder != "" {
			l.Inputs[input.Name] = placeholder
			continue
		}
		later := "{secret:" + SecretName(l.name, input) + "}"
		missing = append(missing, Wanted{Input: input, Server: l.name, Risk: l.risk(), Later: later})
	}
	return missing
}

// checkInputNames fails for a given input that no line takes.
func (in *installer) checkInputNames() error {
	var known []string
	for _, l := range in.lines {
		for _, input := range l.manifest.Inputs {
			known = append(known, input.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.order.Inputs)) {
		if len(known) == 0 {
			const hint = `a variable goes under "environment" in the server's entry, as with --env`
			return fmt.Errorf("there is no input %q, nor any other; %s", name, hint)
		}
		if !slices.Contains(known, name) {
			hint := cmp.Or(diag.DidYouMean(name, known), "use "+diag.OneOf(known))
			return fmt.Errorf("there is no input %q; %s", name, hint)
		}
	}
	return nil
}

func hasPlaceholder(value string) bool { return len(config.Text{Value: value}.Placeholders()) > 0 }

// configValue returns what the config holds for a value. A secret goes to the store instead.
func (in *installer) configValue(l *line, input marketplace.Input, value string) string {
	if value == "" || hasPlaceholder(value) {
		return value
	}
	switch {
	case input.Secret:
		name := SecretName(l.name, input)
		in.secrets[name] = secret.New(value)
		return "{secret:" + name + "}"
	case input.Format == "path" && value[0] != '~' && !filepath.IsAbs(value):
		// It was typed in the current folder, and will be read from the file's.
		value = filepath.Join(in.Config.Dir, value)
		if relative, err := filepath.Rel(filepath.Dir(in.path), value); err == nil && in.order.Scope != config.Global {
			return relative
		}
	}
	return value
}

// existingSecret returns the placeholder for a secret input that the user has already stored, or has in a variable.
func (in *installer) existingSecret(l *line, input marketplace.Input) string {
	if !input.Secret {
		return ""
	}
	name := SecretName(l.name, input)
	if _, set, _ := in.storedSecret(name); set {
		return "{secret:" + name + "}"
	}
	if in.Env[input.Name] != "" {
		return "{env:" + input.Name + "}"
	}
	return ""
}

// SecretName is the name under which a server's secret input is stored. It starts with the server's name, so that
// two servers that each take a TOKEN never get each other's.
func SecretName(server string, input marketplace.Input) string {
	prefix := strings.Map(func(r rune) rune {
		if (r < 'A' || r > 'Z') && (r < '0' || r > '9') {
			return '_'
		}
		return r
	}, strings.ToUpper(server)) + "_"
	return prefix + strings.TrimPrefix(input.Name, prefix)
}

// risk rates the line's server with the inputs that it has so far. While one that is no secret is missing, the
// manifest's own words say best what that input will grant.
func (l *line) risk() marketplace.Risk {
	server, err := l.manifest.Apply(l.stated())
	if err != nil {
		return l.manifest.Risk()
	}
	return l.manifest.RiskAs(&server)
}
