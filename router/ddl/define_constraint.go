package ddl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

var referenceActions = map[sqlparser.ReferenceAction]string{
	sqlparser.Restrict: "RESTRICT", sqlparser.Cascade: "CASCADE", sqlparser.SetNull: "SET NULL", sqlparser.SetDefault: "SET DEFAULT",
}

// defineConstraints keeps the checks and the references, and gives each reference an index as MySQL does. Its parent need not exist.
func defineConstraints(table *schema.Table, constraints []*sqlparser.ConstraintDefinition) error {
	unnamed := len(table.ForeignKeys)
	for _, constraint := range constraints {
		if check, ok := constraint.Details.(*sqlparser.CheckConstraintDefinition); ok {
			if err := defineCheck(table, constraint.Name.String(), check); err != nil {
				return err
			}
			continue
		}
		written := constraint.Details.(*sqlparser.ForeignKeyDefinition)
		name, indexName := constraint.Name.String(), constraint.Name
		if name == "" {
			unnamed++
			name, indexName = fmt.Sprintf("%s_ibfk_%d", table.Name, unnamed), written.IndexName
		}
		key, err := defineForeignKey(table, name, written)
		if err != nil {
			return err
		}
		table.ForeignKeys = append(table.ForeignKeys, key)
		if hasIndexOn(table, key.Columns...) {
			continue
		}
		index, err := defineIndex(table, keyOn(sqlparser.IndexTypeDefault, indexName, written.Source...))
		if err != nil {
			return err
		}
		index.Implicit = true
		table.Indexes = append(table.Indexes, index)
	}
	return nil
}

func defineForeignKey(table *schema.Table, name string, written *sqlparser.ForeignKeyDefinition) (schema.ForeignKey, error) {
	parent := written.ReferenceDefinition
	key := schema.ForeignKey{
		Name: name, Parent: parent.ReferencedTable.Name.String(),
		OnDelete: referenceActions[parent.OnDelete], OnUpdate: referenceActions[parent.OnUpdate],
	}
	if database := parent.ReferencedTable.Qualifier; database.NotEmpty() {
		key.ParentDatabase = new(database.String())
	}
	if len(parent.ReferencedColumns) != len(written.Source) {
		return key, schema.ErrWrongForeignKeyDefinition.Errorf(
			"Incorrect foreign key definition for '%s': Key reference and table reference don't match", name)
	}
	if slices.ContainsFunc(table.ForeignKeys, func(other schema.ForeignKey) bool { return strings.EqualFold(other.Name, name) }) {
		return key, schema.ErrForeignKeyDuplicateName.Errorf("Duplicate foreign key constraint name '%s'", name)
	}
	for i, column := range written.Source {
		ordinal := table.Ordinal(column.String())
		if ordinal < 0 {
			return key, schema.ErrNoSuchKeyColumn.Errorf("Key column '%s' doesn't exist in table", column.String())
		}
		if table.Columns[ordinal].Type.NotNull && (parent.OnDelete == sqlparser.SetNull || parent.OnUpdate == sqlparser.SetNull) {
			return key, schema.ErrForeignKeyColumnNotNull.Errorf(
				"Column '%s' cannot be NOT NULL: needed in a foreign key constraint '%s' SET NULL", column.String(), name)
		}
		key.Columns = append(key.Columns, ordinal)
		key.ParentColumns = append(key.ParentColumns, parent.ReferencedColumns[i].String())
	}
	return key, nil
}

// checkSuffix stands between a table's name and a number, in the name that MySQL makes up for a check.
const checkSuffix = "_chk_"

func defineCheck(table *schema.Table, name string, written *sqlparser.CheckConstraintDefinition) error {
	check := schema.Check{Name: name, Condition: parse.QuotedExpression(written.Expr), Unenforced: !written.Enforced}
	switch {
	case name == "":
		check.Name, check.FollowsTable = nextCheckName(table), true
	case strings.HasPrefix(name, table.Name+checkSuffix):
		check.Name, check.FollowsTable = strings.TrimPrefix(name, table.Name), true
	}
	name = table.CheckName(check)
	if checkNamed(table, name) >= 0 {
		return schema.ErrDuplicateCheckName.Errorf("Duplicate check constraint name '%s'.", name)
	}
	table.Checks = append(table.Checks, check)
	return checkName(name, "constraint", schema.ErrWrongNameForIndex)
}

// nextCheckName is without the table's name.
func nextCheckName(table *schema.Table) string {
	highest := 0
	for _, check := range table.Checks {
		number, err := strconv.Atoi(strings.TrimPrefix(check.Name, checkSuffix))
		if check.FollowsTable && err == nil {
			highest = max(highest, number)
		}
	}
	return checkSuffix + strconv.Itoa(highest+1)
}

func checkNamed(table *schema.Table, name string) int {
	return slices.IndexFunc(table.Checks, func(check schema.Check) bool { return strings.EqualFold(table.CheckName(check), name) })
}
