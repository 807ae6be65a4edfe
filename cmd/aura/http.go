package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"aura/config/home"
	"aura/config/network"
	"aura/resolver"
	"aura/runtime/daemon"
	"aura/runtime/daemon/gateway"
	"aura/runtime/host"
	"aura/runtime/secret/token"
	"aura/runtime/server/upstream/remote"
)

// httpFlags are the flags of serve that concern --http, which comes first.
func httpFlags() []cli.Flag {
	flags := []cli.Flag{
		&cli.StringFlag{
			Name:  "http",
			Usage: "serve this project over HTTP at `ADDR`, such as 127.0.0.1:8080, in the foreground and with no daemon",
		},
		switchFlag(
			"no-auth",
			"with --http on loopback: need no token, so that any program or user of this machine can call tools",
		),
		&cli.StringSliceFlag{
			Name:  "allow-host",
			Usage: "with --http: answer to this host `NAME`, and to no others but loopback ones",
		},
		&cli.StringSliceFlag{Name: "allow-origin", Usage: "with --http: let the web pages of `ORIGIN` make requests"},
		&cli.DurationFlag{
			Name:  "drain-delay",
			Usage: "with --http: after SIGTERM, go on taking requests for this `TIME` while /readyz fails",
		},
		&cli.DurationFlag{
			Name:  "drain-timeout",
			Value: 30 * time.Second,
			Usage: "with --http: then wait this `TIME` at most for the requests in progress",
		},
	}
	return append(flags, signOnFlags()...)
}

// serveHTTP serves one project until it is signalled, and logs JSON to stderr.
func serveHTTP(c *invocation) error {
	address, err := c.httpAddress()
	if err != nil {
		return err
	}
	if err := c.checkSignOnFlags(); err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(c.stderr, nil))
	service := c.service
	service.Progress = nil // stderr holds only the JSON log
	project := service.TokenProject(c.dir)

	echo := func(server, line string) { log.Info("server output", "server", server, "line", line) }
	service.Host = c.host(host.Options{Log: log, Echo: echo})
	defer service.Host.Close()
	options, err := c.gatewayOptions(project, log)
	if err != nil {
		return err
	}
	if err := service.Host.Telemetry.UseVariables(); err != nil {
		return err
	}
	snapshot := service.Host.Look(c.ctx, project, c.env)
	if snapshot.Problem != nil {
		return snapshot.Problem
	}
	if c.flags.IsSet("issuer") {
		options.SignOn, err = c.startSignOn(project, log)
		if err != nil {
			return err
		}
		options.Tokens.Admit(options.SignOn)
	}
	listener, err := listenTCP(address)
	if err != nil {
		return err
	}
	logProblems(log, service.Host.StatusOf(snapshot), options.Tokens)
	logUnknownToolsets(log, snapshot.Plan, options.Tokens)

	g := daemon.NewGateway(service, func() home.Env { return c.env }, options)
	failed := make(chan error, 1)
	go func() { failed <- g.Serve(listener) }()
	endpoint := "http://" + listener.Addr().String() + gateway.Path
	log.Info("listening", "url", endpoint, "project", project, "version", version)
	if eager := eagerServers(snapshot); len(eager) > 0 {
		go service.Host.Up(c.ctx, project, c.env, eager...)
	}

	select {
	case err = <-failed:
	case <-c.ctx.Done():
	}
	log.Info("draining")
	c.drain(g)
	return err
}

// gatewayOptions says whom the gateway answers: which hosts, origins and tokens.
func (c *invocation) gatewayOptions(project string, log *slog.Logger) (gateway.Options, error) {
	origins, err := c.origins()
	if err != nil {
		return gateway.Options{}, err
	}
	options := gateway.Options{Hosts: c.list("allow-host"), Origins: origins, Log: log}
	if c.flags.Bool("no-auth") {
		options.Tokens = token.Anonymous(project)
		return options, nil
	}
	options.Tokens, err = token.ForProject(c.dirs, project, c.env, c.service.Host.Gate.Masker())
	return options, err
}

