package algebra

import "slices"

// NewItem defines a new column, even for an expression that is a column already.
func NewItem(name string, e Expr) Item {
	return Item{Col: &Column{Name: name, T: e.Type()}, Expr: e}
}

// WithItems adds computed columns to a relation.
func WithItems(r Rel, items ...Item) Rel {
	if len(items) == 0 {
		return r
	}
	return &Project{Input: r, Items: append(Passing(r.Columns()), items...)}
}

// Only drops all but these columns, and puts them in this order.
func Only(r Rel, columns []*Column) Rel {
	if slices.Equal(r.Columns(), columns) {
		return r
	}
	if project, ok := r.(*Project); ok {
		definitions := make(map[*Column]Expr, len(project.Items))
		for _, item := range project.Items {
			definitions[item.Col] = item.Expr
		}
		items := Passing(columns)
		for i, column := range columns {
			if definition := definitions[column]; definition != nil {
				items[i].Expr = definition
			}
		}
		return &Project{Input: project.Input, Items: items}
	}
	return &Project{Input: r, Items: Passing(columns)}
}

// Empty has the columns of a relation, and no rows.
func Empty(like Rel) Rel { return &Values{Cols: like.Columns()} }

// RenamedTo gives a relation these columns, by position.
func RenamedTo(columns []*Column, r Rel) Rel {
	project := &Project{Input: r}
	for i, source := range r.Columns() {
		project.Items = append(project.Items, Item{Col: columns[i], Expr: source})
	}
	return project
}

// Outputs is the set of columns that a relation produces.
func Outputs(r Rel) ColumnSet { return SetOf(r.Columns()...) }

// SourceOf returns the column that items pass on as this one, or nil.
func SourceOf(column *Column, items []Item) *Column {
	for _, item := range items {
		if item.Col == column {
			source, _ := item.Expr.(*Column)
			return source
		}
	}
	return nil
}

// IsColumn reports whether an expression is a plain column.
func IsColumn(e Expr) bool {
	_, ok := e.(*Column)
	return ok
}

// IsConst reports whether an expression is a constant.
func IsConst(e Expr) bool {
	_, ok := e.(*Const)
	return ok
}
