package session

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/config"
	"kintsugi/schema"
)

// grant is some privileges on a table, on a database where it has no table, or on all where it has neither.
type grant struct {
	privileges      []string
	database, table string
}

var (
	readPrivileges  = []string{"SELECT"}
	adminPrivileges = []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "PROCESS", "REFERENCES", "INDEX", "ALTER", "CREATE VIEW", "SHOW VIEW",
	}
	writePrivileges = slices.DeleteFunc(slices.Clone(adminPrivileges), func(privilege string) bool { return privilege == "PROCESS" })
)

// grantsOf spells an account's rights as MySQL's, from the widest to the narrowest.
func (n *namespace) grantsOf(user config.User) []grant {
	grants := []grant{{privileges: readPrivileges}}
	switch {
	case user.Role == config.Admin:
		grants[0].privileges = adminPrivileges
	case user.Limited:
		grants[0].privileges = []string{"USAGE"}
	}
	for _, database := range user.Writes {
		grants = append(grants, grant{privileges: writePrivileges, database: n.spelled(database)})
	}
	for _, database := range user.Databases {
		if !user.Changes(database) {
			grants = append(grants, grant{privileges: readPrivileges, database: n.spelled(database)})
		}
	}
	for _, table := range user.Tables {
		grants = append(grants, grant{readPrivileges, n.spelled(table.Database()), table.Base()})
	}
	return grants
}

// listedIn gives the table of information_schema that has the grant, and the names by which its rows say what it is on.
func (g grant) listedIn() (systemTable string, names row) {
	switch {
	case g.table != "":
		return "TABLE_PRIVILEGES", row{text(g.database), text(g.table)}
	case g.database != "":
		return "SCHEMA_PRIVILEGES", row{text(g.database)}
	}
	return "USER_PRIVILEGES", nil
}

func (l lister) privilegeRows(systemTable string) (rows []row) {
	grantee := text("'" + l.names.account.Name + "'@'%'")
	for _, g := range l.names.grantsOf(l.names.account.User) {
		listedIn, names := g.listedIn()
		for _, privilege := range when(listedIn == systemTable, g.privileges) {
			rows = append(rows, slices.Concat(row{grantee, catalogName}, names, row{text(privilege), text("NO")}))
		}
	}
	return rows
}

func (d describer) quoteOrStar(name string) string {
	if name == "" {
		return "*"
	}
	return d.quoteName(name)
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
	var rows []row
	for _, g := range l.names.grantsOf(a.User) {
		on := l.quoteOrStar(g.database) + "." + l.quoteOrStar(g.table)
		rows = append(rows, row{text("GRANT " + strings.Join(g.privileges, ", ") + " ON " + on + " TO " + l.quoteAccount(a.Name))})
	}
	return textListing([]string{"Grants for " + a.Name + "@%"}, rows...), nil
}
