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
	// find gives another account as it is now.
	find func(name string) (config.User, bool)
}

// HostOf names a client's machine as MySQL does.
func HostOf(address *net.TCPAddr) string {
	if address.IP.IsLoopback() {
		return "localhost"
	}
	return address.IP.String()
}

func (a *account) admin() bool { return a.Role == config.Admin }

// writes reports whether the account may change any database.
func (a *account) writes() bool { return a.admin() || len(a.Writes) > 0 }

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

// Definer implements bind.Account. An admin stands in for a definer that is no account here, as in a dump from another server.
func (a *account) Definer(asked string) (string, error) {
	_, exists := a.find(asked)
	switch {
	case asked == "" || asked == a.Name || a.admin() && !exists:
		return a.Name, nil
	case a.admin():
		return asked, nil
	}
	return "", schema.ErrPrivilegeNeeded.Errorf("Access denied; only an admin may name another account as a view's DEFINER; leave it out")
}

// Lends implements bind.Account.
func (a *account) Lends(definer string, table schema.Name) bool {
	user, exists := a.find(definer)
	return exists && user.Reads(table)
}

// ErrorText is an error's text as an account may see it.
func ErrorText(viewer config.User, err error) string {
	if viewer.Role == config.Admin {
		return err.Error()
	}
	return schema.Redact(err)
}
