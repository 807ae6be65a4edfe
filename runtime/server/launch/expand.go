package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"aura/config"
	"aura/config/credential"
	"aura/config/fsys/watch"
	"aura/config/home"
	"aura/config/network"
	"aura/config/specfile"
	"aura/resolver"
	"aura/runtime/secret"
)

// Sources are where an expansion finds what the caller's environment does not hold.
type Sources struct {
	Dirs      home.Dirs
	Stamps    *watch.Stamps                 // may be nil
	SpecFiles *watch.Memo[specfile.Summary] // likewise
	Person    string                        // the key of the person who has signed in, if one has
}

// Error says why a server cannot start. It names every placeholder that has no value.
type Error struct {
	Faults []error  // none is a list itself
	Watch  []string // as in Spec: a change to these files may mend it
}

func (e *Error) Error() string {
	texts := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		texts[i] = fault.Error()
	}
	return strings.Join(texts, "; ")
}

func (e *Error) Unwrap() []error { return e.Faults }

// OwnWords tells a masker that the error names placeholders, and quotes no value.
func (*Error) OwnWords() {}

// Expand fills in a server's definition. It reads nothing for a server that may not run. Any error is an *Error.
func Expand(server *resolver.Server, plan *resolver.Plan, env home.Env, sources Sources) (*Spec, error) {
	if server.Standing != resolver.Ready {
		why := cmp.Or(server.Problem, "it is "+string(server.Standing))
		return nil, &Error{Faults: []error{errors.New(why)}}
	}
	spec := &Spec{
		Server:  server,
		Project: server.Cwd.Dir,
		Owner:   Owner(server, plan),
		Caller:  &Caller{Plan: plan, Env: env},
		Policy:  plan.Policy,
	}
	if server.Scope == config.Global {
		spec.Project = plan.Folder
	}
	x := newExpansion(spec, sources.Dirs)
	x.person = sources.Person

	own := x.environment()
	x.command()
	x.remote()
	spec.Inputs = x.texts(server.Inputs)
	x.access()
	if spec.Access != nil {
		spec.Access.StatesHome = own["HOME"]
	}
	x.toolSettings(own)
	x.restoreChromeSandbox()
	if len(spec.Command) > 0 && (spec.Access != nil || spec.Data != "") {
		spec.Env[DataVariable] = secret.New(x.data())
		own[DataVariable] = true
	}
	watched := x.document(sources.SpecFiles)
	watched = append(watched, x.watched()...)
	stamp, err := sources.Stamps.Of(watched...)
	if err != nil {
		x.fail(fmt.Errorf(`"watch": %w`, err))
	}
	spec.Watch = append(spec.Watch, watched...)

	x.enforce()
	if len(x.faults) > 0 {
		return nil, &Error{Faults: x.faults, Watch: spec.Watch}
	}
	spec.setConcurrency()
	spec.setKeys(own, stamp)
	return spec, nil
}

// command sets what to run, and where.
func (x *expansion) command() {
	spec := x.spec
	spec.Dir = x.path(spec.Server.Cwd)
	if spec.Server.Cwd.Value == "" && !isFolder(spec.Dir) {
		spec.Dir = "/" // the global file's folder need not exist
	}
	spec.Command = x.words(spec.Server.Command)
}

// words expands a program and its arguments.
func (x *expansion) words(texts []config.Text) []secret.Value {
	var command []secret.Value
	for _, text := range texts {
		command = append(command, x.text("", text))
	}
	words := Reveal(command)
	for i := 1; i < len(words); i++ {
		x.hideIfSensitive(credential.Label(words, i), words[i])
	}
	return command
}

// remote sets a remote server's address and credentials.
func (x *expansion) remote() {
	server := x.spec.Server
	x.spec.URL = x.text("", server.URL)
	x.spec.Headers = x.texts(server.Headers)
	x.spec.ClientID = x.text("", server.OAuth.ClientID).Reveal()
	x.spec.ClientSecret = x.text("secret", server.OAuth.ClientSecret)
	x.spec.PrivateKey = x.text("secret", server.OAuth.PrivateKey)
	x.spec.Parameters = x.texts(server.OAuth.Parameters)
	if server.RunsHeadersCommand() {
		x.spec.HeadersCommand = x.words(server.HeadersCommand)
	}
	if tls := server.TLS; tls.Certificate.Value != "" {
		x.spec.Certificate = x.path(tls.Certificate)
		x.spec.CertificateKey = x.spec.Certificate
		if tls.Key.Value != "" {
			x.spec.CertificateKey = x.path(tls.Key)
		}
	}
}

