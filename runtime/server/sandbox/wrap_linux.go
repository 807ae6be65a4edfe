package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"aura/config/home"
	"aura/runtime/server/sandbox/egress"
)

// The Landlock ABI that first covers each thing. Below it, seccomp does.
const (
	abiTruncate = 3
	abiTCP      = 4
	abiUnix     = 9
	abiUDP      = 10
	newestABI   = 11
)

// abiPatientCalls came with Linux 5.19, as did brokered calls that no signal interrupts.
const abiPatientCalls = 2

// heldPrefix hides a variable from aura's own code until the sandbox is in force.
const heldPrefix = "AURA_HELD_"

// Available says why this machine cannot confine a server, if it cannot.
func Available() error {
	_, err := kernelABI()
	return err
}

func kernelABI() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, noLandlock()
	}
	return min(abi, newestABI), nil
}

func noLandlock() error {
	return fmt.Errorf(
		"this kernel has no Landlock (it needs Linux 5.13 or later, with landlock in its lsm= list), so the server's access cannot be enforced; %s",
		offHint,
	)
}

func wrap(request Request, g *grant, env home.Env) (*Confined, error) {
	abi, err := kernelABI()
	if err != nil {
		return nil, err
	}
	if request.MaxABI != 0 {
		abi = min(abi, request.MaxABI)
	}
	if abi < 1 {
		return nil, noLandlock()
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find aura's own program, which confines the server: %w", err)
	}
	p := newProfile(request, g, abi)
	if err := p.fitMachine(); err != nil {
		return nil, err
	}
	if p.alone {
		if err := request.Access.CheckPortsSuffice(whyNoBroker()); err != nil {
			return nil, err
		}
	}
	confined := &Confined{Command: append([]string{self, Verb}, p.args()...), Env: env}
	if len(p.hosts) > 0 {
		if err := passProxies(env, request.CallerEnv); err != nil {
			return nil, err
		}
		if err := confined.hearRefusals(request.Refused); err != nil {
			return nil, err
		}
	} else if len(p.ports) > 0 && abi < abiUDP {
		// UDP is closed, so names are looked up over TCP.
		env["RES_OPTIONS"] = strings.TrimSpace(env["RES_OPTIONS"] + " use-vc")
	}
	holdVariables(env)
	return confined, nil
}

// passProxies gives the caller's proxies to the broker, and points the server at the broker in their place.
// A proxy that the server's definition names is left as it is: it is a host like any other, and must be granted.
func passProxies(env, caller home.Env) error {
	for _, name := range egress.ProxyVariables() {
		if env[name] != "" && env[name] == caller[name] {
			env[name] = "http://" + proxyStandIn
		}
	}
	proxies, err := json.Marshal(egress.ProxiesOf(caller))
	env[proxiesVariable] = string(proxies)
	return err
}

// newProfile turns a grant into the paths and ports that Landlock is to allow.
func newProfile(request Request, g *grant, abi int) *profile {
	system, _ := narrow(slices.Concat(systemPaths(), g.runtime), g.secret)
	declared, splitFolders := narrow(slices.Concat(g.read, g.write), g.secret)
	write, _ := narrow(g.write, slices.Concat(g.secret, g.frozen))
	write = append(write, g.own...)

	read := slices.Concat(system, declared, g.installed)
	slices.Sort(read)
	read = slices.Compact(read)
	read = slices.DeleteFunc(read, func(path string) bool { return slices.Contains(write, path) })

	p := &profile{
		abi:     abi,
		read:    read,
		write:   write,
		list:    splitFolders,
		network: request.Access.Network,
		command: request.Command,
	}
	if !p.network {
		p.ports = request.Access.Ports
		p.hosts = request.Access.Hosts
	}
	return p
}

// holdVariables renames the variables that could load code into aura, or change where its broker finds a host.
// confine gives them their names back.
func holdVariables(env home.Env) {
	steering := []string{"GLIBC_TUNABLES", "GODEBUG", "LOCALDOMAIN", "RES_OPTIONS", "HOSTALIASES"}
	for _, name := range slices.Collect(maps.Keys(env)) {
		if strings.HasPrefix(name, "LD_") || slices.Contains(steering, name) {
			env[heldPrefix+name] = env[name]
			delete(env, name)
		}
	}
}

// narrow replaces a folder that contains something private with all else that it holds, since Landlock can only add.
// It also returns the folders that were split.
func narrow(paths, private []string) (kept, split []string) {
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil || isLink(path) || slices.Contains(private, path) {
			continue // a link would be followed; what it leads to is granted or not on its own account
		}
		if !slices.ContainsFunc(private, func(closed string) bool { return contains(path, closed) }) {
			kept = append(kept, path)
			continue
		}
		entries, _ := os.ReadDir(path) // what cannot be listed is not granted
		children := make([]string, len(entries))
		for i, entry := range entries {
			children[i] = filepath.Join(path, entry.Name())
		}
		below, _ := narrow(children, private)
		kept = append(kept, below...)
		split = append(split, path)
	}
	return kept, split
}
