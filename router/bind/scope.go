package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// fromColumn is a column of a FROM clause.
type fromColumn struct {
	Field
	value algebra.Expr
	// invisible keeps it out of SELECT * and NATURAL JOIN.
	invisible bool
	// fault, where set, is the error of any use. Such a column has no value.
	fault error
	// required marks a NOT NULL column of a table that MySQL stores, for good or for the statement.
	required bool
	// assigned says that an UPDATE has given it a new value.
	assigned bool
}

// source is a table of a FROM clause.
type source struct {
	database, alias string
	columns         []*fromColumn
	// merged marks a derived table that only selects, filters and joins.
	merged bool
	// grouped marks a derived table or a view that groups, numbers or cuts its rows.
	grouped bool
	// shard and scan are as in relation.
	shard *algebra.Column
	scan  *algebra.Scan
}

// names is what a FROM clause, or a part of one, lets a query refer to.
type names struct {
	sources []*source
	// star lists the columns that need no table name, in the order of SELECT *.
	star []*fromColumn
}

func (n names) and(more names) names {
	return names{slices.Concat(n.sources, more.sources), slices.Concat(n.star, more.star)}
}

// scope is the names in reach at one place in a query.
type scope struct {
	names
	outer *scope
	ctes  *cte
	// block is the SELECT whose clause is being bound. It is nil around the outermost one.
	block *block
}

// nested is the empty scope of a query inside this one.
func (s *scope) nested() *scope {
	return &scope{outer: s, ctes: s.ctes, block: &block{clause: fieldList}}
}

// withNames copies the scope, with other tables in reach.
func (s *scope) withNames(n names) *scope {
	other := *s
	other.names = n
	return &other
}

func (t *source) isNamed(name sqlparser.TableName) bool {
	database := name.Qualifier.String()
	if isSystemDatabase(t.database) {
		return strings.EqualFold(t.alias, name.Name.String()) && (database == "" || strings.EqualFold(database, t.database))
	}
	return t.alias == name.Name.String() && (database == "" || database == t.database)
}

func isSystemDatabase(name string) bool { return strings.EqualFold(name, "information_schema") }

// find looks a column up among these names alone. It returns nil where there is none.
func (n names) find(ref *sqlparser.ColName, in clause) (*fromColumn, error) {
	candidates := n.star
	if !ref.Qualifier.IsEmpty() {
		candidates = nil
		for _, t := range n.sources {
			if t.isNamed(ref.Qualifier) {
				candidates = append(candidates, t.columns...)
			}
		}
	}
	var found *fromColumn
	for _, column := range candidates {
		if strings.EqualFold(column.Name, ref.Name.String()) {
			if found != nil {
				return nil, ambiguous(ref, in)
			}
			found = column
		}
	}
	if found != nil && found.fault != nil {
		return nil, found.fault
	}
	if found == nil {
		return n.findShard(ref, in)
	}
	return found, nil
}

func ambiguous(ref *sqlparser.ColName, in clause) error {
	return schema.ErrAmbiguous.Errorf("Column '%s' in %s is ambiguous", qualifiedName(ref), in)
}

func unknownColumn(name string, in clause) error {
	return schema.ErrBadField.Errorf("Unknown column '%s' in '%s'", name, in)
}

func qualifiedName(ref *sqlparser.ColName) string {
	parts := []string{ref.Qualifier.Qualifier.String(), ref.Qualifier.Name.String(), ref.Name.String()}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// column resolves a name in the nearest scope that knows it.
func (b *binder) column(ref *sqlparser.ColName, s *scope) (algebra.Expr, error) {
	for level := s; level != nil; level = level.outer {
		if level.block == nil {
			continue
		}
		value, err := b.columnAt(ref, level, level != s)
		if value != nil || err != nil {
			return value, err
		}
	}
	if _, isQuery := b.Parsed.AST.(sqlparser.TableStatement); isQuery && !ref.Qualifier.IsEmpty() && s.lacksTables() {
		return nil, schema.ErrUnknownTableInClause.Errorf("Unknown table '%s' in %s", ref.Qualifier.Name.String(), s.block.clause)
	}
	return nil, unknownColumn(qualifiedName(ref), s.block.clause)
}

// lacksTables reports whether no table is in reach. MySQL then blames a qualified name on its table, except in HAVING.
func (s *scope) lacksTables() bool {
	for level := s; level != nil; level = level.outer {
		if len(level.star) > 0 {
			return false
		}
	}
	return s.block.clause != havingClause
}

// columnAt applies one SELECT's rules. A table's column hides an alias, except in HAVING,
// which outside an aggregate sees only what is grouped or selected.
func (b *binder) columnAt(ref *sqlparser.ColName, s *scope, fromSubquery bool) (algebra.Expr, error) {
	blk := s.block
	column, err := s.find(ref, blk.clause)
	b.noteUse(column)
	if blk.clause == havingClause && !blk.inAggregate {
		if column != nil && blk.groupFor(column.value) != nil {
			return blk.regroup(column.value), nil
		}
		if value, err := b.alias(ref, s); value != nil || err != nil {
			return value, err
		}
		if column == nil || !fromSubquery && !blk.selects(column.value) {
			return nil, err
		}
	}
	switch {
	case err != nil:
		return nil, err
	case column != nil:
		return blk.regroup(column.value), nil
	case blk.clause == whereClause || blk.clause == onClause || blk.clause == fieldList && !fromSubquery:
		return nil, nil
	}
	return b.alias(ref, s)
}

// alias resolves a name among the select items. It returns nil where none has it.
func (b *binder) alias(ref *sqlparser.ColName, s *scope) (algebra.Expr, error) {
	item, err := b.itemNamed(ref, s)
	switch {
	case item == nil || err != nil:
		return nil, err
	case s.block.clause == groupClause:
		return b.ungroupedItem(item, s)
	}
	value, err := b.item(item, s)
	switch {
	case err != nil:
		return nil, err
	case !s.block.afterWindows() && s.block.windowColumns().Touches(value):
		return nil, schema.ErrMisplacedWindowAlias.Errorf(
			"You cannot use the alias '%s' of an expression containing a window function in this context.'",
			item.Name)
	case !s.block.inAggregate:
		return value, nil
	case s.block.aggregateColumns().Touches(value):
		return nil, schema.ErrIllegalReference.Errorf("Reference '%s' not supported (reference to group function)", item.Name)
	}
	return s.block.ungroup(value), nil
}

func (b *binder) itemNamed(ref *sqlparser.ColName, s *scope) (*selectItem, error) {
	if !ref.Qualifier.IsEmpty() {
		return nil, nil
	}
	var found *selectItem
	for _, item := range s.block.items {
		if !strings.EqualFold(item.Name, ref.Name.String()) || item.binding {
			continue
		}
		if found != nil && !found.sameAs(item) {
			// An alias wins over a column that merely has the name.
			if found.aliased == item.aliased {
				return nil, ambiguous(ref, s.block.clause)
			}
			if found.aliased {
				continue
			}
		}
		found = item
	}
	return found, nil
}