// access sets what a confined server may reach. A built-in server confines itself, even with the sandbox off.
func (x *expansion) access() {
	server := x.spec.Server
	confined := !x.plan.SandboxOff || server.Builtin != ""
	if server.Access == nil || !confined {
		return
	}
	x.spec.Access = &Access{
		Read:    x.paths(server.Access.Read),
		Write:   x.paths(server.Access.Write),
		Network: server.Access.Network,
		Ports:   server.Access.Ports,
		Hosts:   x.hosts(server.Access.Hosts),
	}
}

// hosts expands the items of "network". One that comes out empty, or as a URL with no host, grants nothing.
func (x *expansion) hosts(hosts []config.Host) []network.Rule {
	var all []network.Rule
	for _, host := range hosts {
		item := x.text("", host.Text).Reveal()
		rules, err := network.Parse(item)
		if err != nil && item != "" && !errors.Is(err, network.ErrNoHost) {
			x.fail(fmt.Errorf(`%s in "network" %w`, network.Redact(host.Value), err))
		}
		for _, rule := range rules {
			rule.Origin = host.Origin
			all = append(all, rule)
		}
	}
	return all
}

// paths expands a grant. A path that comes out empty, as {env:EXTRA:-} may, grants nothing.
func (x *expansion) paths(texts []config.Text) []string {
	var paths []string
	for _, text := range texts {
		if x.text("", text).Reveal() != "" {
			paths = append(paths, x.path(text))
		}
	}
	return paths
}

// environment lays the env files over the base, and the entry's variables over those. It returns the names that
// are the entry's own.
func (x *expansion) environment() map[string]bool {
	x.spec.Env = map[string]secret.Value{}
	for name, value := range Base(x.env) {
		x.hideIfSensitive("", value)
		x.spec.Env[name] = secret.New(value)
	}
	own := map[string]bool{}
	for _, text := range x.spec.Server.EnvFiles {
		path := x.path(text)
		if path == "" {
			continue
		}
		x.spec.Watch = append(x.spec.Watch, watch.Literal(path))
		variables, err := config.ReadEnvFile(path)
		x.fail(err)
		for name, value := range variables {
			x.fail(x.spec.Server.CheckVariable(x.spec.Policy, name))
			x.hideIfSensitive(name, value)
			x.spec.Env[name] = secret.New(value)
			own[name] = true
		}
	}
	for name, value := range x.texts(x.spec.Server.Environment) {
		passedOn := x.spec.Server.Environment[name].Value == config.PassedOn(name)
		if passedOn && value.Reveal() == "" { // the caller lacks it, so the server does too
			continue
		}
		x.spec.Env[name] = value
		own[name] = true
	}
	return own
}

// document sets the OpenAPI document, and returns its files as patterns.
func (x *expansion) document(known specfile.Memo) []string {
	text := x.spec.Server.Spec
	if text.Value == "" {
		return nil
	}
	x.spec.Document = x.text("", text).Reveal()
	if strings.Contains(x.spec.Document, "://") {
		return nil
	}
	x.spec.Document = x.path(text)
	patterns := []string{watch.Literal(x.spec.Document)}
	for _, part := range specfile.Survey(x.spec.Document, known).Parts {
		patterns = append(patterns, watch.Literal(part))
	}
	return patterns
}

// watched returns the patterns of the files whose change restarts the server.
func (x *expansion) watched() []string {
	var patterns []string
	server := x.spec.Server
	if server.Watch == nil && len(x.spec.Command) > 0 && server.Use == "" {
		for _, file := range x.spec.codeFiles() {
			patterns = append(patterns, watch.Literal(file))
		}
	}
	// Folders such as app/[id] are names, not globs.
	values := x.values
	values.Project = watch.Literal(values.Project)
	values.Home = watch.Literal(values.Home)
	for _, text := range server.Watch {
		text.Dir = watch.Literal(text.Dir)
		pattern, err := text.Path(values)
		if err != nil {
			x.fail(err)
			continue
		}
		base, glob := watch.Split(pattern)
		if glob == "" && isFolder(base) {
			pattern += "/**"
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
