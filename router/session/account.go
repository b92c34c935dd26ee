package session

import (
	"net"

	"kintsugi/config"
	"kintsugi/schema"
)

// account is who a session acts for, and what they may do.
type account struct {
	config.User
	// host is where the client is.
	host string
}

// HostOf names a client's machine as MySQL does.
func HostOf(address *net.TCPAddr) string {
	if address.IP.IsLoopback() {
		return "localhost"
	}
	return address.IP.String()
}

func (a *account) admin() bool { return a.Role == config.Admin }

// String names the account in an error.
func (a *account) String() string { return "'" + a.Name + "'@'" + a.host + "'" }

// admit says the same of a table whether or not it exists.
func (a *account) admit(table schema.Name) error {
	if a.Reads(table) {
		return nil
	}
	return schema.ErrDenied.Errorf("SELECT command denied to user %s for table '%s'; it is not among the account's tables in the topology",
		a, table.Base())
}

// ErrorText is an error's text as an account may see it.
func ErrorText(viewer config.User, err error) string {
	if viewer.Role == config.Admin {
		return err.Error()
	}
	return schema.Redact(err)
}
