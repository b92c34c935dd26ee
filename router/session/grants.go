package session

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/config"
	"kintsugi/schema"
)

// privileges lists what an account may do with every table.
func (a *account) privileges() []string {
	switch {
	case a.Role == config.Admin:
		return []string{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "PROCESS", "REFERENCES", "INDEX", "ALTER",
			"CREATE VIEW", "SHOW VIEW"}
	case a.Tables != nil:
		return []string{"USAGE"}
	}
	return []string{"SELECT"}
}

// privilegeRows gives the rows of USER_PRIVILEGES or of TABLE_PRIVILEGES.
func (l lister) privilegeRows(byTable bool) (rows []row) {
	grantee := text("'" + l.names.account.Name + "'@'%'")
	for _, table := range when(byTable, l.names.account.Tables) {
		rows = append(rows, row{grantee, catalogName, text(l.names.router.Database()), text(table), text("SELECT"), text("NO")})
	}
	for _, privilege := range when(!byTable, l.names.account.privileges()) {
		rows = append(rows, row{grantee, catalogName, text(privilege), text("NO")})
	}
	return rows
}

func (d describer) quoteAccount(name string) string {
	return d.quoteName(name) + "@" + d.quoteName("%")
}

func (l lister) listGrants(of *sqlparser.UserOrRole) (listing, error) {
	a := l.names.account
	if of != nil && of.Name != nil && *of.Name != a.Name {
		other, exists := l.session.shared.findUser(*of.Name)
		if !exists || !a.admin() {
			return listing{}, schema.ErrNoSuchGrant.Errorf("There is no such grant defined for user '%s' on host '%%'", *of.Name)
		}
		a = &account{User: other}
	}
	to := " TO " + l.quoteAccount(a.Name)
	rows := []row{{text("GRANT " + strings.Join(a.privileges(), ", ") + " ON *.*" + to)}}
	for _, table := range a.Tables {
		rows = append(rows, row{text("GRANT SELECT ON " + l.quoteName(l.names.router.Database()) + "." + l.quoteName(table) + to)})
	}
	return textListing([]string{"Grants for " + a.Name + "@%"}, rows...), nil
}
