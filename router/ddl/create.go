package ddl

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

func (j *job) createTable(ctx context.Context, node *sqlparser.CreateTable) error {
	name, err := j.Statement.TableName(node.Table)
	if err = cmp.Or(err, checkCreate(node)); err != nil {
		return err
	}
	if err := j.Write.DDL().Vacant(ctx, name); err != nil {
		if node.IfNotExists && schema.HasCode(err, schema.ErrTableExists) {
			return nil
		}
		return err
	}
	if node.OptLike != nil || node.Select != nil {
		if err := j.refresh(ctx); err != nil {
			return err
		}
	}
	switch {
	case node.OptLike != nil:
		return j.createLike(ctx, name, node.OptLike.LikeTable)
	case node.Select != nil:
		return j.createFromQuery(ctx, name, node)
	}
	table, err := define(j.newTable(name), node, j.Settings, nil)
	if err != nil {
		return err
	}
	return j.create(ctx, table, firstID(node.TableSpec.Options))
}

func (j *job) create(ctx context.Context, table *schema.Table, firstID uint64) error {
	if create, ok := j.Statement.Parsed.AST.(*sqlparser.CreateTable); ok && create.Temp && len(table.ForeignKeys) > 0 {
		return errTemporaryForeignKey
	}
	j.resolveParents(table)
	placement, err := j.place(table)
	if err != nil {
		return err
	}
	return j.Write.DDL().Create(ctx, table, placement, firstID)
}

// firstID reads the table option AUTO_INCREMENT. It is 0 where there is none.
func firstID(options sqlparser.TableOptions) (first uint64) {
	for _, option := range options {
		if strings.EqualFold(option.Name, "AUTO_INCREMENT") {
			first, _ = strconv.ParseUint(option.Value.Val, 10, 64)
		}
	}
	return first
}

func (j *job) createLike(ctx context.Context, name schema.Name, like sqlparser.TableName) error {
	original, err := j.Statement.NameOf(like)
	if err != nil {
		return err
	}
	model, _, err := j.Statement.ReadTable(ctx, original)
	switch {
	case err != nil:
		return err
	case model == nil && j.Store.Catalog().View(original) != nil, model != nil && model.View:
		return schema.ErrWrongObject.Errorf("'%s' is not BASE TABLE", j.Statement.Spell(original))
	case model == nil:
		return j.Store.Catalog().Missing(original)
	}
	table := j.newTable(name)
	table.Collation, table.Comment, table.Columns = model.Collation, model.Comment, algebra.Map(model.Columns, schema.Column.AsOwn)
	table.OtherKeys = model.OtherKeys
	catalog.HoldTerms(table)
	for _, index := range model.Indexes {
		index.Local = false
		table.Indexes = append(table.Indexes, index)
	}
	for _, check := range model.Checks {
		check.Name, check.FollowsTable = nextCheckName(table), true
		table.Checks = append(table.Checks, check)
	}
	return j.create(ctx, table, 0)
}

func (j *job) createFromQuery(ctx context.Context, name schema.Name, node *sqlparser.CreateTable) error {
	query, err := j.Statement.Select(ctx, node.Select, algebra.NoLimit)
	if err != nil {
		return err
	}
	fields := query.Fields
	declared := *node
	if declared.TableSpec == nil {
		declared.TableSpec = &sqlparser.TableSpec{}
	}
	table, err := define(j.newTable(name), &declared, j.Settings, algebra.Map(fields, selectedColumn))
	if err != nil {
		return err
	}
	j.outcome.NeedsRows = true
	return j.create(ctx, table, firstID(declared.TableSpec.Options))
}

// CreateFromColumns makes the table of a load, from the text within the brackets of a CREATE TABLE.
func CreateFromColumns(ctx context.Context, c *Context, name schema.Name, columns string) error {
	table := rewrite.MySQL.Identifier(cmp.Or(name.Database(), c.Statement.Database)) + "." + rewrite.MySQL.Identifier(name.Base())
	parsed, err := parse.Statement("CREATE TABLE "+table+" ("+columns+")", parse.Mode{})
	if err != nil {
		return err
	}
	node, ok := parsed.AST.(*sqlparser.CreateTable)
	if !ok || node.Select != nil {
		return schema.ErrArguments.Errorf("a table that a load creates is given by a list of columns")
	}
	return (&job{Context: c}).createTable(ctx, node)
}

// selectedColumn is the column that CREATE TABLE ... SELECT makes for a field.
func selectedColumn(field bind.Field) schema.Column {
	column := schema.Column{Type: storableType(field.Type)}
	if field.Table != nil {
		column = field.Table.Columns[field.Ordinal].AsOwn()
		column.Invisible, column.GeneratedAs, column.Virtual = false, "", false
		if column.DefaultReadsRow {
			column.Default = ""
		}
	}
	switch t := column.Type; {
	case !field.Type.NotNull || field.Table != nil && !column.AutoIncrement:
	case t.Kind().Numeric():
		zero, _ := schema.Assign(schema.IntValue(0), schema.Type{}, t)
		column.Default = spellDefault(zero, t)
	case t.Base == schema.VarChar:
		column.Default = "''"
	}
	column.Name, column.AutoIncrement, column.Type.NotNull = field.Name, false, field.Type.NotNull
	return column
}

// storableType is the column type that MySQL gives an expression. A DECIMAL is cut to the digits that a value can have.
func storableType(t schema.Type) schema.Type {
	const intDigits, longestVarChar = 8, 512
	t.Coercibility, t.OddDates = schema.Implicit, false
	switch {
	case t.Base == schema.Null:
		return schema.Type{Base: schema.VarBinary}
	case t.Base == schema.Bool, t.Base == schema.BigInt && t.Length > 0 && t.Length <= intDigits:
		t.Base, t.Length = schema.Int, 0
	case t.Base == schema.Decimal:
		t.Length = min(t.Length, schema.MaxDigits)
	case t.Kind().Exact() && t.Base != schema.Bit:
		t.Length = 0
	case (t.Base == schema.VarChar || t.Base == schema.VarBinary) && t.Length > longestVarChar:
		length := min(t.Length, int(schema.LongBlob.ByteLimit()))
		_ = sizeBlob(&t, "", &length) // It fails only past that limit.
		t.Length = 0
	}
	return t
}

// addSelected appends the columns of a SELECT to a table. One that the table declares too keeps that definition, and takes the SELECT's place.
func addSelected(table *schema.Table, selected []schema.Column) error {
	for i, column := range selected {
		if err := checkName(column.Name, "column", schema.ErrWrongColumnName); err != nil {
			return err
		}
		if slices.ContainsFunc(selected[:i], func(other schema.Column) bool { return strings.EqualFold(other.Name, column.Name) }) {
			return schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", column.Name)
		}
		if at := table.Ordinal(column.Name); at >= 0 {
			column = table.Columns[at]
			table.Columns = slices.Delete(table.Columns, at, at+1)
		}
		table.Columns = append(table.Columns, column)
	}
	return nil
}
