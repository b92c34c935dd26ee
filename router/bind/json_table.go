package bind

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// jsonTable binds JSON_TABLE, whose document may read the tables before it.
func (b *binder) jsonTable(table *sqlparser.JSONTableExpr, s *scope) (*tables, error) {
	if table.Alias.IsEmpty() {
		return nil, schema.ErrTableFunctionAlias.Errorf("Every table function must have an alias")
	}
	inner := s.nested()
	inner.block.clause = fromClause
	document, err := b.expr(table.Expr, inner)
	if err != nil {
		return nil, err
	}
	level, err := b.tableLevel(table.Filter, table.Columns, inner)
	if err != nil {
		return nil, err
	}
	expand := &algebra.Expand{
		Input:   algebra.OneRow(),
		Element: &algebra.Column{Name: "element", T: schema.Type{Base: schema.JSON}},
		Ordinal: &algebra.Column{Name: "ordinal", T: schema.Type{Base: schema.BigInt}},
	}
	expand.List, err = functions.TableRows(b.Env, document, level)
	if err != nil {
		return nil, err
	}
	r := &relation{order: []algebra.SortKey{{Expr: expand.Ordinal}}}
	items := algebra.Passing([]*algebra.Column{expand.Ordinal})
	for place, column := range flatColumns(level) {
		value, err := functions.TableCell(expand.Element, place, column)
		if err != nil {
			return nil, err
		}
		item := algebra.Define(column.Name, value)
		items = append(items, item)
		r.Columns = append(r.Columns, item.Col)
		r.Fields = append(r.Fields, Field{Name: column.Name, Type: column.Type})
	}
	r.Rel = &algebra.Project{Input: expand, Items: items}
	r, err = r.renamed(nil)
	if err != nil {
		return nil, err
	}
	return r.asTable("", table.Alias.String()), nil
}

func flatColumns(level *functions.TableLevel) (all []functions.TableColumn) {
	for _, column := range level.Columns {
		if column.Nested != nil {
			all = append(all, flatColumns(column.Nested)...)
		} else {
			all = append(all, column)
		}
	}
	return all
}

func (b *binder) tableLevel(path sqlparser.Expr, columns []*sqlparser.JtColumnDefinition, s *scope,
) (level *functions.TableLevel, err error) {
	level = &functions.TableLevel{}
	level.Path, err = b.tablePath(path, s)
	if err != nil {
		return nil, err
	}
	level.Columns, err = each(columns, func(written *sqlparser.JtColumnDefinition) (column functions.TableColumn, err error) {
		switch {
		case written.JtOrdinal != nil:
			t := schema.Type{Base: schema.BigInt, Unsigned: true, Length: 10}
			return functions.TableColumn{Name: written.JtOrdinal.Name.String(), Type: t}, nil
		case written.JtPath != nil:
			return b.pathColumn(written.JtPath, s)
		}
		column.Nested, err = b.tableLevel(written.JtNestedPath.Path, written.JtNestedPath.Columns, s)
		return column, err
	})
	return level, err
}

func (b *binder) tablePath(path sqlparser.Expr, s *scope) (string, error) {
	c, err := b.jsonLiteral(path, s)
	if err != nil {
		return "", err
	}
	// An empty path would be taken for FOR ORDINALITY. A blank one gets the error for an invalid path.
	return cmp.Or(c.Value.Text(), " "), nil
}

func (b *binder) pathColumn(written *sqlparser.JtPathColDef, s *scope) (column functions.TableColumn, err error) {
	column.Name = written.Name.String()
	column.Exists = written.JtColExists
	column.Path, err = b.tablePath(written.Path, s)
	if err != nil {
		return column, err
	}
	column.Type, err = tableColumnType(written.Type, b.Env.Collation)
	if err != nil {
		return column, err
	}
	column.OnEmpty, column.OnError, err = b.responses(written.EmptyOnResponse, written.ErrorOnResponse, s)
	return column, err
}

var tableTypeSynonyms = map[string]string{"bool": "tinyint", "boolean": "tinyint", "integer": "int", "numeric": "decimal", "real": "double"}

// tableColumnType reads the type of a column of JSON_TABLE.
func tableColumnType(written *sqlparser.ColumnType, connection schema.Collation) (t schema.Type, err error) {
	name := strings.ToLower(written.Type)
	name = cmp.Or(tableTypeSynonyms[name], name)
	base, known := schema.BaseNamed(name)
	t = schema.Type{Base: base, Unsigned: written.Unsigned}
	scaledFloat := t.Kind() == schema.KindFloat && written.Scale != nil
	switch {
	case !known, base == schema.Enum, base == schema.Set, base == schema.Bit, scaledFloat:
		return t, unsupported("the type "+sqlparser.String(written)+" in JSON_TABLE", "use a string, an integer, DECIMAL or DOUBLE")
	case base == schema.Timestamp:
		t, err = castType(&sqlparser.ConvertType{Type: "datetime", Length: written.Length})
		t.Base = base
	case t.Kind().Temporal() || base == schema.Decimal || base == schema.Float:
		t, err = castType(&sqlparser.ConvertType{Type: name, Length: written.Length, Scale: written.Scale})
		t.Unsigned = written.Unsigned
	case base == schema.TinyInt:
		t.Flag = written.Length != nil && *written.Length == 1 || !strings.EqualFold(written.Type, name)
	case slices.Contains([]schema.Base{schema.Char, schema.VarChar, schema.Binary, schema.VarBinary}, base):
		t.Length = 1
		if written.Length != nil {
			t.Length = *written.Length
		}
	}
	switch {
	case t.Kind() != schema.KindText:
	case written.Options.Collate != "":
		t.Collation, err = schema.CollationNamed(strings.Trim(written.Options.Collate, "'`"))
	case written.Charset.Name != "":
		t.Collation, err = schema.CharsetCollation(strings.Trim(written.Charset.Name, "'`"))
	default:
		t.Collation = connection
	}
	return t, err
}
