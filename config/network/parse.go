package network

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Forms is a hint that shows what an item may be.
const Forms = `give a port, "api.example.com", "localhost:8080", "*.example.org", "10.0.0.0/8:5432" or a URL`

// ErrNoHost is the error for a URL such as sqlite:///app.db.
var ErrNoHost = errors.New("is a URL with no host")

var errNotHost = errors.New("is not a host, an address or a URL")

// Parse reads an item that is not a bare port. Only a URL that lists several hosts gives several rules.
// The error completes a sentence about the item and never quotes it, since it may hold a password.
func Parse(item string) ([]Rule, error) {
	scheme, rest, isURL := strings.Cut(strings.TrimSpace(item), "://")
	if !isURL {
		rule, err := parseHost(scheme, DefaultPort)
		if err != nil {
			return nil, err
		}
		return []Rule{rule}, nil
	}
	if strings.HasSuffix(scheme, "+srv") {
		return nil, errors.New("leaves its hosts to a DNS record, so they must be listed")
	}
	hosts := authorityHosts(rest)
	if hosts == "" {
		return nil, ErrNoHost
	}
	var rules []Rule
	for host := range strings.SplitSeq(hosts, ",") {
		rule, err := parseHost(host, schemePort(scheme))
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// Redact returns an item without the user, password, path and query of its URL. The item may hold placeholders.
func Redact(item string) string {
	scheme, rest, isURL := strings.Cut(item, "://")
	if !isURL || strings.Contains(scheme, "{file:") {
		return item
	}
	// Text that is cut out of a placeholder could hide what it reads, so only a plain password goes then.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && !strings.ContainsAny(rest[:at], "{}") {
		rest = rest[at+1:]
	}
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && !strings.ContainsAny(rest[end:], "{}") {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}

// authorityHosts returns the hosts in what follows a URL's "://". net/url refuses the lists that databases take.
func authorityHosts(rest string) string {
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	hosts := rest[strings.LastIndexByte(rest, '@')+1:]
	hosts, _, _ = strings.Cut(hosts, ";") // SQL Server's options
	return hosts
}

// schemePort returns the usual port of a URL's scheme, or 0 if it is not known.
func schemePort(scheme string) uint16 {
	scheme = strings.TrimPrefix(strings.ToLower(scheme), "jdbc:")
	scheme, _, _ = strings.Cut(scheme, "+") // a driver, as in postgresql+psycopg
	return map[string]uint16{
		"https": 443, "wss": 443, "http": 80, "ws": 80, "ssh": 22, "sftp": 22,
		"postgres": 5432, "postgresql": 5432, "mysql": 3306, "mariadb": 3306, "sqlserver": 1433, "mssql": 1433,
		"redis": 6379, "rediss": 6379, "mongodb": 27017, "neo4j": 7687, "bolt": 7687,
		"amqp": 5672, "amqps": 5671, "mqtt": 1883, "mqtts": 8883, "nats": 4222,
		"ldap": 389, "ldaps": 636, "imaps": 993, "smtps": 465,
	}[scheme]
}

// parseHost reads a name, wildcard, address or range, which has the given port unless it states one.
func parseHost(text string, port uint16) (Rule, error) {
	host := strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if before, after, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(after, 10, 16)
		if err != nil || number == 0 {
			return Rule{}, errors.New("has a port that is not from 1 to 65535")
		}
		host, port = before, uint16(number)
	}
	if port == 0 {
		return Rule{}, errors.New("needs a port, since aura does not know that of its scheme")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap()
		return Rule{Range: netip.PrefixFrom(address, address.BitLen()), Port: port}, nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		return Rule{Range: unmapped(prefix.Masked()), Port: port}, nil
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	name, err := idna.Punycode.ToASCII(Canonical(domain))
	if err != nil || !IsName(name) {
		return Rule{}, errNotHost
	}
	return Rule{Name: name, Wildcard: wildcard, Port: port}, nil
}

// unmapped returns a range such as ::ffff:10.0.0.0/104 as IPv4, since addresses are compared in that form.
func unmapped(prefix netip.Prefix) netip.Prefix {
	const mappingBits = 96
	if !prefix.Addr().Is4In6() {
		return prefix
	}
	return netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappingBits)
}

// Canonical returns a host's name as rules hold it.
func Canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// IsName reports whether a canonical name is well formed, and so is safe to print.
func IsName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	numeric := strings.Trim(labels[len(labels)-1], "0123456789") == "" // resolvers read 127.1 as an address
	return len(name) <= 253 && name[0] != '-' && !numeric
}
