package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"aura/config/fsys"
	"aura/config/home"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Seatbelt returns how a Mac runs a request, with the variables as given. The caller must close that.
// It builds on every system, so that it can be read and tested anywhere.
func Seatbelt(request Request) (*Confined, error) {
	g, err := grantFor(request)
	if err != nil {
		return nil, err
	}
	return wrapInSeatbelt(request, g, maps.Clone(request.Env))
}

func wrapInSeatbelt(request Request, g *grant, env home.Env) (*Confined, error) {
	unproxied := unproxiedPorts(request.Access.Hosts)
	if len(unproxied) > 0 {
		if err := request.Access.CheckPortsSuffice(errOnlyWebHosts); err != nil {
			return nil, err
		}
	}
	hostRules, stopProxy, err := proxyHosts(request, env)
	if err != nil {
		return nil, err
	}
	request.Access.Ports = slices.Concat(request.Access.Ports, unproxied)
	command := append([]string{sandboxExec}, seatbelt(request, g, hostRules)...)
	return &Confined{Command: command, Env: env, release: stopProxy}, nil
}

// seatbelt allows by default, then takes away. Of the rules that match, the last one counts.
// Paths go in as parameters, so no file name is ever parsed as part of the profile.
func seatbelt(request Request, g *grant, hostRules []string) []string {
	var args []string
	profile := []string{"(version 1)", "(allow default)"}
	rule := func(action, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprintf("P%d", len(args)/2)
			args = append(args, "-D", name+"="+path)
			profile = append(profile, fmt.Sprintf("(%s "+filter+")", action, `(param "`+name+`")`))
		}
	}
	const below, exactly = "(subpath %s)", "(literal %s)"
	private := slices.Concat(g.secret, g.frozen)

	if request.Dirs.User != "" {
		rule("deny file-read-data", below, fsys.Resolve(request.Dirs.User))
	}
	rule("allow file-read-data", below, slices.Concat(g.read, g.write, g.runtime)...)
	rule("deny file-read-data", below, g.secret...)
	rule("allow file-read-data", below, slices.Concat(g.installed, g.own)...)
	rule("allow file-read-data", exactly, fsys.Resolve(request.Dir)) // getcwd reads the folder itself

	profile = append(
		profile,
		"(deny file-write*)",
		`(allow file-write* (literal "/dev/null") (literal "/dev/dtracehelper") (subpath "/dev/fd"))`,
	)
	rule("allow file-write*", below, g.write...)
	rule("deny file-write*", below, private...)
	// Renaming a folder above a private one would move that out from under its rule.
	rule("deny file-write-unlink", exactly, ancestors(private)...)
	rule("allow file-write*", below, g.own...)

	profile = append(
		profile,
		// Other processes' variables hold secrets, which kern.procargs2 and proc_info would show.
		`(deny sysctl-read (sysctl-name-prefix "kern.procargs"))`,
		"(deny process-info*)",
		"(allow process-info* (target same-sandbox))",
		"(deny signal)",
		"(allow signal (target same-sandbox))",
	)

	profile = append(
		profile,
		"(deny network*)",
		`(deny appleevent-send)`,
		`(deny lsopen)`,
		`(deny process-exec (literal "/usr/bin/security"))`,
	)
	if request.Access.Network {
		profile = append(
			profile,
			`(allow network-outbound (remote ip "*:*"))`,
			`(allow network-bind network-inbound (local ip "*:*"))`,
		)
	}
	for _, port := range request.Access.Ports {
		profile = append(profile,
			fmt.Sprintf(`(allow network-outbound (remote tcp "*:%d"))`, port),
			fmt.Sprintf(`(allow network-bind network-inbound (local tcp "*:%d"))`, port))
	}
	if request.Access.Network || len(request.Access.Ports) > 0 {
		profile = append(profile, `(allow network-outbound (literal "/private/var/run/mDNSResponder"))`)
	}
	profile = append(profile, hostRules...)
	rule("allow network*", below, g.write...)
	rule("deny network*", below, private...)
	rule("allow network*", below, g.own...)

	return slices.Concat(args, []string{"-p", strings.Join(profile, "\n")}, request.Command)
}

// ancestors returns every folder above any of the paths, but for the root.
func ancestors(paths []string) []string {
	var all []string
	for _, path := range paths {
		for at := strings.LastIndexByte(path, '/'); at > 0; at = strings.LastIndexByte(path[:at], '/') {
			all = append(all, path[:at])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
