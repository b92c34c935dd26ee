package lake

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/backends/parquet"
	"kintsugi/schema"
)

// request is what a scan wants.
type request struct {
	*algebra.Scan
	conds []algebra.Expr
	// enough, unless it is 0, is a number of rows after which no more are wanted.
	enough int64
}

// mayPass is false if no row within some bounds, which go by ordinal, is wanted.
func (r request) mayPass(boundsOf func(ordinal int) props.Bounds) bool {
	return props.MayHold(r.conds, func(column *algebra.Column) props.Bounds {
		if at := slices.Index(r.Cols, column); at >= 0 {
			return boundsOf(r.Ordinals[at])
		}
		return props.Bounds{}
	})
}

// mayBeIn goes by what is known of a file unopened.
func (r request) mayBeIn(m *member) bool {
	return r.mayPass(func(ordinal int) props.Bounds { return m.bounds[ordinal] })
}

// groupsFor lists the row groups of a Parquet file that may have wanted rows.
func (l *listing) groupsFor(r request, m *member, c *content, positions []int) (numbers []int) {
	var rows int64
	for number, group := range c.groups {
		if r.enough > 0 && rows >= r.enough {
			break
		}
		if group.Rows > 0 && r.mayPass(func(ordinal int) props.Bounds { return l.boundsIn(m, c, positions[ordinal], ordinal, group) }) {
			numbers, rows = append(numbers, number), rows+group.Rows
		}
	}
	return numbers
}

// boundsIn bounds a column, which has a position in a Parquet file, by one row group's statistics.
func (l *listing) boundsIn(m *member, c *content, position, ordinal int, group parquet.RowGroup) props.Bounds {
	if position < 0 {
		return props.ConstantBounds(m.given[ordinal])
	}
	if _, promised := l.promised(m, ordinal); promised {
		return m.bounds[ordinal]
	}
	to, stats := l.columns.Columns[ordinal].Type, group.Statistics[position]
	switch {
	case stats.OnlyNull:
		return props.ConstantBounds(schema.Value{})
	case !l.keepsValues(c.layout.fields[position], to):
		return props.Bounds{}
	case to.Kind() == schema.KindText && (!stats.NoNulls || stats.Min.IsNull()):
		return props.Bounds{NoNulls: stats.NoNulls}
	case to.Kind() == schema.KindText:
		return props.ConstantBounds(stats.Min)
	case stats.Min.IsNull() || stats.Min.Kind().Exact() != to.Kind().Exact() || stats.Min.Kind().Temporal() != to.Kind().Temporal():
		return props.Bounds{}
	}
	b := props.Bounds{Min: stats.Min, Max: stats.Max, NoNulls: stats.NoNulls && l.options.Null == nil}
	// A constant also decides the functions of a column, such as MONTH(day).
	b.Constant = b.NoNulls && b.Min == b.Max && b.Min.Kind() == to.Kind() && (to.Kind() == schema.KindInt || to.Kind() == schema.KindDate)
	return b
}
