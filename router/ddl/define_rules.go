package ddl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// defineRules checks a table's expressions against its columns, and settles how its keys are kept. Old is nil for a new table.
func defineRules(table, old *schema.Table) error {
	for i := range table.Columns {
		column := &table.Columns[i]
		column.Watched, column.Zoned, column.DefaultReadsRow = column.Geometry.Shape != "", false, false
	}
	for _, check := range table.Checks {
		if err := checkCondition(table, old, check); err != nil {
			return err
		}
	}
	for ordinal, column := range table.Columns {
		var err error
		switch {
		case column.GeneratedAs != "":
			err = defineGenerated(table, old, ordinal)
		case strings.HasPrefix(column.Default, "("):
			err = defineComputedDefault(table, old, ordinal)
		}
		if err != nil {
			return err
		}
	}
	declared := table.Indexes
	table.Indexes, table.OtherKeys = nil, nil
	for _, index := range declared {
		if err := keepKey(table, old, index); err != nil {
			return err
		}
	}
	// MySQL lists full-text keys last.
	isFullText := func(index schema.Index) int { return int(schema.BoolValue(index.Kind == schema.FullText).Int()) }
	slices.SortStableFunc(table.OtherKeys, func(a, b schema.Index) int { return isFullText(a) - isFullText(b) })
	catalog.HoldTerms(table)
	return nil
}

func checkCondition(table, old *schema.Table, check schema.Check) error {
	name := table.CheckName(check)
	e, err := readExpression(table, old, inCheck, name, check.Condition)
	if err != nil {
		return err
	}
	switch e.tree.(type) {
	case *sqlparser.ColName, *sqlparser.Literal, *sqlparser.BinaryExpr, *sqlparser.CaseExpr:
		return schema.ErrCheckIsNoCondition.Errorf("An expression of non-boolean type specified to a check constraint '%s'.", name)
	}
	if !check.Unenforced {
		_, err = e.watch(table)
	}
	return err
}

// readsLater reports whether an expression reads a column that is computed only after the one at an ordinal.
func readsLater(table *schema.Table, e *rowExpression, ordinal int, isComputed func(schema.Column) bool) bool {
	return slices.ContainsFunc(e.reads, func(read int) bool { return read >= ordinal && isComputed(table.Columns[read]) })
}

func defineGenerated(table, old *schema.Table, ordinal int) error {
	column := &table.Columns[ordinal]
	e, err := readExpression(table, old, inGeneratedColumn, column.Name, column.GeneratedAs)
	switch {
	case err != nil:
		return err
	case readsLater(table, e, ordinal, func(c schema.Column) bool { return c.GeneratedAs != "" }):
		return schema.ErrGeneratedReadsLater.Errorf("Generated column can refer only to generated columns defined prior to it.")
	case column.Virtual && slices.Contains(table.PrimaryKey(), ordinal):
		return unsupportedForGenerated("Defining a virtual generated column as primary key")
	}
	isZoned := func(ordinal int) bool {
		return table.Columns[ordinal].Zoned || table.Columns[ordinal].Type.Base == schema.Timestamp
	}
	column.Zoned = column.Virtual && (e.readsZone || isZoned(ordinal) || slices.ContainsFunc(e.reads, isZoned))
	_, err = e.watch(table)
	return err
}

func unsupportedForGenerated(what string) error {
	return schema.ErrUnsupportedForGenerated.Errorf("'%s' is not supported for generated columns.", what)
}

func defineComputedDefault(table, old *schema.Table, ordinal int) error {
	column := &table.Columns[ordinal]
	e, err := readExpression(table, old, inDefault, column.Name, column.Default)
	if err != nil || len(e.reads) == 0 {
		return err
	}
	if readsLater(table, e, ordinal, func(c schema.Column) bool { return c.GeneratedAs != "" || strings.HasPrefix(c.Default, "(") }) {
		return schema.ErrDefaultReadsLater.Errorf("Default value expression of column '%s' cannot refer to a column defined after it "+
			"if that column is a generated column or has an expression as default value.", column.Name)
	}
	for _, earlier := range table.Columns[:ordinal] {
		if earlier.GeneratedAs == "" {
			continue
		}
		// Columns are computed from left to right.
		generated, err := readExpression(table, old, inGeneratedColumn, earlier.Name, earlier.GeneratedAs)
		if err == nil && slices.Contains(generated.reads, ordinal) {
			return refuse("generating column "+earlier.Name+" from a later one whose default reads the row", "put it after "+column.Name)
		}
	}
	column.DefaultReadsRow = true
	_, err = e.resultType(table)
	return err
}

// castToArray matches the ARRAY that ends the cast of a multi-valued index.
var castToArray = regexp.MustCompile(`(?i)\s+array\s*\)$`)

// keepKey adds a declared key to the table. A unique one gets a hidden column for each prefix and expression, so that the shards
// enforce it as any other. Full-text and spatial keys, and plain ones on an expression, are kept apart.
func keepKey(table, old *schema.Table, index schema.Index) error {
	if index.Primary && index.Invisible {
		return schema.ErrInvisiblePrimaryKey.Errorf("A primary key index cannot be invisible")
	}
	var held []int
	for _, part := range index.DeclaredParts() {
		ordinal := part.Column
		switch {
		case part.Column < 0:
			var err error
			ordinal, err = holdExpression(table, old, index, part.Expression)
			if err != nil {
				return err
			}
		case index.Unique && part.Prefix > 0:
			ordinal = holdPrefix(table, part)
		}
		held = append(held, ordinal)
	}
	if index.Kind != "" || slices.Contains(held, -1) {
		table.OtherKeys = append(table.OtherKeys, index)
		return nil
	}
	index.Columns = held
	table.Indexes = append(table.Indexes, index)
	return nil
}

// holdExpression checks a key's expression. It gives the hidden column that holds its values, or -1 for a plain index.
func holdExpression(table, old *schema.Table, index schema.Index, sql string) (int, error) {
	isMultiValued := castToArray.MatchString(sql)
	e, err := readExpression(table, old, inKey, index.Name, castToArray.ReplaceAllString(sql, ")"))
	if err != nil {
		return 0, err
	}
	_, isColumn := e.tree.(*sqlparser.ColName)
	switch {
	case isColumn:
		return 0, schema.ErrKeyExpressionIsColumn.Errorf(
			"Functional index on a column is not supported. Consider using a regular index instead.")
	case !index.Unique:
		return -1, nil
	case isMultiValued:
		return 0, refuse("a unique multi-valued index", "make it a plain one")
	}
	t, err := e.watch(table)
	if err != nil {
		return 0, err
	}
	if t.IsLarge() {
		return 0, schema.ErrKeyExpressionIsLarge.Errorf(
			"Cannot create a functional index on an expression that returns a BLOB or TEXT. Please consider using CAST.")
	}
	if t.Base != schema.VarChar && t.Base != schema.VarBinary {
		t = storableType(t)
	}
	t.Coercibility = schema.Implicit
	return catalog.HiddenColumn(table, sql, t.Nullable()), nil
}

func holdPrefix(table *schema.Table, part schema.KeyPart) int {
	column := &table.Columns[part.Column]
	column.Watched = true
	t := schema.Type{Base: schema.VarChar, Length: part.Prefix, Collation: column.Type.Collation, NotNull: column.Type.NotNull}
	if column.Type.Kind() == schema.KindBytes {
		t.Base = schema.VarBinary
	}
	return catalog.HiddenColumn(table, fmt.Sprintf("LEFT(%s, %d)", rewrite.MySQL.Identifier(column.Name), part.Prefix), t)
}
