package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// selectItem is one column of a select list. It is bound when first needed, as other clauses may name it.
type selectItem struct {
	Field
	// An item has an expression, a column of the FROM clause, or both.
	ast     sqlparser.Expr
	column  *fromColumn
	aliased bool
	// assigns lists the variables of @name := value.
	assigns []string
	value   algebra.Expr
	// binding is set while the item is bound, so that its own alias does not resolve to it.
	binding bool
}

func (i *selectItem) sameAs(other *selectItem) bool {
	if i.column != nil && other.column != nil {
		return i.column.value == other.column.value
	}
	return i.ast != nil && sqlparser.Equals.Expr(i.ast, other.ast)
}

func (b *binder) selectItems(query *sqlparser.Select, s *scope) ([]*selectItem, error) {
	var items []*selectItem
	labels := b.Parsed.NotesOn(query).Labels
	for i, written := range query.GetColumns() {
		switch written := written.(type) {
		case *sqlparser.StarExpr:
			columns, err := s.expand(written.TableName)
			if err != nil {
				return nil, err
			}
			for _, column := range visible(columns) {
				if column.fault != nil {
					return nil, column.fault
				}
				items = append(items, &selectItem{Field: column.Field, column: column})
			}
		case *sqlparser.AliasedExpr:
			item := &selectItem{ast: written.Expr, aliased: !written.As.IsEmpty()}
			item.assigns = b.assignedBy(query, i)
			if ref, ok := written.Expr.(*sqlparser.ColName); ok && item.assigns == nil {
				// An ambiguous or unknown name is reported when the item is bound.
				item.column, _ = s.find(ref, fieldList)
				if item.column != nil {
					item.Field = item.column.Field
				}
				if item.column == nil || !s.keepsSpelling(item.column) {
					item.Name = ref.Name.String()
				}
			} else if i < len(labels) {
				item.Name = strings.ToValidUTF8(labels[i], "")
			}
			if item.aliased {
				item.Name = strings.TrimLeft(written.As.String(), " ")
			}
			items = append(items, item)
		default:
			return nil, unsupported("NEXT VALUE", "use AUTO_INCREMENT")
		}
	}
	if b.extra != nil && b.extra.of == query {
		for _, ref := range b.extra.names {
			items = append(items, &selectItem{ast: ref})
		}
	}
	return items, nil
}

// keepsSpelling reports whether a result shows the column's own spelling and not the query's,
// as it does for the views of information_schema and for a derived table that MySQL merges.
func (s *scope) keepsSpelling(column *fromColumn) bool {
	return slices.ContainsFunc(s.sources, func(t *source) bool {
		return (isSystemDatabase(t.database) || t.merged) && slices.Contains(t.columns, column)
	})
}

func visible(columns []*fromColumn) []*fromColumn {
	return slices.DeleteFunc(slices.Clone(columns), func(c *fromColumn) bool { return c.invisible })
}

func (s *scope) expand(table sqlparser.TableName) ([]*fromColumn, error) {
	if table.IsEmpty() {
		if len(s.sources) == 0 {
			return nil, schema.ErrNoTablesUsed.Errorf("No tables used")
		}
		return s.star, nil
	}
	var columns []*fromColumn
	for _, t := range s.sources {
		if t.isNamed(table) {
			columns = append(columns, t.columns...)
		}
	}
	if columns != nil {
		return columns, nil
	}
	return nil, schema.ErrUnknownTable.Errorf("Unknown table '%s'", table.Name.String())
}

// describe names a column for an error message.
func (s *scope) describe(column *algebra.Column) string {
	for _, t := range s.sources {
		for _, c := range t.columns {
			if c.value == algebra.Expr(column) {
				return strings.TrimPrefix(t.database+"."+t.alias+"."+c.Name, ".")
			}
		}
	}
	return column.Name
}

// item binds a select item, once.
func (b *binder) item(item *selectItem, s *scope) (value algebra.Expr, err error) {
	if item.value != nil {
		return item.value, nil
	}
	blk := s.block
	clause, inAggregate, inWindow := blk.clause, blk.inAggregate, blk.inWindow
	blk.clause, blk.inAggregate, blk.inWindow = fieldList, false, false
	item.value, err = b.itemValue(item, s)
	blk.clause, blk.inAggregate, blk.inWindow = clause, inAggregate, inWindow
	return item.value, err
}

func (b *binder) itemValue(item *selectItem, s *scope) (algebra.Expr, error) {
	if item.column != nil {
		return s.block.regroup(item.column.value), nil
	}
	item.binding = true
	defer func() { item.binding = false }()
	value, err := b.expr(item.ast, s)
	if err != nil || item.assigns == nil {
		return value, err
	}
	return b.assignedValue(value)
}

// ungroupedItem binds a select item for use as a group key.
func (b *binder) ungroupedItem(item *selectItem, s *scope) (algebra.Expr, error) {
	value, err := b.itemValue(item, s)
	if schema.HasCode(err, schema.ErrInvalidGroupFunctionUse) || schema.HasCode(err, schema.ErrMisplacedWindowFunction) {
		return nil, schema.ErrCannotGroup.Errorf("Can't group on '%s'", item.Name)
	}
	return value, err
}

func (blk *block) selects(value algebra.Expr) bool {
	return slices.ContainsFunc(blk.items, func(item *selectItem) bool { return item.column != nil && item.column.value == value })
}

// itemWrittenAs finds the select item that is written just like an expression.
func (blk *block) itemWrittenAs(e sqlparser.Expr) *selectItem {
	for _, item := range blk.items {
		if item.ast != nil && item.assigns == nil && sqlparser.Equals.Expr(item.ast, e) {
			return item
		}
	}
	return nil
}
