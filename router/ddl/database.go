package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// systemDatabases are those that tools take for the server's own, and leave out of their lists and dumps.
var systemDatabases = []string{"mysql", "sys"}

var errTemporaryForeignKey = schema.ErrCannotAddForeignKey.Errorf("Cannot add foreign key constraint: a temporary table can have none")

// lockDatabase gives a database's name as the catalog has it, and the database if it exists.
func (j *job) lockDatabase(ctx context.Context, written string) (string, *catalog.Database, error) {
	if err := checkName(written, "database", schema.ErrWrongDatabaseName); err != nil {
		return "", nil, err
	}
	name, err := j.Statement.DatabaseName(written)
	if err != nil {
		return "", nil, err
	}
	database, err := j.Write.DDL().LockDatabase(ctx, name)
	return name, database, err
}

func (j *job) createDatabase(ctx context.Context, node *sqlparser.CreateDatabase) error {
	collation, err := databaseCollation(node.CreateOptions, schema.DefaultCollation)
	if err != nil {
		return err
	}
	name, existing, err := j.lockDatabase(ctx, node.DBName.String())
	switch {
	case err != nil:
		return err
	case existing != nil && !node.IfNotExists:
		return schema.ErrDatabaseExists.Errorf("Can't create database '%s'; database exists", node.DBName.String())
	case existing != nil:
	case slices.Contains(systemDatabases, name):
		return schema.ErrDatabaseDenied.Errorf("Access denied to database '%s': that name is MySQL's own; choose another", name)
	default:
		j.Write.DDL().SetDatabase(catalog.Database{Name: name, Collation: collation})
	}
	j.outcome.Affected = 1
	return nil
}

func (j *job) alterDatabase(ctx context.Context, node *sqlparser.AlterDatabase) error {
	written := cmp.Or(node.DBName.String(), j.Statement.Session.Database())
	switch {
	case node.UpdateDataDirectory:
		return refuse("UPGRADE DATA DIRECTORY NAME", "leave the statement out")
	case written == "":
		return schema.ErrNoDatabase.Errorf("No database selected")
	}
	name, existing, err := j.lockDatabase(ctx, written)
	if err != nil {
		return err
	}
	if existing == nil {
		return schema.ErrNoSuchDatabase.Errorf("Database '%s' doesn't exist", written)
	}
	before := cmp.Or(existing.Collation, schema.DefaultCollation)
	collation, err := databaseCollation(node.AlterOptions, before)
	if err != nil {
		return err
	}
	if collation != before {
		j.Write.DDL().SetDatabase(catalog.Database{Name: name, Collation: collation})
	}
	j.outcome.Affected = 1
	return nil
}

func (j *job) dropDatabase(ctx context.Context, node *sqlparser.DropDatabase) error {
	_, existing, err := j.lockDatabase(ctx, node.DBName.String())
	switch {
	case err != nil, existing == nil && node.IfExists:
		return err
	case existing == nil:
		return schema.ErrNoDatabaseToDrop.Errorf("Can't drop database '%s'; database doesn't exist", node.DBName.String())
	}
	dropped, err := j.Write.DDL().DropDatabase(ctx, existing)
	j.outcome.Affected = uint64(dropped)
	return err
}

// databaseCollation reads a database's options. Without a character set or a collation, it has the one before.
func databaseCollation(options []sqlparser.DatabaseOption, before schema.Collation) (schema.Collation, error) {
	var charset, name string
	for _, option := range options {
		switch option.Type {
		case sqlparser.CharacterSetType:
			charset = option.Value
		case sqlparser.CollateType:
			name = option.Value
		case sqlparser.EncryptionType:
			if !strings.EqualFold(strings.Trim(option.Value, "'"), "N") {
				return 0, refuse("ENCRYPTION", "encrypt the shards' storage, and leave the option out")
			}
		}
	}
	collation, err := chooseCollation(charset, name, before)
	if err == nil && collation == 0 {
		return 0, refuse("a database with the character set binary", "declare its columns as VARBINARY or BLOB")
	}
	return collation, err
}

// newTable is a table without columns, which has its database's collation.
func (j *job) newTable(name schema.Name) *schema.Table {
	table := &schema.Table{}
	table.Database, table.Name = name.Split()
	if database := j.Store.Catalog().Database(table.Database); database != nil {
		table.Collation = database.Collation
	}
	return table
}

// resolveParents gives the databases that a table's foreign keys name as the catalog knows them.
func (j *job) resolveParents(table *schema.Table) {
	for i, key := range table.ForeignKeys {
		if key.ParentDatabase != nil {
			database := schema.StoredDatabase(*key.ParentDatabase, j.Statement.Database)
			table.ForeignKeys[i] = table.Referring(key, schema.Qualify(database, key.Parent))
		}
	}
}
