package network

import (
	"net/netip"
	"net/url"
)

// OnLoopback reports whether an address is on this machine.
func OnLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // a name gives the zero address, which is not loopback
	return address.Hostname() == "localhost" || ip.IsLoopback()
}

// IsSecure reports whether nobody on the way can read or change what is fetched from an address.
func IsSecure(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http" && OnLoopback(address)
}
