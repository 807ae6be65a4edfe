package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"aura/config/home"
	"aura/config/network"
	"aura/runtime/server/sandbox/egress"
)

// A Seatbelt profile knows ports, and no host but this machine. Other hosts are reached through aura's proxy.

// proxyHosts starts that proxy and points the server at it.
// It returns the profile's rules for the hosts, and the function that stops the proxy.
func proxyHosts(request Request, env home.Env) (rules []string, stop func(), err error) {
	if len(request.Access.Hosts) == 0 {
		return nil, func() {}, nil
	}
	guard := egress.New(egress.Options{
		Rules:   request.Access.Hosts,
		Ports:   request.Access.Ports,
		Proxies: egress.ProxiesOf(request.CallerEnv),
		Refused: request.Refused,
	})
	ctx, stop := context.WithCancel(context.Background())
	proxy, err := guard.ListenAsProxy(ctx)
	if err != nil {
		stop()
		return nil, nil, fmt.Errorf("cannot start the proxy that holds the server to its hosts: %w", err)
	}
	for _, name := range egress.ProxyVariables() {
		env[name] = "http://" + proxy.String()
	}
	delete(env, "NO_PROXY") // the proxy heeds it, and nothing else gets out
	delete(env, "no_proxy")
	env["NODE_USE_ENV_PROXY"] = "1"

	const allowLocal = `(allow network-outbound (remote tcp "localhost:%d"))`
	rules = []string{fmt.Sprintf(allowLocal, proxy.Port())}
	for _, host := range request.Access.Hosts {
		if isThisMachine(host) {
			rules = append(rules, fmt.Sprintf(allowLocal, host.Port))
		}
	}
	return rules, stop, nil
}

func isThisMachine(host network.Rule) bool {
	return host.MayBePrivate() && (host.Name == "localhost" || host.Range.Addr().IsLoopback())
}

var errOnlyWebHosts = errors.New("macOS holds an entry to its hosts only on the ports 80 and 443")

// unproxiedPorts returns the ports of an entry's hosts that are not for the web. A database driver uses no proxy,
// so on a Mac these are open on any host.
func unproxiedPorts(hosts []network.Rule) []int {
	var ports []int
	for _, host := range hosts {
		isWeb := host.Port == 80 || host.Port == network.DefaultPort
		if host.Origin != network.User && !isWeb && !isThisMachine(host) && !slices.Contains(ports, int(host.Port)) {
			ports = append(ports, int(host.Port))
		}
	}
	return ports
}
