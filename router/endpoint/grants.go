package endpoint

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
		return []string{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "PROCESS", "REFERENCES", "INDEX", "ALTER", "CREATE VIEW", "SHOW VIEW"}
	case a.Tables != nil:
		return []string{"USAGE"}
	}
	return []string{"SELECT"}
}

// privilegeRows gives the rows of USER_PRIVILEGES or of TABLE_PRIVILEGES.
func (s *session) privilegeRows(byTable bool) (rows []row) {
	grantee := text("'" + s.account.Name + "'@'%'")
	for _, table := range when(byTable, s.account.Tables) {
		rows = append(rows, row{grantee, catalogName, text(s.server.router.Database()), text(table), text("SELECT"), text("NO")})
	}
	for _, privilege := range when(!byTable, s.account.privileges()) {
		rows = append(rows, row{grantee, catalogName, text(privilege), text("NO")})
	}
	return rows
}

func (s *session) quoteAccount(name string) string { return s.quoteName(name) + "@" + s.quoteName("%") }

func (s *session) listGrants(of *sqlparser.UserOrRole) (listing, error) {
	a := s.account
	if of != nil && of.Name != nil && *of.Name != a.Name {
		if a = s.server.access.Load().accounts[*of.Name]; a == nil || !s.admin() {
			return listing{}, schema.ErrNoSuchGrant.Errorf("There is no such grant defined for user '%s' on host '%%'", *of.Name)
		}
	}
	to := " TO " + s.quoteAccount(a.Name)
	rows := []row{{text("GRANT " + strings.Join(a.privileges(), ", ") + " ON *.*" + to)}}
	for _, table := range a.Tables {
		rows = append(rows, row{text("GRANT SELECT ON " + s.quoteName(s.server.router.Database()) + "." + s.quoteName(table) + to)})
	}
	return textListing([]string{"Grants for " + a.Name + "@%"}, rows...), nil
}
