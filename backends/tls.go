package backends

import (
	"fmt"
	"net/netip"
	"strings"
)

// IsLoopback reports whether a connection to a host stays on this machine. It resolves no name, as DNS can be forged.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// TLSOptions spells the choices of a user whose server cannot be verified.
type TLSOptions struct {
	// Place says where the options are written, such as "the URL".
	Place string
	// Authority trusts a private authority, and AnyName accepts its certificates for any host.
	Authority, AnyName string
	// Unverified encrypts without verifying, and Plain does not encrypt.
	Unverified, Plain string
}

// Untrusted adds the remedies to the error for a certificate that was not accepted.
func (o TLSOptions) Untrusted(err error) error {
	return fmt.Errorf("%w; add %s to %s to trust a private authority, with %s if the certificate does not name the host, "+
		"or add %s to encrypt without verifying", err, o.Authority, o.Place, o.AnyName, o.Unverified)
}

// NotOffered is the error for a server without TLS.
func (o TLSOptions) NotOffered() error {
	return fmt.Errorf("the server offers no TLS; turn it on there, or add %s to %s to connect without encryption", o.Plain, o.Place)
}
