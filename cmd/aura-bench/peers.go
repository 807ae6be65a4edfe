package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"aura/config/network"
)

// A contender is one way to reach the benchmark's server.
type contender struct {
	name string
	peer bool // its failure is reported, and fails nothing else
	pid  int  // 0 when unknown
	// open returns a new client. It is nil for stdio, which has only one.
	open func() *client

	client      *client
	echo, large string // the tools, as this contender names them
	problem     error
}

// ready checks that all the server's tools are there, and finds their names.
func (c *contender) ready(through *client) {
	c.client = through
	names := through.tools()
	named := func(tool string) string {
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, tool) })
		if i < 0 || len(names) < usualTools {
			failf("%s lists %d tools, want the %d of \"aura-bench role server\"", c.name, len(names), usualTools)
		}
		return names[i]
	}
	c.echo, c.large = named("echo"), named("large")
}

func (b *bench) overStdio(name string, through *client) *contender {
	c := &contender{name: name, pid: through.pid}
	c.ready(through)
	return c
}

func (b *bench) overHTTP(name string, at endpoint, pid int) *contender {
	c := &contender{name: name, pid: pid, open: func() *client { return b.dial(at) }}
	c.ready(c.open())
	return c
}

// listening starts a router, and waits until it serves all the tools.
func (b *bench) listening(name string, u *user, at endpoint, line ...string) (c *contender) {
	router := b.start(u.program(line...))
	var err error
	b.await(name, func() bool {
		err = attempt(func() { c = b.overHTTP(name, at, router.pid) })
		return err == nil || router.ended()
	})
	if err != nil {
		failf("%s ended: %w\n%s", name, err, router.stderr())
	}
	return c
}

type givenPeer struct {
	name    string
	url     string
	command []string
}

var (
	givenPeers []givenPeer
	npmPeers   = flag.Bool("npm-peers", true, "measure mcp-hub, mcp-proxy and supergateway, from testdata/peers")
	_          = declarePeerFlag()
)

func declarePeerFlag() bool {
	flag.Func("peer", "another router, as `NAME=URL` or NAME=COMMAND; may be repeated.\n"+
		"A URL is on loopback, serves \"aura-bench role server\", and ends in /sse for that transport.\n"+
		"A command speaks stdio, and {server} in it stands for the server's command line", func(value string) error {
		peer, err := parsePeer(value)
		givenPeers = append(givenPeers, peer)
		return err
	})
	return true
}

func parsePeer(value string) (peer givenPeer, err error) {
	name, target, _ := strings.Cut(value, "=")
	if name == "" || strings.TrimSpace(target) == "" {
		return peer, errors.New("want NAME=URL or NAME=COMMAND")
	}
	if at, err := url.Parse(target); err == nil && (at.Scheme == "http" || at.Scheme == "https") {
		if !network.OnLoopback(at) {
			return peer, errors.New("a peer must be on loopback")
		}
		return givenPeer{name: name, url: target}, nil
	}
	command, err := shellwords.Parse(target)
	return givenPeer{name: name, command: command}, err
}

// peers starts the other routers, each over a server of its own.
func (b *bench) peers(server []string) (all []*contender) {
	add := func(name string, start func() *contender) {
		c := &contender{name: name}
		err := attempt(func() { c = start() })
		c.peer = true
		c.problem = err
		all = append(all, c)
	}
	u := b.newUser()
	for _, peer := range givenPeers {
		add(peer.name, func() *contender {
			if peer.url != "" {
				return b.overHTTP(peer.name, endpoint{url: peer.url, sse: strings.HasSuffix(peer.url, "/sse")}, 0)
			}
			line := peer.command
			if i := slices.Index(line, "{server}"); i >= 0 {
				line = slices.Concat(line[:i], server, line[i+1:])
			}
			cmd := u.program(line...)
			cmd.Dir = b.root
			return b.overStdio(peer.name, b.stdio(cmd))
		})
	}
	if !*npmPeers {
		return all
	}
	dir := filepath.Join(b.root, "testdata", "peers")
	const hubConfig = `{"mcpServers":{"bench":{"command":%s,"args":%s}}}`
	u.write("hub.json", fmt.Sprintf(hubConfig, toJSON(server[0]), toJSON(server[1:])))
	forShell := "'" + strings.ReplaceAll(server[0], "'", `'\''`) + "' " + strings.Join(server[1:], " ")
	for _, peer := range []struct {
		name string
		sse  bool
		args []string
	}{
		{"mcp-hub", true, []string{"--config", "hub.json"}},
		{"mcp-proxy", false, append([]string{"--host", "127.0.0.1", "--server", "stream", "--"}, server...)},
		{"supergateway", false, []string{"--stdio", forShell, "--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"}},
	} {
		add(peer.name, func() *contender {
			program := filepath.Join(dir, "node_modules", ".bin", peer.name)
			if _, err := os.Stat(program); err != nil {
				failf("it is not installed; \"make bench\" installs it")
			}
			address := freeAddress()
			_, port, _ := net.SplitHostPort(address)
			line := []string{"node", "--require", filepath.Join(dir, "loopback.cjs"), program, "--port", port}
			line = append(line, peer.args...)
			return b.listening(peer.name, u, endpoint{url: "http://" + address + "/mcp", sse: peer.sse}, line...)
		})
	}
	return all
}