func listenTCP(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use; pick another port, or 0 for any free one", address)
	}
	return listener, err
}

func eagerServers(snapshot *host.Snapshot) []string {
	var names []string
	for _, spec := range snapshot.Specs() {
		if spec.Server.Eager {
			names = append(names, spec.Server.Name)
		}
	}
	return names
}

// drain lets the requests in progress finish, for as long as the flags allow.
func (c *invocation) drain(g *gateway.Gateway) {
	delay := c.flags.Duration("drain-delay")
	limit := delay + c.flags.Duration("drain-timeout")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), limit)
	defer cancel()
	g.Drain(ctx, delay)
}

// httpAddress checks the command line, and returns where to listen.
func (c *invocation) httpAddress() (string, error) {
	stdioFlags := []struct{ name, pathOverHTTP string }{
		{"toolset", gateway.Path + "?toolset=A,B"},
		{"tools", gateway.Path + "?tools=A,B"},
		{"search", gateway.Path + "?search=1"},
		{"internal", "/internal/mcp"},
	}
	for _, flag := range stdioFlags {
		if c.flags.IsSet(flag.name) {
			return "", c.usagef("--%s is for stdio; over HTTP, a client connects to %s", flag.name, flag.pathOverHTTP)
		}
	}
	if c.flags.Duration("drain-delay") < 0 || c.flags.Duration("drain-timeout") < 0 {
		return "", c.usagef("--drain-delay and --drain-timeout cannot be negative")
	}
	address := c.flags.String("http")
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	name, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return "", c.usagef("--http takes a port or HOST:PORT, such as 127.0.0.1:8080, not %q", c.flags.String("http"))
	case c.flags.Bool("no-auth") && !network.IsLoopback(name):
		const refusal = "--no-auth is only for loopback; use --http 127.0.0.1:%s, or give tokens in AURA_TOKENS"
		return "", c.usagef(refusal, port)
	}
	return address, nil
}

// origins returns --allow-origin as browsers write origins.
func (c *invocation) origins() ([]string, error) {
	var origins []string
	for _, typed := range c.list("allow-origin") {
		u, err := url.Parse(typed)
		if err != nil || !isOneSite(u) {
			const refusal = "--allow-origin takes one site's scheme and host, such as https://app.example.com, not %q"
			return nil, c.usagef(refusal, typed)
		}
		origins = append(origins, remote.Origin(u))
	}
	return origins, nil
}

// isOneSite reports whether a URL is a scheme and a host, with no wildcard and no path.
func isOneSite(u *url.URL) bool {
	hasHost := u.Host != "" && !strings.Contains(u.Host, "*")
	return u.Scheme != "" && hasHost && strings.Trim(u.Path, "/") == ""
}

// logProblems says at the start what would otherwise show only in a client's errors.
func logProblems(log *slog.Logger, status host.Status, tokens *token.Set) {
	for _, server := range status.Servers {
		if server.Problem != "" {
			log.Warn("a server cannot start", "server", server.Name, "reason", server.Problem)
		}
	}
	for _, notice := range status.Notices {
		log.Warn(notice)
	}
	if !tokens.Any() {
		log.Warn("there is no valid token, so every request will be refused; " +
			"run `aura token create NAME`, or set AURA_TOKENS or AURA_TOKENS_FILE")
	}
}

// logUnknownToolsets warns of each token that is held to a toolset which the project lacks.
func logUnknownToolsets(log *slog.Logger, plan *resolver.Plan, tokens *token.Set) {
	for _, who := range tokens.Current() {
		names := slices.Concat(slices.Collect(maps.Values(who.Held))...)
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if _, known := plan.Toolsets[name]; !known && !strings.HasPrefix(name, token.ServerPrefix) {
				const warning = "a token's toolset does not exist, and serves nothing; a server is written server:NAME"
				log.Warn(warning, "token", who.Name, "toolset", name)
			}
		}
	}
}
