package network

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host, without its port, always means this machine.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	return strings.EqualFold(host, "localhost") || ip.IsLoopback()
}

// OnLoopback reports whether an address is on this machine.
func OnLoopback(address *url.URL) bool { return IsLoopback(address.Hostname()) }

// IsSecure reports whether nobody on the way can read or change what is fetched from an address.
func IsSecure(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http" && OnLoopback(address)
}
