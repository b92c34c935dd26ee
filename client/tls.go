package client

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"kintsugi/backends"
	"kintsugi/backends/mysql"
)

var tlsFlags = backends.TLSOptions{
	Place: "the command", Authority: "--tls-ca FILE", AnyName: "--tls verify-ca", Unverified: "--tls skip-verify", Plain: "--tls false",
}

// route gives the address to dial and its encryption. Unless the login says otherwise, a router on another machine is verified.
func (l Login) route(ctx context.Context) (address string, encryption mysql.TLS, err error) {
	host, port, err := net.SplitHostPort(l.Address)
	if err != nil {
		return "", encryption, err
	}
	mode := l.TLS
	if mode == "" && l.TLSAuthority == "" {
		if own, isOwn := ownAddress(ctx, host); isOwn {
			// Such a router may require TLS, and by default has a certificate that cannot be verified.
			host, mode = own, "preferred"
		}
	}
	encryption, err = mysql.NewTLS(host, mode, l.TLSAuthority)
	if err != nil {
		return "", encryption, fmt.Errorf("--tls and --tls-ca: %w", err)
	}
	return net.JoinHostPort(host, port), encryption, nil
}

// ownAddress reports whether a host is this machine. If so, it gives an address that no later look-up can lead elsewhere.
func ownAddress(ctx context.Context, host string) (string, bool) {
	if backends.IsLoopback(host) {
		return host, true
	}
	// Where either of these fails, the host counts as another machine.
	resolved, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	interfaces, _ := net.InterfaceAddrs()
	at := slices.IndexFunc(resolved, func(ip netip.Addr) bool {
		return ip.IsLoopback() || slices.ContainsFunc(interfaces, func(own net.Addr) bool {
			network, ok := own.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	})
	if at < 0 {
		return "", false
	}
	return resolved[at].Unmap().String(), true
}
